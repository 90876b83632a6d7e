"""Neighbours by number, as cellular automata address them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from _gridlark import core

from ._grid import whole
from ._trace import trace_of
from ._value import Operand, Value
from .errors import ModelError


class Neighbourhood:
    """An ordered list of a cell's neighbours, of which number 0 is the cell itself. The built-in ones have OpenCAL's order."""

    def __init__(self, kind: str, rank: int, offsets: Iterable[Sequence[int]] = ()) -> None:
        if rank not in (1, 2, 3):
            raise ModelError(f"a grid has one, two or three axes, not {rank}")
        checked = [[whole(distance, "an offset") for distance in offset] for offset in offsets]
        self._kind, self._core = kind, core.Neighbourhood(kind, rank, checked)

    @staticmethod
    def custom(offsets: Sequence[Sequence[int]]) -> Neighbourhood:
        """The cell, and then the neighbours at these offsets, each of which begins with x."""
        return Neighbourhood("custom", len(offsets[0]) if len(offsets) else 0, offsets)

    @staticmethod
    def von_neumann(rank: int) -> Neighbourhood:
        """The cell, and then north, west, east and south. On a grid of `rank` 3, below and above follow."""
        return Neighbourhood("von_neumann", rank)

    @staticmethod
    def moore(rank: int) -> Neighbourhood:
        """As `von_neumann` in 2-D, and then north-west, south-west, south-east and north-east.

        In 3-D, the same nine follow for the layer below, and then for the layer above.
        """
        return Neighbourhood("moore", rank)

    @staticmethod
    def flat_top_hexagons() -> Neighbourhood:
        """Hexagons in columns, of which the odd ones lie half a cell further south."""
        return Neighbourhood("flat_top_hexagons", 2)

    @staticmethod
    def pointed_top_hexagons() -> Neighbourhood:
        """Hexagons in rows. Counted from 0 in the north, the odd ones lie half a cell further east."""
        return Neighbourhood("pointed_top_hexagons", 2)

    def of(self, value: Value) -> list[Value]:
        """The value in each neighbour. Unless the grid is periodic, it needs edge rules."""
        trace = trace_of([value])
        return [Value(trace, node) for node in trace.builder.neighbours(self._core, value._node)]

    def gather(self, sent: Sequence[Operand]) -> list[Value]:
        """If every cell sends `sent[n]` to its neighbour `n`, entry `n` of the result is what arrives that way."""
        trace = trace_of(sent)
        return [Value(trace, node) for node in trace.builder.gather(self._core, trace.common(sent))]

    def __len__(self) -> int:
        return self._core.size()

    def __repr__(self) -> str:
        return f"<Neighbourhood.{self._kind} of {len(self)} cells>"

"""Grids, their axes, and the places on them."""

import operator
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import ClassVar

from _gridlark import core

from .errors import ModelError, caller

AXES = ("x", "y", "z")


def axis_number(axis: object) -> int:
    if not isinstance(axis, str) or axis not in AXES:
        raise ModelError(f'an axis is "x", "y" or "z", not {axis!r}')
    return AXES.index(axis)


def axis_numbers(axes: Iterable[str]) -> list[int]:
    """Several axes are written as `"xy"`, or as `["x", "y"]`."""
    if not isinstance(axes, Iterable):
        raise ModelError(f'axes are named, as in "x" or "xy", and {axes!r} is no name')
    return [axis_number(axis) for axis in axes]


def whole(number: object, what: str, least: int = 1 - 2**63) -> int:
    """`what` names the number in a mistake."""
    if not hasattr(type(number), "__index__"):
        raise ModelError(f"{what} must be an integer, not {number!r}")
    value = operator.index(number)  # type: ignore[arg-type]
    if not least <= value < 2**63:
        raise ModelError(f"{what} cannot be {value}")
    return value


class Grid:
    """A uniform grid of cells, with the axes x, or x and y, or all three.

    `periodic` joins the ends of every axis if it is true, or else of those that it names, as in `"xy"`. `spanning`
    gives the coordinates of the walls, as in `{"x": (-1, 1)}`. Along any other axis, cells have size 1.
    """

    def __init__(
        self,
        *,
        x: int,
        y: int | None = None,
        z: int | None = None,
        periodic: bool | Iterable[str] = False,
        spanning: Mapping[str, tuple[float, float]] | None = None,
    ) -> None:
        if y is None and z is not None:
            raise ModelError("a grid of two axes has x and y, so it needs y before z")
        given = {axis: count for axis, count in zip(AXES, (x, y, z), strict=True) if count is not None}
        self._cells = {axis: whole(count, f"the number of cells along {axis}", 1) for axis, count in given.items()}
        self._periodic = sorted(set(axis_numbers(self.axes * periodic if isinstance(periodic, bool) else periodic)))
        self._spans = {axis: (0.0, float(count)) for axis, count in self._cells.items()}
        if not isinstance(spanning, Mapping | None):
            raise ModelError(f'`spanning` names the walls of each axis, as in {{"x": (-1, 1)}}, not {spanning!r}')
        for axis, span in (spanning or {}).items():
            if self._checked(axis) and (not isinstance(span, Iterable) or len(ends := tuple(span)) != 2):
                raise ModelError(f"the span of {axis} is a pair of coordinates, not {span!r}")
            self._spans[axis] = (float(ends[0]), float(ends[1]))
        self._new_builder()

    @property
    def axes(self) -> str:
        """`"x"`, `"xy"` or `"xyz"`."""
        return "".join(self._cells)

    @property
    def periodic(self) -> str:
        """The axes whose ends are joined."""
        return "".join(AXES[axis] for axis in self._periodic)

    @property
    def shape(self) -> tuple[int, ...]:
        """That of an array with a value for each cell, so x comes last."""
        return tuple(reversed(self._cells.values()))

    def cells(self, axis: str) -> int:
        """The number of cells along an axis."""
        return self._cells[self._checked(axis)]

    def spacing(self, axis: str) -> float:
        """The size of a cell along an axis."""
        low, high = self._spans[self._checked(axis)]
        return (high - low) / self._cells[axis]

    def __repr__(self) -> str:
        words = [f"{axis}={count}" for axis, count in self._cells.items()]
        spans = {axis: span for axis, span in self._spans.items() if span != (0, self._cells[axis])}
        words += [f"periodic={self.periodic!r}"] * bool(self.periodic) + [f"spanning={spans}"] * bool(spans)
        return f"Grid({', '.join(words)})"

    def _checked(self, axis: str) -> str:
        if axis_number(axis) >= len(self._cells):
            raise ModelError(f"a {len(self._cells)}-D grid has no {axis} axis")
        return axis

    def _new_builder(self) -> core.Builder:
        return core.Builder(list(self._cells.values()), self._periodic, list(self._spans.values()), caller)


@dataclass(frozen=True, repr=False)
class Place:
    """Where on a grid a value lives. Along each axis, node `i` is the low side of cell `i`.

    An axis of `n` cells has `n + 1` nodes, or `n` if it is periodic.
    """

    _kind: str
    _axis: int = 0

    CELLS: ClassVar["Place"]
    """Cell centres."""
    NODES: ClassVar["Place"]
    """Cell corners."""

    @staticmethod
    def faces(axis: str) -> "Place":
        """The faces that `axis` passes through: nodes along it, and cells along the others."""
        return Place("faces", axis_number(axis))

    @staticmethod
    def edges(axis: str) -> "Place":
        """The cells' edges that run along `axis`: cells along it, and nodes along the others."""
        return Place("edges", axis_number(axis))

    @staticmethod
    def cells_along(axis: str) -> "Place":
        """Cells along `axis`. A value keeps its other axes as they are."""
        return Place("cells_along", axis_number(axis))

    @staticmethod
    def nodes_along(axis: str) -> "Place":
        """Nodes along `axis`. A value keeps its other axes as they are."""
        return Place("nodes_along", axis_number(axis))

    def __repr__(self) -> str:
        return f"Place.{self._kind}" + ("" if self._kind.isupper() else f"({AXES[self._axis]!r})")


Place.CELLS, Place.NODES = Place("CELLS"), Place("NODES")


def place_name(place: Place) -> tuple[str, int]:
    if not isinstance(place, Place):
        raise ModelError(f"a place is `gl.Place.CELLS` or the like, not {place!r}")
    return place._kind, place._axis

"""The builder of one model, and NumPy's promotion of types, which is all that Python adds to its rules."""

from __future__ import annotations

import numbers
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from _gridlark import core

from ._grid import Grid
from .errors import ModelError, caller

# The width of a node. Operands are widened to that of the widest, which changes no number.
BOOL, INT, REAL, F32, DEFAULT, F64 = range(6)

OPERATORS = {name: number for number, name in enumerate(core.Builder.operators())}
REDUCTIONS = {name: number for number, name in enumerate(core.Builder.reductions())}

Number = bool | int | float


class Traced:
    """A node of some model. `Value` gives it its methods."""

    __slots__ = ("_node", "_overwritten", "_trace")

    def __init__(self, trace: Trace, node: core.Node) -> None:
        self._trace, self._node = trace, node

    def _overwrite(self) -> None:
        """After `a += b`, any other name for `a` would be changed in NumPy and unchanged in JAX. So it is unusable."""
        self._overwritten = (self._node, caller())
        del self._node

    def _identity(self) -> core.Node:
        """Its node, even if it has been overwritten."""
        return self._overwritten[0] if hasattr(self, "_overwritten") else self._node

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> NoReturn:
            if name != "_node":
                raise AttributeError(f"a value has no attribute {name!r}", name=name, obj=self)
            filename, lineno = self._overwritten[1]
            raise ModelError(
                f"this value was overwritten under another name, by `+=` or the like at {filename}:{lineno}, which "
                "changes only that name here; use the result, or keep the old value by writing `a = a + b` there"
            )


def literal(operand: object) -> Number:
    """A number of Python's or NumPy's, as one of Python's."""
    if isinstance(operand, np.ndarray) and np.ma.is_masked(operand):
        raise ModelError("a masked value is no number; say what it is, as with `.filled(np.nan)`")
    if isinstance(operand, np.generic | np.ndarray) and operand.ndim == 0 and operand.dtype.kind in "biuf":
        operand = operand.item()
    if isinstance(operand, bool | int | float):
        return operand
    if isinstance(operand, numbers.Real):
        return float(operand)
    if shape := getattr(operand, "shape", ()):
        raise ModelError(
            f"an array of shape {tuple(shape)} cannot be used in an expression; "
            "declare it first, as in `a = model.state(name, array)`, which stays as it is unless it is updated. For "
            "new random numbers in each step, write `model.random(0)`"
        )
    if callable(operand):
        raise ModelError(f"`{getattr(operand, '__name__', operand)}` is a function; it needs its `()`")
    raise ModelError(f"expected a value of the model or a real number, not `{type(operand).__name__}`")


def width_of(operand: object) -> int:
    if isinstance(operand, Traced):
        return operand._node.width
    number = operand if type(operand) is float else literal(operand)
    return REAL if isinstance(number, float) else BOOL if isinstance(number, bool) else INT


def trace_of(operands: Sequence[object]) -> Trace:
    """That of the first value among them."""
    for operand in operands:
        if isinstance(operand, Traced):
            return operand._trace
    raise ModelError("this needs a value of a model; `model.constant` makes one of a number")


class Trace:
    __slots__ = ("builder", "grid")

    def __init__(self, grid: Grid) -> None:
        self.grid, self.builder = grid, grid._new_builder()

    @property
    def default_dtype(self) -> np.dtype[Any]:
        return np.dtype(np.float32 if self.builder.precision == "f32" else np.float64)

    def node(self, operand: object, width: int = BOOL) -> core.Node:
        """The node of a value or a number, widened to at least `width`."""
        if not isinstance(operand, Traced):
            return self.builder.constant(widened(literal(operand), width))
        if operand._trace is not self:
            raise ModelError("this value belongs to another model")
        node = operand._node
        if node.width >= width or node.width == REAL:
            return node
        if node.width == BOOL:
            return self.apply("Select", [node, self.node(True, width), self.node(False, width)])
        return self.apply("ToReal" if node.width == INT else "ToDefault" if width == DEFAULT else "ToF64", [node])

    def common(self, operands: Sequence[object], least: int = BOOL) -> list[core.Node]:
        """Their nodes, all of one type that is at least as wide as `least`."""
        width = max(least, *map(width_of, operands))
        return [self.node(operand, width) for operand in operands]

    def indices(self, indices: Sequence[object]) -> list[core.Node]:
        return [self.node(index, INT) for index in indices]

    def apply(self, operator: str, operands: list[core.Node]) -> core.Node:
        return self.builder.apply(OPERATORS[operator], operands)


def widened(number: Number, width: int) -> Number:
    if width >= REAL or isinstance(number, float):
        return float(number)
    if not -(2**63) <= number < 2**63:
        raise ModelError(f"{number} does not fit the 64 bits of an integer")
    return int(number) if width == INT else number

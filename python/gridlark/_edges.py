"""What an expression is outside its extent."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._value import Operand


@dataclass(frozen=True, eq=False, repr=False)
class Edge:
    """The rule for one side of an axis, as `Value.edges` takes it."""

    _kind: str
    _fill: Operand | None = None

    @staticmethod
    def value(value: Operand) -> Edge:
        """A constant, or an expression such as one of time and position, evaluated at the point outside."""
        return Edge("value", value)

    @staticmethod
    def clamp() -> Edge:
        """Repeats the outermost value, as NumPy's padding `edge` does."""
        return Edge("clamp")

    @staticmethod
    def mirror() -> Edge:
        """Reflects in the wall: `f(-1) = f(0)` on cells, as NumPy's `symmetric` does, and `f(-1) = f(1)` on nodes."""
        return Edge("mirror")

    @staticmethod
    def negated_mirror() -> Edge:
        """Reflects in the wall and changes the sign, as for the velocity across it."""
        return Edge("negated_mirror")

    @staticmethod
    def mirror_on_point() -> Edge:
        """Reflects in the outermost point: `f(-1) = f(1)` on cells as well, as NumPy's `reflect` does."""
        return Edge("mirror_on_point")

    @staticmethod
    def negated_mirror_on_point() -> Edge:
        """Reflects in the outermost point and changes the sign."""
        return Edge("negated_mirror_on_point")

    def __repr__(self) -> str:
        return f"Edge.{self._kind}({'' if self._fill is None else repr(self._fill)})"

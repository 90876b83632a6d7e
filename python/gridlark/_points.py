"""Sets of points between the grid's own: sources, receivers, gauges and tracers."""

from ._trace import REAL
from ._value import Operand, Value


class Points:
    """A set of points, from `Model.points`.

    A value on the points has one number for each. It mixes with scalars and with values on the same points, and can be
    reduced, recorded, or kept as a state.
    """

    def __init__(self, coordinates: tuple[Value, ...]) -> None:
        self._coordinates, self._trace, self._node = coordinates, coordinates[0]._trace, coordinates[0]._node

    def position(self) -> tuple[Value, ...]:
        """The coordinates, x first. They are states, so `Model.update` can move the points."""
        return tuple(map(Value.copy, self._coordinates))

    def index(self) -> Value:
        """The number of each point, from 0."""
        return Value(self._trace, self._trace.builder.point_index(self._node))

    def sample(self, field: Value) -> Value:
        """`field` at each point, interpolated linearly. Between its outermost values and a wall, it is constant."""
        return Value(self._trace, self._trace.builder.sample(self._node, self._trace.node(field, REAL)))

    def inject(self, field: Value, amounts: Operand) -> Value:
        """`field`, with each point's amount added around it, in the shares by which `sample` weighs."""
        return Value(self._trace, self._trace.builder.inject(self._node, *self._trace.common((field, amounts), REAL)))

    def __len__(self) -> int:
        return self._coordinates[0].size

    def __repr__(self) -> str:
        return f"<Points: {len(self)}>"

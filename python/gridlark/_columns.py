"""Work that goes up and down each column by itself: loops, arrays and tables."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias

import numpy as np

from _gridlark import core

from ._control import Body, Bundle, end, nodes_like, nodes_of, rebuilt, tracing_body
from ._grid import Place, place_name, whole
from ._trace import Trace
from ._value import Operand, Value, truth
from .errors import ModelError

Indices: TypeAlias = "Operand | tuple[Operand, ...]"


def _counted(indices: Indices, shape: tuple[int, ...]) -> list[Operand]:
    """As a list. A negative number counts from the end, as in an array."""
    given = list(indices) if isinstance(indices, tuple) else [indices]
    if len(given) != len(shape):
        raise ModelError(f"this has the shape {shape}: give {len(shape)} indices, not {len(given)}")
    for position, (index, length) in enumerate(zip(given, shape, strict=True)):
        if isinstance(index, int | np.integer):
            if not -length <= index < length:
                raise ModelError(f"the index {index} is outside the shape {shape}")
            given[position] = index % length
    return given


class Table:
    """Numbers to look up, from `Model.table`."""

    def __init__(self, trace: Trace, node: core.Node, shape: tuple[int, ...]) -> None:
        self._table, self.shape = Value(trace, node), shape

    def __getitem__(self, indices: Indices) -> Value:
        """The entry at these indices. A negative number counts from the end, but a value is clamped to its range."""
        trace = self._table._trace
        return Value(trace, trace.builder.entry(self._table._node, self._nodes(trace, indices)))

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[Value]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        return f"<Table of shape {self.shape}>"

    def _nodes(self, trace: Trace, indices: Indices) -> list[core.Node]:
        return trace.indices(_counted(indices, self.shape)[::-1])


class LocalArray:
    """An array that one column has to itself, to the end of the loop or branch that made it.

    Each element is a bundle. An index out of range fails the run, unless a `where` discards what was read.
    """

    def __init__(self, trace: Trace, shape: int | Iterable[int], form: Bundle, is_set: bool) -> None:
        lengths = shape if isinstance(shape, Iterable) else [shape]
        self.shape = tuple(whole(length, "the length of an array", 0) for length in lengths)
        self._trace, self._form = trace, form
        self._arrays = trace.builder.arrays(self.shape, nodes_of(trace, form), is_set)

    def __getitem__(self, indices: Indices) -> Bundle:
        """What was last stored in an element."""
        return rebuilt(self._trace, self._form, self._trace.builder.get(self._arrays, self._nodes(indices)))

    def __setitem__(self, indices: Indices, value: Bundle) -> None:
        nodes = nodes_like(self._trace, value, self._form, self._arrays)
        self._trace.builder.set(self._arrays, self._nodes(indices), nodes)

    def __repr__(self) -> str:
        return f"<LocalArray of shape {self.shape}>"

    def _nodes(self, indices: Indices) -> list[core.Node]:
        return self._trace.indices(_counted(indices, self.shape))


class Column:
    """The column that `Model.columns` is working on. Calls act in the order in which they are written."""

    def __init__(self, trace: Trace, local: list[str]) -> None:
        self._trace, self._local = trace, local

    def read(self, field: Value, indices: Indices = ()) -> Value:
        """A field in this column, with an index for each local axis that it has, z before y."""
        shape = tuple(dimension.length for dimension in field.dimensions if dimension.axis in self._local)
        nodes = self._trace.indices(_counted(indices, shape)[::-1])
        return Value(self._trace, self._trace.builder.read(self._trace.node(field), nodes))

    def look_up(self, table: Table, indices: Indices) -> Value:
        """An entry of a table. Each index is clamped to its range."""
        trace = self._trace
        return Value(trace, trace.builder.look_up(trace.node(table._table), table._nodes(trace, indices)))

    def for_each(self, span: range, work: Callable[[Value], object]) -> None:
        """A loop over `range(n)` or `range(n)[::-1]`. Its code is as long for any `n`."""

        def round_of(counter: Value, nothing: tuple[()]) -> tuple[()]:
            work(counter)
            return nothing

        self.fold(span, (), round_of)

    def fold(self, span: range, initial: Bundle, next: Body) -> Bundle:
        """Like `for_each`, but `next(counter, carried)` hands values on to the next round. The last are returned."""
        if not isinstance(span, range) or abs(span.step) != 1:
            raise ModelError(f"a column loops over `range(a, b)`, or backwards over `range(a, b)[::-1]`, not {span!r}")
        rising = span[:: span.step] or range(0)
        start, stop = (whole(it, "the end of a column's loop", 0) for it in (rising.start, rising.stop))
        with tracing_body(self._trace):
            counter, *carried = self._trace.builder.begin_fold(
                start, stop, span.step < 0, nodes_of(self._trace, initial)
            )
            return end(self._trace, initial, carried, next, Value(self._trace, counter))

    def when(self, condition: Value, work: Callable[[], object]) -> None:
        """Does `work` only if `condition` holds. A vector in which it holds nowhere skips it."""
        with tracing_body(self._trace):
            self._trace.builder.begin_when(self._trace.node(truth(condition)))
            work()
            self._trace.builder.end([])

    def profile(self, place: Place, value: Body) -> Bundle:
        """Fields that vary along the local axes of `place`, for the column's work to return.

        `value` is given an index for each of those axes, z before y. It must not be called in a loop or a branch.
        """
        with tracing_body(self._trace):
            indices = self._trace.builder.begin_profile(place_name(place))
            return self._give(value(*(Value(self._trace, index) for index in reversed(indices))))

    def array(self, shape: int | Iterable[int], initial: Bundle) -> LocalArray:
        """An array with up to three indices, each of whose elements starts as `initial`. With `()` it is a variable."""
        return LocalArray(self._trace, shape, initial, True)

    def unset_array(self, shape: int | Iterable[int], like: Bundle) -> LocalArray:
        """An array for values of the types of `like`. An element that has not been set is NaN, 0 or false.

        It costs nothing to make if the counters of loops show that each element is set before it is read.
        """
        return LocalArray(self._trace, shape, like, False)

    def _give(self, values: Bundle) -> Bundle:
        """Ends a body that carries nothing."""
        return rebuilt(self._trace, values, self._trace.builder.end(nodes_of(self._trace, values)))

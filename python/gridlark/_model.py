"""A model: its state, how a step changes it, and what can be asked of it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from _gridlark import core

from . import _control
from ._arrays import reals
from ._columns import Column, Table
from ._control import Body, Bundle
from ._devices import Placement, Ranks, flags, job
from ._grid import AXES, Grid, Place, axis_number, axis_numbers
from ._initial import NARROW, evaluated, state_from_array, stored_dtype
from ._points import Points
from ._program import Program
from ._quantities import Quantity
from ._summaries import Report, Summarised
from ._trace import INT, REAL, Trace, literal, widened, width_of
from ._value import Operand, Value
from .errors import ModelError

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Model(Summarised):
    """What to compute, with no word of how or where. A step reads the old state and defines the new, all at once.

    `name` goes into files, and a checkpoint that was saved under another is refused. `precision` is `"f64"` or `"f32"`.
    """

    def __init__(self, grid: Grid, name: str = "model", *, precision: str = "f64") -> None:
        if not isinstance(grid, Grid):
            raise ModelError(f"a model needs a grid, as in `gl.Grid(x=64, y=32)`, not {grid!r}")
        self._trace, self.name = Trace(grid), name
        self._builder = self._trace.builder
        self._declared: list[tuple[str, str, Value, np.dtype[Any] | None]] = []
        self._units: dict[str, str] = {}
        self.set_precision(precision)

    @property
    def grid(self) -> Grid:
        """The grid that it was made on."""
        return self._trace.grid

    @property
    def precision(self) -> str:
        """The default precision."""
        return self._builder.precision

    def set_precision(self, precision: str) -> None:
        """Sets the default precision, for the whole model, including what is already written."""
        self._builder.set_precision(str(precision))

    def contract_multiply_add(self, contract: bool = True) -> None:
        """Says whether, in expressions written from now on, `a * b + c` rounds once. That is faster, and off at first."""
        self._builder.contract_multiply_add(contract)

    def state(
        self,
        name: str,
        initial: Operand | ArrayLike | Callable[..., ArrayLike],
        *,
        on: Place | None = None,
        dtype: DTypeLike | None = None,
        unit: str | None = None,
    ) -> Value:
        """Declares a field, or a scalar, that lives from step to step. One that is never updated is an input.

        An array is copied. It must have a value for each cell, or for each point of the place that it is `on`. A
        function is called once, now, and gives such an array. It is given an array of the coordinates along each axis: by
        name if its parameters are called `x`, `y` or `z`, and otherwise with x first.

        A number or an expression gives a state that varies along the same axes, and along those of the place that it is
        `on`. So a field of zeros is `model.state("u", 0.0, on=gl.Place.CELLS)`.

        `dtype` is one of bool, uint8, uint16, int32, int64, float32 and float64. By default it follows from `initial`,
        with float64 standing for the default precision. Each update of a narrow integer keeps its low bits.
        """
        stored: np.dtype[Any] | None
        if isinstance(initial, np.generic) and dtype is None and initial.dtype in NARROW:
            dtype = initial.dtype
        if callable(initial) or not isinstance(initial, Value) and np.ndim(initial) > 0:
            like = self.constant(0).on(on or Place.CELLS)
            state, stored = state_from_array(
                name, evaluated(initial, like) if callable(initial) else initial, like, dtype
            )
        else:
            first = self._value(self._trace.node(initial))
            first, stored = first if on is None else first.on(on), None if dtype is None else stored_dtype(name, dtype)
            if stored is not None and stored.kind != "f" and width_of(first) > (INT if stored.kind != "b" else 0):
                raise ModelError(f"`{name}` holds {stored}, but starts from {first.dtype}; convert that with `.astype`")
            if stored is not None and stored.kind in "iu" and stored != np.int64:
                state = self._value(self._builder.narrow_state(name, stored.name, self._trace.node(first, INT)))
            else:
                state = self._value(self._builder.state(name, _as_stored(first, stored)._node))
        return self._declare("state", name, state, unit, stored if stored and stored.kind != "f" else None)

    def update(self, state: Value, next: Operand) -> None:
        """Says what `state` is after a step."""
        node = self._trace.node(state._like(state._identity()) if isinstance(state, Value) else state)
        if node.width < REAL <= width_of(next):
            raise ModelError(
                "a state of integers or bools cannot be updated to floats; start it from floats, as in `0.0`, or "
                "convert the update with `.astype`"
            )
        self._builder.update(node, self._trace.node(next, node.width))

    def allow_non_finite(self, state: Value) -> None:
        """Says that `state` may turn NaN or infinite. In any other state, that fails the run."""
        self._builder.allow_non_finite(self._trace.node(state))

    def parameter(self, name: str, default: float, *, unit: str | None = None) -> Value:
        """Declares a scalar that each simulation can change without recompiling. It has the type of its default."""
        number = widened(literal(default), width_of(default))
        return self._declare("parameter", name, self._value(self._builder.parameter(name, number)), unit)

    def output(self, name: str, value: Operand, *, unit: str | None = None) -> None:
        """Names a value that a simulation computes from the state when it is read."""
        node = self._trace.node(value)
        self._builder.output(name, node)
        self._declare("output", name, self._value(node), unit)

    def record(self, name: str, value: Operand) -> None:
        """Keeps a scalar, or a value on points, from every step, for `Simulation.take_record`.

        A state is still the old one in it. To record the new, give the expression that the state is updated to.
        """
        node = self._trace.node(value)
        self._builder.record(name, node)
        self._declare("record", name, self._value(node))

    def set_unit(self, name: str, unit: str) -> None:
        """Gives the unit that files state for a declared name, for `time`, or for the coordinate `x`, `y` or `z`."""
        self._builder.set_unit(name, unit)
        self._units[name] = unit

    def constant(self, number: float) -> Value:
        """A number as a value."""
        return self._value(self._trace.node(number))

    def index(self, axis: str) -> Value:
        """The index of each cell along `axis`. It wraps on a periodic axis, and runs on past the ends of any other."""
        return self._value(self._builder.index(axis_number(axis)))

    def position(self) -> tuple[Value, ...]:
        """The coordinates of the cell centres, one for each axis: `x, y = model.position()`."""
        return tuple(map(self._value, self._builder.position()))

    def node_position(self) -> tuple[Value, ...]:
        """The coordinates of the nodes, one for each axis."""
        return tuple(map(self._value, self._builder.node_position()))

    def step(self) -> Value:
        """The number of steps completed before this one."""
        return self._value(self._builder.step())

    def time(self) -> Value:
        """The time at the start of this step."""
        return self._value(self._builder.time())

    def advance_time(self, dt: Operand) -> Value:
        """Declares the scalar by which each step advances the time, and returns the time after the step."""
        return self._value(self._builder.advance_time(self._trace.node(dt, REAL)))

    def cycle(self, turns: Iterable[Operand]) -> Value:
        """Takes `turns` in order, one a step, and then starts again. Only the one whose turn it is gets computed."""
        turns = list(turns)
        return self._value(self._builder.cycle(self._trace.common(turns) if turns else []))

    def random(self, stream: Operand) -> Value:
        """A random number from 0 up to but not including 1, for each cell and step.

        Equal streams give equal numbers, so give each use its own integer. A stream may be computed from a parameter,
        which then serves as a seed.
        """
        return self._value(self._builder.random(self._trace.node(stream, INT)))

    def random_bits(self, stream: Operand) -> Value:
        """The 64 bits whose highest `random` takes."""
        return self._value(self._builder.random_bits(self._trace.node(stream, INT)))

    def stop_when(self, condition: Value) -> None:
        """Ends a run after any step in which the scalar `condition` holds."""
        self._builder.stop_when(self._trace.node(condition))

    def require(self, condition: Value, message: str) -> None:
        """Fails any step in which `condition` is false at some point, with a `RequirementError`."""
        self._builder.require(self._trace.node(condition), message)

    def points(self, name: str, positions: ArrayLike) -> Points:
        """Declares a set of points, from a row `(x, y, z)` for each. They are the states `NAME.x` and so on."""
        array, axes = reals(name, positions), self.grid.axes
        if array.shape[1:] != (len(axes),) and (len(axes), array.ndim) != (1, 1):
            raise ModelError(f"`{name}` needs a row for each point, so the shape (n, {len(axes)}), not {array.shape}")
        nodes = self._builder.points(name, array.reshape(-1), len(axes))
        named = zip(axes, map(self._value, nodes), strict=True)
        return Points(tuple(self._declare("state", f"{name}.{axis}", value) for axis, value in named))

    def point_values(self, name: str, points: Points, values: ArrayLike) -> Value:
        """Declares a state with one value for each of `points`, such as the strength of each source."""
        array = reals(name, values)
        if array.ndim != 1:
            raise ModelError(f"`{name}` has the shape ({len(points)},), but the array has {array.shape}")
        node = self._builder.point_values(name, self._trace.node(points.position()[0]), array)
        return self._declare("state", name, self._value(node))

    def table(self, name: str, values: ArrayLike) -> Table:
        """Declares numbers to look up, with up to three indices. It is a state, which a simulation has flattened."""
        array = reals(name, values)
        node = self._builder.table(name, array.shape[::-1], array.reshape(-1))
        self._declare("state", name, self._value(node))
        return Table(self._trace, node, array.shape)

    def repeat_while(self, limit: Operand, initial: Bundle, condition: Body, next: Body) -> Bundle:
        """A `while` loop at each point: for as long as `condition` holds, the carried values become `next` of them.

        The run fails if a result is used from a point where the condition still holds after `limit` rounds. The
        functions run once, now. They may use any other value at any offset, but carried values only at their own point.

        Like every loop, it carries a value, or a tuple, list or dict of them. A function takes that whole, or else has
        a parameter for each part.
        """
        return _control.loop(self._trace, self._builder.begin_repeat, limit, True, initial, condition, next)

    def repeat_at_most(self, limit: Operand, initial: Bundle, condition: Body, next: Body) -> Bundle:
        """Like `repeat_while`, for a loop that may end at its limit."""
        return _control.loop(self._trace, self._builder.begin_repeat, limit, False, initial, condition, next)

    def repeat_times(self, rounds: Operand, initial: Bundle, next: Body) -> Bundle:
        """Like `repeat_while`, for a fixed number of rounds."""
        return self.repeat_at_most(rounds, initial, lambda _: True, next)

    def iterate(self, limit: Operand, initial: Bundle, condition: Body, next: Body) -> Bundle:
        """A `while` loop over the whole grid, as for a solver inside a step. Its `condition` is a scalar.

        The run fails if that still holds after `limit` rounds. The functions may hold offsets, edges, reductions,
        sweeps and other loops. Like a state, a carried value has the axes of its initial value.
        """
        return _control.loop(self._trace, self._builder.begin_iterate, limit, True, initial, condition, next)

    def iterate_at_most(self, limit: Operand, initial: Bundle, condition: Body, next: Body) -> Bundle:
        """Like `iterate`, for a loop that may end at its limit."""
        return _control.loop(self._trace, self._builder.begin_iterate, limit, False, initial, condition, next)

    def iterate_times(self, rounds: Operand, initial: Bundle, next: Body) -> Bundle:
        """Like `iterate`, for a fixed number of rounds."""
        return self.iterate_at_most(rounds, initial, lambda _: True, next)

    def sweep(
        self, outside: Bundle, next: Body, *, forwards: Iterable[str] = "", backwards: Iterable[str] = ""
    ) -> Bundle:
        """Values that depend on their own neighbours, as nested loops along the named axes would give them.

        `next` may read the values that it is given only at earlier points. Beyond an edge they are `outside`, which
        also gives them their type and their staggering.
        """
        return _control.sweep(self._trace, outside, next, forwards, backwards)

    def columns(self, local: Iterable[str], work: Callable[[Column], Bundle], *, where: Value | None = None) -> Bundle:
        """Runs `work` in every column, which is the cells that differ only along the `local` axes: y, z, both or none.

        `work` runs once, now. It may use any value that has no local axis, and `Column.read` the others. What it returns
        become fields. With `where`, only those columns run, and the results of the others are zero.
        """
        axes = axis_numbers(local)
        column = Column(self._trace, [AXES[axis] for axis in axes])
        with _control.tracing_body(self._trace):
            self._builder.begin_columns(axes, None if where is None else self._trace.node(where))
            return column._give(work(column))

    def compile(self, device: str | Iterable[str] = "auto", **placement: Unpack[Placement]) -> Program:
        """Checks, plans and compiles the model as it stands. Under `mpirun`, the ranks share its grid."""
        words, ranks = job(placement, len(self.grid.axes), "compiles a model")
        parameters = {name: value.dtype for role, name, value, _ in self._declared if role == "parameter"}
        return Program(
            core.Program(self._builder, flags(device=device) + words, ranks), self.name, parameters, Ranks(ranks)
        )

    def explain(
        self,
        device: str | Iterable[str] = "auto",
        *,
        source: bool = False,
        ir: bool | str = False,
        ranks: int | None = None,
        **placement: Unpack[Placement],
    ) -> Report:
        """Says how the model would run: its kernels, its memory, and its bytes and operations per cell.

        With `source` it gives the generated code, and with `ir` the model after each pass, or after the named one.
        `ranks` plans for a job of so many, without starting one.
        """
        words, processes = job(placement, len(self.grid.axes), "explains a model")
        words += flags(device=device, source=source, ir=ir, ranks=ranks)
        return Report(core.explain_or_tune(self._builder, self.name, False, words, processes))

    def tune(self, device: str = "auto", *, budget: float = 60.0, **placement: Unpack[Placement]) -> Report:
        """Searches for the fastest plan for about `budget` seconds. Later programs of this model and size use it."""
        words, ranks = job(placement, len(self.grid.axes), "tunes a model")
        words += flags(device=device, budget=budget)
        return Report(core.explain_or_tune(self._builder, self.name, True, words, ranks))

    def _value(self, node: core.Node) -> Value:
        return Value(self._trace, node)

    def _declare(
        self, role: str, name: str, value: Value, unit: str | None = None, dtype: np.dtype[Any] | None = None
    ) -> Value:
        self._declared.append((role, name, value.copy(), dtype))
        if unit is not None:
            self.set_unit(name, unit)
        return value

    def _summary(self) -> tuple[str, list[Quantity]]:
        quantities = [
            Quantity(name, role, value.dtype if dtype is None else dtype, value.dimensions, self._units.get(name))
            for role, name, value, dtype in self._declared
        ]
        return f"Model {self.name!r} in {self.precision} on {self.grid!r}", quantities


def _as_stored(value: Value, dtype: np.dtype[Any] | None) -> Value:
    if dtype is None:
        return value
    if dtype.kind != "f" or dtype == value._trace.default_dtype:
        return value.astype(dtype)
    return value.to_f32() if dtype == np.float32 else value.to_f64()

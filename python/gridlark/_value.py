"""The values that a model computes with. They stand for whole grids, and record what is done to them."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, NoReturn, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from _gridlark import core

from ._advice import advice_on
from ._edges import Edge
from ._grid import Place, axis_number, place_name, whole
from ._quantities import Dimension
from ._trace import BOOL, DEFAULT, F32, INT, REAL, REDUCTIONS, Traced, trace_of, width_of
from .errors import ModelError

Operand: TypeAlias = "Value | float | np.number[Any] | np.bool_"
Axes: TypeAlias = str | int | Iterable[str | int] | None
Rule: TypeAlias = "Edge | Operand"
Rules: TypeAlias = "Rule | tuple[Rule | None, Rule | None] | None"

# What NumPy's ufuncs and functions do to values. `_ufuncs` and `_functions` fill these.
UFUNCS: dict[np.ufunc, Callable[..., Any]] = {}
FUNCTIONS: dict[Callable[..., Any], Callable[..., Any]] = {}

_NOT_YET = "a value stands for numbers that are computed when the model runs"


def _distinct(result: Any) -> Any:
    """A formula may give its operand back, as `floor` of an integer does. `+=` on the result must leave that usable."""
    return result.copy() if isinstance(result, Value) else result


def _binary(ufunc: np.ufunc, is_reflected: bool = False) -> Callable[[Value, Operand], Value]:
    def method(self: Value, other: Operand, /) -> Value:
        result: Value = _distinct(UFUNCS[ufunc](other, self) if is_reflected else UFUNCS[ufunc](self, other))
        return result

    return method


def _in_place(ufunc: np.ufunc) -> Callable[[Value, Operand], Value]:
    def method(self: Value, other: Operand, /) -> Value:
        result: Value = _distinct(UFUNCS[ufunc](self, other))
        # Python's and NumPy's scalars never change either.
        if self.ndim:
            self._overwrite()
        return result

    return method


def _unary(ufunc: np.ufunc) -> Callable[[Value], Value]:
    def method(self: Value, /) -> Value:
        result: Value = _distinct(UFUNCS[ufunc](self))
        return result

    return method


def apply(operator: str, *operands: Operand, least: int = BOOL) -> Value:
    """One of the builder's operators, on operands that are first given one type of `least` that width."""
    trace = trace_of(operands)
    return Value(trace, trace.apply(operator, trace.common(operands, least)))


def truth(operand: Operand) -> Operand:
    """Whether it is not zero."""
    return operand if width_of(operand) == BOOL else operand != 0


def where(condition: Operand, when_true: Operand, when_false: Operand) -> Value:
    """`when_true` where `condition` holds, and `when_false` elsewhere. Both are computed everywhere."""
    trace = trace_of((condition, when_true, when_false))
    return Value(trace, trace.apply("Select", [trace.node(truth(condition)), *trace.common((when_true, when_false))]))


class Value(Traced):
    """A float, a 64-bit integer or a bool at every point of its domain, or a scalar.

    Operators and NumPy's ufuncs mean what they do for arrays, but `+=` makes a new value. A value has no numbers
    while the model is being written, so Python cannot test it, index it or convert it.
    """

    __slots__ = ()

    __add__, __radd__ = _binary(np.add), _binary(np.add, True)
    __sub__, __rsub__ = _binary(np.subtract), _binary(np.subtract, True)
    __mul__, __rmul__ = _binary(np.multiply), _binary(np.multiply, True)
    __truediv__, __rtruediv__ = _binary(np.divide), _binary(np.divide, True)
    __floordiv__, __rfloordiv__ = _binary(np.floor_divide), _binary(np.floor_divide, True)
    __mod__, __rmod__ = _binary(np.remainder), _binary(np.remainder, True)
    __pow__, __rpow__ = _binary(np.power), _binary(np.power, True)
    __and__, __rand__ = _binary(np.bitwise_and), _binary(np.bitwise_and, True)
    __or__, __ror__ = _binary(np.bitwise_or), _binary(np.bitwise_or, True)
    __xor__, __rxor__ = _binary(np.bitwise_xor), _binary(np.bitwise_xor, True)
    __lshift__, __rlshift__ = _binary(np.left_shift), _binary(np.left_shift, True)
    __rshift__, __rrshift__ = _binary(np.right_shift), _binary(np.right_shift, True)
    __iadd__, __isub__, __imul__ = _in_place(np.add), _in_place(np.subtract), _in_place(np.multiply)
    __itruediv__, __ifloordiv__ = _in_place(np.divide), _in_place(np.floor_divide)
    __imod__, __ipow__ = _in_place(np.remainder), _in_place(np.power)
    __iand__, __ior__, __ixor__ = _in_place(np.bitwise_and), _in_place(np.bitwise_or), _in_place(np.bitwise_xor)
    __ilshift__, __irshift__ = _in_place(np.left_shift), _in_place(np.right_shift)
    __eq__, __ne__ = _binary(np.equal), _binary(np.not_equal)  # type: ignore[assignment]
    __lt__, __le__ = _binary(np.less), _binary(np.less_equal)
    __gt__, __ge__ = _binary(np.greater), _binary(np.greater_equal)
    __neg__, __pos__ = _unary(np.negative), _unary(np.positive)
    __abs__, __invert__ = _unary(np.absolute), _unary(np.invert)
    __hash__ = Traced.__hash__

    def __divmod__(self, divisor: Operand) -> tuple[Value, Value]:
        return self // divisor, self % divisor

    def __rdivmod__(self, dividend: Operand) -> tuple[Value, Value]:
        return dividend // self, dividend % self

    @property
    def dimensions(self) -> tuple[Dimension, ...]:
        """The axes that it varies along, the slowest first. It is the same all along any others."""
        return tuple(Dimension(*fields) for fields in self._trace.builder.dimensions(self._node))

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of points along each of its `dimensions`."""
        return tuple(dimension.length for dimension in self.dimensions)

    @property
    def ndim(self) -> int:
        """The number of its `dimensions`."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of its points."""
        return math.prod(self.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type that it is computed in."""
        width = self._node.width
        is_single = width == F32 or width == DEFAULT and self._trace.default_dtype == np.float32
        return np.dtype(bool if width == BOOL else np.int64 if width == INT else np.float32 if is_single else float)

    def at(self, *, x: int = 0, y: int = 0, z: int = 0) -> Value:
        """This value at an offset from each point: `u.at(x=1)` is `u[j, i + 1]`."""
        return self._at({"x": x, "y": y, "z": z})

    def along(self, axis: str, distance: int) -> Value:
        """This value `distance` points further along `axis`."""
        return self._at({self._trace.grid._checked(axis): distance})

    def on(self, place: Place) -> Value:
        """The same values at the same indices, relabelled as living on `place` and broadcast to its axes.

        Nothing is interpolated: cell `i` gets the value of node `i`, its low side.
        """
        return self._like(self._trace.builder.on(self._node, place_name(place)))

    def edges(self, rule: Rule | None = None, *, x: Rules = None, y: Rules = None, z: Rules = None) -> Value:
        """This value inside its extent, and what the rules say outside.

        `rule` is for every wall that has none of its own. An axis takes a rule for both its ends, or a pair for the low
        and the high end. A number or a value is short for `Edge.value` of it.
        """
        sides = []
        for axis, given in enumerate((x, y, z)):
            is_pair = isinstance(given, tuple | list)
            if isinstance(given, tuple | list) and len(given) != 2:
                raise ModelError(f"an axis takes a rule, or one for each of its two ends, not {len(given)}")
            ends: Any = zip(([True, False], [False, True]), given) if is_pair else [([True, True], given)]  # type: ignore[arg-type]
            sides += [(axis, which, self._rule(own)) for which, own in ends if own is not None]
        return self._like(self._trace.builder.edges(self._node, None if rule is None else self._rule(rule), sides))

    def slice(self, *, x: int | None = None, y: int | None = None, z: int | None = None) -> Value:
        """This value at fixed indices, along axes that the result no longer has. A negative one counts from the end."""
        node, lengths = self._node, {dimension.axis: dimension.length for dimension in self.dimensions}
        for axis, index in {"z": z, "y": y, "x": x}.items():
            if index is not None:
                length = lengths.get(axis, 2**62)
                index = whole(index, f"the index along {axis}", -length)
                node = self._trace.builder.slice(node, axis_number(axis), index + length * (index < 0))
        return self._like(node)

    def difference(self, axis: str) -> Value:
        """The value on the high side less that on the low side, half a cell away. It is not divided by the spacing.

        A value on cells gives one on nodes along `axis`, and a value on nodes gives one on cells.
        """
        return self._like(self._trace.builder.difference(self._trace.node(self, REAL), axis_number(axis)))

    def midpoint(self, axis: str) -> Value:
        """Half the sum of the two values that `difference` takes, at the same place."""
        return self._like(self._trace.builder.midpoint(self._trace.node(self, REAL), axis_number(axis)))

    def sum(self, axis: Axes = None, *, keepdims: bool = False) -> Value:
        """The exact sum, rounded once to f64.

        Like every reduction, it takes all points, or those along some axes. Those are named, or if the value has
        all the grid's, numbered. `keepdims` changes nothing, since values are broadcast by the names of their axes.
        """
        self._require_evident_points("sum", axis)
        return self._reduce("Count" if self._node.width == BOOL else "Sum", axis, then="Sum")

    def prod(self, axis: Axes = None, *, keepdims: bool = False) -> Value:
        """The product, taken in f64 in a fixed tree."""
        self._require_evident_points("prod", axis)
        return self._widened(INT)._reduce("Product", axis)

    def min(self, axis: Axes = None, *, keepdims: bool = False) -> Value:
        """The least of the points, or NaN if any is."""
        return self._reduce("All" if self._node.width == BOOL else "Minimum", axis)

    def max(self, axis: Axes = None, *, keepdims: bool = False) -> Value:
        """The greatest of the points, or NaN if any is."""
        return self._reduce("Any" if self._node.width == BOOL else "Maximum", axis)

    def mean(self, axis: Axes = None, *, keepdims: bool = False) -> Value:
        """The exact sum, divided by the number of its terms."""
        total = self._widened(REAL)._reduce("Sum", axis)
        return total / (self.size // total.size)

    def var(self, axis: Axes = None, *, ddof: int = 0, keepdims: bool = False) -> Value:
        """The sum of the squared distances from the mean, divided by the number of its terms less `ddof`."""
        total = ((self - self.mean(axis)) ** 2)._reduce("Sum", axis)
        return total / (self.size // total.size - ddof)

    def std(self, axis: Axes = None, *, ddof: int = 0, keepdims: bool = False) -> Value:
        """The root of `var`."""
        return apply("Sqrt", self.var(axis, ddof=ddof))

    def all(self, axis: Axes = None, *, keepdims: bool = False) -> Value:
        """Whether every point is true."""
        return self.astype(bool)._reduce("All", axis)

    def any(self, axis: Axes = None, *, keepdims: bool = False) -> Value:
        """Whether some point is true."""
        return self.astype(bool)._reduce("Any", axis)

    def parity(self, axis: Axes = None) -> Value:
        """Whether an odd number of points is true."""
        self._require_evident_points("parity", axis)
        return self.astype(bool)._reduce("Parity", axis)

    def bitwise_and(self, axis: Axes = None) -> Value:
        """The bits that every point has."""
        return self._reduce("BitwiseAnd", axis)

    def bitwise_or(self, axis: Axes = None) -> Value:
        """The bits that some point has."""
        return self._reduce("BitwiseOr", axis)

    def bitwise_xor(self, axis: Axes = None) -> Value:
        """The bits that an odd number of points have."""
        self._require_evident_points("bitwise_xor", axis)
        return self._reduce("BitwiseXor", axis)

    def clip(self, min: Operand | None = None, max: Operand | None = None) -> Value:
        """As `np.clip`."""
        clipped: Value = _distinct(FUNCTIONS[np.clip](self, min, max))
        return clipped

    def at_least(self, other: Operand) -> Value:
        """`other` where it is greater, else this. It is Rust's `max`, and unlike `np.maximum` it drops a NaN in `other`."""
        return apply("Max", self, other, least=INT)

    def at_most(self, other: Operand) -> Value:
        """`other` where it is less, else this. It is Rust's `min`."""
        return apply("Min", self, other, least=INT)

    def truncated_divmod(self, divisor: Operand) -> tuple[Value, Value]:
        """The quotient of integers rounded towards zero, and what is left. They are Rust's `/` and `%`."""
        remainder = apply("Remainder", self, divisor, least=INT)
        return apply("Divide", self, divisor, least=INT), remainder

    def mul_add(self, factor: Operand, addend: Operand) -> Value:
        """`self * factor + addend`, rounded once."""
        return apply("MultiplyAdd", self, factor, addend, least=REAL)

    def unfused(self) -> Value:
        """The same value, which `Model.contract_multiply_add` will not fuse into a later sum."""
        return apply("Unfused", self, least=REAL)

    def astype(self, dtype: DTypeLike) -> Value:
        """As for an array. The dtype of the model's precision gives the default precision, whatever that becomes.

        An integer of fewer bits keeps the low ones, and is still computed with in 64.
        """
        wanted, width = np.dtype(dtype), self._node.width
        if wanted.kind == "b":
            return self.copy() if width == BOOL else self != 0
        if wanted.kind in "iu" and wanted != np.uint64:
            integer = self._widened(INT) if width <= INT else apply("ToInt", self)
            spare = 64 - 8 * wanted.itemsize
            if spare == 0 or width == BOOL:
                return integer
            return integer & (2 ** (64 - spare) - 1) if wanted.kind == "u" else integer << spare >> spare
        if wanted not in (np.float32, np.float64):
            raise ModelError(f"no value has the dtype {wanted}")
        is_default = wanted == self._trace.default_dtype
        # In a model of f32, `astype(float)` of an integer must not bring in f64.
        if width <= REAL and wanted == np.float64 and not is_default:
            return self._widened(REAL)
        return self.to_default_precision() if is_default else self.to_f32() if wanted == np.float32 else self.to_f64()

    def to_f32(self) -> Value:
        """The nearest f32. What is computed from it is in f32, whatever the default precision."""
        return apply("ToF32", self, least=REAL)

    def to_f64(self) -> Value:
        """The same number. What is computed from it is in f64, whatever the default precision."""
        return apply("ToF64", self, least=REAL)

    def to_default_precision(self) -> Value:
        """The nearest number in the default precision."""
        return apply("ToDefault", self, least=REAL)

    def copy(self) -> Value:
        """The same value, which `+=` on the other leaves usable. It costs nothing."""
        return self._like(self._node)

    def __repr__(self) -> str:
        axes = ", ".join(f"{dimension.name}: {dimension.length}" for dimension in self.dimensions)
        return f"<Value of {self.dtype}, {f'on ({axes})' if axes else 'a scalar'}>"

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **keywords: Any) -> Any:
        if ufunc not in UFUNCS or method != "__call__":
            name = ufunc.__name__ + ("" if method == "__call__" else f".{method}")
            raise ModelError(f"Gridlark has no `{name}` for values; for initial values, give a function or an array")
        if keywords:
            raise ModelError(f"`{ufunc.__name__}` takes no `{'`, `'.join(keywords)}` here; it gives a new value")
        return _distinct(UFUNCS[ufunc](*operands))

    def __array_function__(
        self, function: Callable[..., Any], types: Collection[type], given: Iterable[Any], keywords: Mapping[str, Any]
    ) -> Any:
        if function not in FUNCTIONS:
            raise ModelError(f"Gridlark has no `{function.__name__}` for values; {advice_on(function.__name__)}")
        return _distinct(FUNCTIONS[function](*given, **keywords))

    def __bool__(self) -> NoReturn:
        raise ModelError(
            f"{_NOT_YET}, so Python cannot test it; write `gl.where(condition, a, b)` for `if`, `(a > 0) & (a < 1)` for "
            "`and` or a chain of comparisons, `|` and `~` for `or` and `not`, `np.maximum` for `max`, and "
            "`model.repeat_while` for `while`"
        )

    def __float__(self) -> NoReturn:
        raise ModelError(
            f"{_NOT_YET}, so Python cannot convert it; write `np.sin` for `math.sin`, and `.astype(int)` for `int`. To "
            "get the numbers, name it with `model.output`, and read that from the simulation"
        )

    __int__ = __complex__ = __float__

    def __array__(self, dtype: object = None, copy: object = None) -> NoReturn:
        raise ModelError(
            f"{_NOT_YET}, so no array can hold it or be indexed by it; keep several in a list, look numbers up in a "
            "`model.table`, and convert with `.astype`. To get the numbers, read a state or an output from the simulation"
        )

    def __getitem__(self, index: object) -> NoReturn:
        raise ModelError(
            "a value cannot be indexed; write `u.at(x=1)` for the neighbour of each point, `u.slice(y=0)` for one row, "
            "and `gl.where(mask, u, 0)` for some of its points"
        )

    def __setitem__(self, index: object, value: object) -> NoReturn:
        raise ModelError(
            'a value cannot be changed; make a new one, as in `gl.where(model.index("y") == 0, 1.0, u)`, and give a '
            "state its next value with `model.update`"
        )

    def _like(self, node: core.Node) -> Value:
        return Value(self._trace, node)

    def _widened(self, width: int) -> Value:
        return self._like(self._trace.node(self, width))

    def _at(self, distances: Mapping[str, int]) -> Value:
        grid = self._trace.grid
        offset = [0] * len(grid.shape)
        for axis, distance in distances.items():
            if whole(distance, f"the offset along {axis}"):
                offset[axis_number(grid._checked(axis))] = distance
        return self._like(self._trace.builder.at(self._node, offset))

    def _rule(self, rule: Rule) -> tuple[str, core.Node | None]:
        if isinstance(rule, str):
            raise ModelError(f"an edge rule is a number, a value, or `gl.Edge.clamp()` and the like, not {rule!r}")
        edge = rule if isinstance(rule, Edge) else Edge.value(rule)
        return edge._kind, self._trace.node(edge._fill, self._node.width) if edge._kind == "value" else None

    def _axes(self, axes: str | int | Iterable[str | int]) -> list[str | None]:
        """The names of some axes. That of a set of points is `None`."""
        own, names = [dimension.axis for dimension in self.dimensions], []
        for axis in axes if isinstance(axes, Iterable) and not isinstance(axes, Value) else [axes]:
            if not isinstance(axis, str | int | np.integer):
                raise ModelError(f"an axis is a name or a number, not {axis!r}; `np.maximum` compares two values")
            if not isinstance(axis, str) and not -len(own) <= axis < len(own):
                raise ModelError(f"a value of shape {self.shape} has no axis {axis}")
            # NumPy code would have kept the axes that this lacks, and would count those too.
            if not isinstance(axis, str) and self._lacks_axes():
                raise ModelError(
                    f"this value has only some of the grid's axes; name one, as in {own[-1]!r}, not {axis}"
                )
            names.append(axis if isinstance(axis, str) else own[axis])
        return names

    def _lacks_axes(self) -> bool:
        dimensions = self.dimensions
        return 0 < len(dimensions) < len(self._trace.grid.shape) and dimensions[0].axis is not None

    def _require_evident_points(self, method: str, axes: Axes) -> None:
        """Whoever counts the cells of a mask such as `x < 2` expects all its rows, but it has only one."""
        if axes is None and self._lacks_axes() and self._trace.builder.is_of_coordinates(self._node):
            own = [dimension.axis for dimension in self.dimensions]
            raise ModelError(
                f"this value varies only along {' and '.join(map(str, own))}, like the coordinates that it is made of; "
                f"write `.on(gl.Place.CELLS).{method}()` to take every cell, or else `.{method}({own})`"
            )

    def _reduce(self, reduction: str, axes: Axes, then: str | None = None) -> Value:
        """`then` is the reduction along any further axes."""
        names = [None] if axes is None else self._axes(axes)
        if len(names) > 1 and sorted(map(str, names)) == sorted(str(it.axis) for it in self.dimensions):
            names = [None]
        node = self._node
        for name in names:
            node = self._trace.builder.reduce(REDUCTIONS[reduction], node, None if name is None else axis_number(name))
            reduction = then or reduction
        return self._like(node)

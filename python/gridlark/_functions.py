"""The functions of NumPy's that work on values, besides its ufuncs."""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ._control import sweep
from ._grid import Place, axis_number, whole
from ._quantities import Dimension
from ._trace import INT, REAL, width_of
from ._value import FUNCTIONS, UFUNCS, Axes, Operand, Value, where
from .errors import ModelError


def _axes_or_all(value: Value, axes: Axes) -> list[str | None]:
    return [dimension.axis for dimension in value.dimensions] if axes is None else value._axes(axes)


def _on_grid(axis: str | None) -> str:
    if axis is None:
        raise ModelError("the points of a set have no neighbours")
    return axis


def roll(value: Value, shift: int | Iterable[int], axis: Axes = None) -> Value:
    if axis is None and value.ndim > 1:
        raise ModelError("`np.roll` needs an `axis`, since values cannot be flattened")
    axes = _axes_or_all(value, axis)
    shifts = list(shift) if isinstance(shift, Iterable) else [shift] * len(axes)
    if len(shifts) != len(axes):
        raise ModelError(f"`np.roll` has {len(shifts)} shifts for {len(axes)} axes")
    for name, distance in zip(axes, shifts, strict=True):
        if name is None or name not in value._trace.grid.periodic:
            raise ModelError(
                f"`np.roll` wraps round, but {name or 'a set of points'} is not periodic; give the grid `periodic=True`, "
                "or else write `.at` with `.edges`"
            )
        value = value.along(name, -whole(distance, "the shift of `np.roll`"))
    return value


def gradient(value: Value, *spacings: Operand, axis: Axes = None, edge_order: int = 1) -> Value | tuple[Value, ...]:
    """One-sided at the ends, as NumPy's is, even if the axis is periodic."""
    axes, value = list(map(_on_grid, _axes_or_all(value, axis))), value._widened(REAL)
    if edge_order != 1 or len(spacings) not in (0, 1, len(axes)) or any(map(np.ndim, spacings)):
        raise ModelError("`np.gradient` takes one number as the spacing of all axes or of each, and no `edge_order`")
    parts, dimensions = [], {dimension.axis: dimension for dimension in value.dimensions}
    for name, spacing in zip(axes, itertools.cycle(spacings or [1.0])):
        if name not in dimensions or dimensions[name].length < 2:
            raise ModelError(f"`np.gradient` needs a value with two points or more along {name}")
        index = value._like(value._trace.builder.index(axis_number(name))).on(_place_of(dimensions[name]))
        low, high, is_first, is_last = (
            value.along(name, -1),
            value.along(name, 1),
            index == 0,
            index == dimensions[name].length - 1,
        )
        inner = where(is_last, (value - low) / spacing, (high - low) / (2.0 * spacing))
        parts.append(where(is_first, (high - value) / spacing, inner))
    return parts[0] if len(parts) == 1 else tuple(parts)


def cumsum(value: Value, axis: str | int | None = None) -> Value:
    axes, trace = list(map(_on_grid, _axes_or_all(value, axis))), value._trace
    if len(axes) != 1:
        raise ModelError("`np.cumsum` needs one `axis`, since values cannot be flattened")
    terms = value._widened(INT)
    total: Value = sweep(trace, full_like(terms, -0.0), lambda total: total.along(axes[0], -1) + terms, axes, "")
    return total


def isin(value: Value, numbers: Iterable[float], *, invert: bool = False) -> Value:
    found = functools.reduce(operator.or_, (value == it for it in np.ravel([*numbers])), full_like(value, 0, bool))
    return ~found if invert else found


def _place_of(dimension: Dimension) -> Place:
    return (Place.nodes_along if dimension.is_on_nodes else Place.cells_along)(str(dimension.axis))


def full_like(value: Value, fill_value: Operand, dtype: DTypeLike | None = None) -> Value:
    filled, wanted = value._like(value._trace.node(fill_value)), value.dtype if dtype is None else dtype
    filled = filled._widened(REAL) if dtype is None and width_of(value) == REAL else filled.astype(wanted)
    for dimension in value.dimensions:
        if dimension.axis is None:
            return where(value.astype(bool), filled, filled)
        filled = filled.on(_place_of(dimension))
    return filled


def select(condlist: Sequence[Operand], choicelist: Sequence[Operand], default: Operand = 0) -> Operand:
    if len(condlist) != len(choicelist):
        raise ModelError(f"`np.select` has {len(choicelist)} choices for {len(condlist)} conditions")
    for condition, choice in zip(reversed(condlist), reversed(choicelist), strict=True):
        default = where(condition, choice, default)
    return default


def clip(value: Operand, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Operand:
    low, high = min if a_min is None else a_min, max if a_max is None else a_max
    above = value if low is None else np.maximum(value, low)
    return above if high is None else np.minimum(above, high)


def round_to(value: Value, decimals: int = 0) -> Value:
    if width_of(value) < REAL and decimals >= 0:
        return value
    scale, rint = 10.0 ** abs(decimals), UFUNCS[np.rint]
    rounded: Value = rint(value * scale) / scale if decimals > 0 else rint(value / scale) * scale
    return rounded if width_of(value) >= REAL else rounded.astype(int)


FUNCTIONS.update(
    {
        np.where: where,
        np.select: select,
        np.clip: clip,
        np.round: round_to,
        np.around: round_to,
        np.roll: roll,
        np.gradient: gradient,
        np.cumsum: cumsum,
        np.isin: isin,
        np.sum: Value.sum,
        np.prod: Value.prod,
        np.min: Value.min,
        np.amin: Value.min,
        np.max: Value.max,
        np.amax: Value.max,
        np.mean: Value.mean,
        np.var: Value.var,
        np.std: Value.std,
        np.all: Value.all,
        np.any: Value.any,
        np.count_nonzero: lambda value, axis=None: value.astype(bool).sum(axis),
        np.copy: Value.copy,
        np.shape: lambda value: value.shape,
        np.ndim: lambda value: value.ndim,
        np.full_like: full_like,
        np.zeros_like: lambda value, dtype=None: full_like(value, 0, dtype),
        np.empty_like: lambda value, dtype=None: full_like(value, 0, dtype),
        np.ones_like: lambda value, dtype=None: full_like(value, 1, dtype),
    }
)

"""The functions of NumPy's that work on values, besides its ufuncs."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ._grid import Place, whole
from ._trace import REAL, width_of
from ._value import FUNCTIONS, UFUNCS, Operand, Value, where
from .errors import ModelError


def roll(value: Value, shift: int | Iterable[int], axis: str | int | Iterable[str | int] | None = None) -> Value:
    if axis is None and value.ndim > 1:
        raise ModelError("`np.roll` needs an `axis`, since values cannot be flattened")
    axes = value._axes(0 if axis is None else axis)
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


def full_like(value: Value, fill_value: Operand, dtype: DTypeLike | None = None) -> Value:
    filled = value._like(value._trace.node(fill_value)).astype(value.dtype if dtype is None else dtype)
    for dimension in value.dimensions:
        if dimension.axis is None:
            return where(value.astype(bool), filled, filled)
        filled = filled.on((Place.nodes_along if dimension.is_on_nodes else Place.cells_along)(dimension.axis))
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
        np.ones_like: lambda value, dtype=None: full_like(value, 1, dtype),
    }
)

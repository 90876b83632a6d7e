"""States that start from arrays, or from functions that give arrays."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ._arrays import converted, on_host, require_shape
from ._value import Value
from .errors import ModelError, UsageError

STORED = tuple(map(np.dtype, (bool, np.uint8, np.uint16, np.int32, np.int64, np.float32, np.float64)))


def stored_dtype(name: str, dtype: DTypeLike) -> np.dtype[Any]:
    if np.dtype(dtype) not in STORED:
        raise ModelError(f"`{name}` cannot be stored as {np.dtype(dtype)}; choose among {', '.join(map(str, STORED))}")
    return np.dtype(dtype)


def evaluated(function: Callable[..., Any], like: Value) -> Any:
    """Calls it with the coordinates of the points. If all its parameters are named after axes, they get those axes."""
    grids = np.meshgrid(*(dimension.coordinates for dimension in like.dimensions), indexing="ij", sparse=True)
    axes = [str(dimension.axis) for dimension in like.dimensions]
    coordinates = {axis: np.broadcast_to(grid, like.shape) for axis, grid in sorted(zip(axes, grids, strict=True))}
    parameters = [] if isinstance(function, np.ufunc) else inspect.signature(function).parameters.values()
    names = [it.name for it in parameters if it.default is it.empty or it.name in axes]
    return function(*map(coordinates.get, names if names and set(names) <= set(axes) else coordinates))


def state_from_array(name: str, values: Any, like: Value, dtype: DTypeLike | None) -> tuple[Value, np.dtype[Any]]:
    """A state on the domain of the value that it is `like`, and the dtype that it is stored as."""
    builder = like._trace.builder
    try:
        array = on_host(name, values, [dimension.name for dimension in like.dimensions])
        array = np.broadcast_to(array, like.shape) if array.ndim == 0 else array
        require_shape(name, array, like.shape)
        default = np.dtype(np.float32 if builder.precision == "f32" else np.float64)
        if dtype is not None:
            stored = stored_dtype(name, dtype)
        elif array.dtype.kind == "f":
            stored = np.dtype(np.float32) if array.itemsize <= 4 else default
        else:
            stored = next((it for it in STORED[:5] if np.can_cast(array.dtype, it)), np.dtype(np.int64))
        # The default precision may yet change, so the doubles are kept.
        is_kept = stored == default and array.dtype == np.float64
        array = array if is_kept else converted(name, array, stored, may_round=True)
    except UsageError as error:
        raise ModelError(str(error)) from None
    elements = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    return like._like(
        builder.state_from_elements(name, array.dtype.name, stored != default, like._node, elements)
    ), stored

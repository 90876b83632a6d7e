"""States that start from arrays, or from functions that give arrays."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ._arrays import converted, on_host, require_shape
from ._grid import AXES
from ._value import Value
from .errors import ModelError, UsageError

STORED = tuple(map(np.dtype, (bool, np.uint8, np.uint16, np.int32, np.int64, np.float32, np.float64)))
# Those that no number of Python's has.
NARROW = tuple(map(np.dtype, (np.uint8, np.uint16, np.int32, np.float32)))


def stored_dtype(name: str, dtype: DTypeLike) -> np.dtype[Any]:
    if np.dtype(dtype) not in STORED:
        raise ModelError(f"`{name}` cannot be stored as {np.dtype(dtype)}; choose among {', '.join(map(str, STORED))}")
    return np.dtype(dtype)


def evaluated(function: Callable[..., Any], like: Value) -> Any:
    """Calls it with the coordinates of the points. A parameter that is named after an axis gets that axis."""
    grids = np.meshgrid(*(dimension.coordinates for dimension in like.dimensions), indexing="ij", sparse=True)
    axes = [str(dimension.axis) for dimension in like.dimensions]
    coordinates = {axis: np.broadcast_to(grid, like.shape) for axis, grid in sorted(zip(axes, grids, strict=True))}
    if isinstance(function, np.ufunc):
        if function.nin != len(axes):
            raise ModelError(f"`{function.__name__}` does not take {len(axes)} coordinates; wrap it in a `lambda`")
        return function(*coordinates.values())
    parameters = inspect.signature(getattr(function, "pyfunc", function)).parameters.values()
    named = [it for it in parameters if it.name.lower() in AXES and (it.default is it.empty or it.name in axes)]
    if not named:
        return function(*coordinates.values())
    for it in parameters:
        is_needed = it.default is it.empty and it.kind not in (it.VAR_POSITIONAL, it.VAR_KEYWORD)
        if is_needed and it.name.lower() not in axes:
            raise ModelError(f"the function's parameter `{it.name}` is none of the axes {', '.join(coordinates)}")
    leading = [coordinates[it.name.lower()] for it in named if it.kind is it.POSITIONAL_ONLY]
    return function(*leading, **{it.name: coordinates[it.name.lower()] for it in named[len(leading) :]})


def state_from_array(name: str, values: Any, like: Value, dtype: DTypeLike | None) -> tuple[Value, np.dtype[Any]]:
    """A state on the domain of the value that it is `like`, and the dtype that it is stored as."""
    builder = like._trace.builder
    try:
        array = on_host(name, values, [dimension.name for dimension in like.dimensions])
        array = np.broadcast_to(array, like.shape) if array.ndim == 0 else array
        if array.ndim < like.ndim:
            advice = 'name the axes that it has, as in `on=gl.Place.cells_along("y")`, or use `np.broadcast_to`'
            raise UsageError(f"`{name}` has the shape {like.shape}, but the array has {array.shape}; {advice}")
        require_shape(name, array, like.shape)
        default = like._trace.default_dtype
        if dtype is not None:
            stored = stored_dtype(name, dtype)
        elif array.dtype.kind == "f":
            stored = np.dtype(np.float32) if array.itemsize <= 4 else default
        else:
            stored = next((it for it in STORED[:5] if np.can_cast(array.dtype, it)), np.dtype(np.int64))
        # The default precision may yet change, so the doubles are kept.
        is_kept = stored == default and array.dtype == np.float64
        fitted = converted(name, array, stored, may_round=True)
        array = array if is_kept else fitted
    except UsageError as error:
        raise ModelError(str(error)) from None
    elements = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    return like._like(
        builder.state_from_elements(name, array.dtype.name, stored != default, like._node, elements)
    ), stored

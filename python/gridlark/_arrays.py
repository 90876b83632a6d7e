"""Arrays on their way in. Nothing is transposed, broadcast or rounded unless the user has asked for it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import DtypeError, UsageError

DLPACK_CPU = 1


def on_host(name: str, values: Any, axes: Sequence[str] = ()) -> NDArray[Any]:
    """Any library's array as NumPy's, with no copy if it is on the host. `axes` names the indices that it must have."""
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        raise UsageError(f"the array for `{name}` has masked values; say what they are, as with `.filled(np.nan)`")
    own = tuple(getattr(values, "dims", ()))
    if own != tuple(axes) and sorted(map(str, own)) == sorted(axes):
        raise UsageError(f"`{name}` has the dimensions {tuple(axes)}, but the array has {own}; `.transpose` it")
    is_elsewhere = hasattr(values, "__dlpack_device__") and values.__dlpack_device__()[0] != DLPACK_CPU
    array: NDArray[Any] = np.from_dlpack(values, device="cpu") if is_elsewhere else np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise DtypeError(f"`{name}` holds real numbers or bools, not {array.dtype}")
    return array


def require_shape(name: str, array: NDArray[Any], shape: tuple[int, ...]) -> None:
    if array.shape != shape:
        advice = "; arrays are indexed [z, y, x], so it may need a `.T`" if array.shape == shape[::-1] else ""
        raise UsageError(f"`{name}` has the shape {shape}, but the array has {array.shape}{advice}")


def converted(name: str, array: NDArray[Any], dtype: np.dtype[Any], may_round: bool = False) -> NDArray[Any]:
    """In that dtype, if it holds the same numbers. If it `may_round`, a float need only be the nearest."""
    if array.dtype == dtype:
        return array
    refusal = f"`{name}` holds {dtype}, and the {array.dtype} of shape {array.shape} that it is given"
    if array.dtype.kind == "f" and not (np.can_cast(array.dtype, dtype) or may_round and dtype.kind == "f"):
        raise DtypeError(f"{refusal} would be rounded; convert it with `.astype(np.{dtype.type.__name__})`")
    with np.errstate(all="ignore"):
        result = array.astype(dtype)
        if array.dtype.kind == "f":
            has_changed = np.isinf(result) != np.isinf(array)
        else:
            has_changed = (result.astype(array.dtype) != array) | ((result < 0) != (array < 0))
    if has_changed.any() and not (may_round and dtype.kind == "f" and array.dtype.kind != "f"):
        raise DtypeError(f"{refusal} has {array[has_changed].flat[0]}, which does not fit")
    return result


def reals(name: str, values: Any) -> NDArray[np.float64]:
    """As doubles that follow each other in memory."""
    return np.asarray(converted(name, on_host(name, values), np.dtype(float), may_round=True), order="C")


def row_bytes(array: NDArray[Any], shape: tuple[int, ...]) -> NDArray[np.uint8]:
    """The bytes of each row, with two indices before them. `array` has that `shape`, or is one number for all of it."""
    if array.ndim == 0:
        array = np.full(shape[-1:] or 1, array)
    elif array.strides[-1] != array.itemsize:
        array = np.ascontiguousarray(array)
    rows = array.view(np.uint8)
    return np.broadcast_to(rows, (1, 1, 1, *shape[:-1], rows.shape[-1])[-3:])

"""A state's own memory, for other libraries to use without a copy."""

from __future__ import annotations

from typing import Any

import numpy as np

from _gridlark import core

from ._arrays import DLPACK_CPU
from .errors import UsageError


class View:
    """The memory of a state, from `Simulation.view`. Give it to `np.from_dlpack`, `torch.from_dlpack` or `cupy.from_dlpack`.

    Those may read and write it on any stream. The simulation waits for the whole device before it uses the memory again,
    and cannot step or be freed while this or any array that was made from it lives.

    Its rows are padded, and JAX takes only arrays that are not. So JAX gets `flat`, which `crop` turns into the field.
    """

    def __init__(self, view: core.View, dtype: np.dtype[Any]) -> None:
        self._core, self.dtype = view, dtype
        self.shape, self._steps = tuple(view.shape), tuple(view.strides)

    @property
    def flat(self) -> View:
        """All the memory from the first point to the last, as one row. What lies between the points must not be written."""
        return View(self._core.flat(), self.dtype)

    @property
    def crop(self) -> Crop:
        """A function that picks the field out of an array of `flat`. Inside `jax.jit`, that makes no copy."""
        return Crop(self.shape, self._steps)

    def to_jax(self) -> Any:
        """A copy for JAX, made on the device. Unlike a view, it does not keep the simulation from stepping."""
        import jax

        return jax.numpy.copy(self.crop(jax.numpy.from_dlpack(self.flat))).block_until_ready()

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        return self._core.dlpack(max_version, dl_device, copy)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._core.dlpack_device()

    @property
    def __array_interface__(self) -> dict[str, Any]:
        if not self._is_on_host():
            raise UsageError("this view is on a GPU, where NumPy cannot reach it; `simulation[name]` gives a copy")
        return self._interface()

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if self._is_on_host():
            raise AttributeError("this view is not on a GPU")
        return self._interface()

    def __repr__(self) -> str:
        return f"<View of {self.dtype}, shape {self.shape}, on {'the host' if self._is_on_host() else 'a GPU'}>"

    def _is_on_host(self) -> bool:
        return self.__dlpack_device__()[0] == DLPACK_CPU

    def _interface(self) -> dict[str, Any]:
        strides = tuple(step * self.dtype.itemsize for step in self._steps)
        address = (self._core.address, False)
        return {"version": 3, "shape": self.shape, "typestr": self.dtype.str, "data": address, "strides": strides}


class Crop:
    """It holds no view, so a compiled function may keep it."""

    def __init__(self, shape: tuple[int, ...], steps: tuple[int, ...]) -> None:
        self._shape, self._steps = shape, steps

    def __call__(self, flat: Any) -> Any:
        xp, array = flat.__array_namespace__(), flat
        for length, step in zip(self._shape, self._steps, strict=True):
            lacking = max(length * step - array.shape[-1], 0)
            array = xp.pad(array[..., : length * step], [(0, 0)] * (array.ndim - 1) + [(0, lacking)])
            array = array.reshape(*array.shape[:-1], length, step)
        return array[..., 0]

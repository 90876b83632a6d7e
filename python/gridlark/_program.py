"""A model, compiled for its devices."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from _gridlark import core

from ._devices import Ranks
from ._simulation import Settings, Simulation, number_for, pairs_of, unknown


class Program:
    """A model that is ready to run, from `Model.compile`. It starts any number of independent simulations."""

    __slots__ = ("__weakref__", "_core", "_name", "_parameters", "_ranks")

    def __init__(self, program: core.Program, name: str, parameters: Mapping[str, np.dtype[Any]], ranks: Ranks) -> None:
        self._core, self._name, self._parameters, self._ranks = program, name, parameters, ranks

    @property
    def device(self) -> str:
        """What it runs on, in words."""
        return self._core.device

    @property
    def memory_bytes(self) -> int:
        """The device memory that each simulation takes on this rank."""
        return self._core.memory_bytes

    def start(self, /, **parameters: float) -> Simulation:
        """Allocates a simulation and gives it its initial state, which may depend on these values of parameters."""
        for name in parameters.keys() - self._parameters.keys():
            raise unknown("parameter", name, self._parameters)
        numbers = [(name, number_for(name, value, self._parameters[name])) for name, value in parameters.items()]
        self._ranks._meet("starts a simulation")
        return Simulation(self._core.start(numbers), self._name)

    def restore(
        self, path: str | os.PathLike[str], *, settings: Settings | None = None, allow_changed_equations: bool = False
    ) -> Simulation:
        """A simulation that goes on from a checkpoint, which Python or Rust has saved on any devices.

        It is refused unless it has the same name, `settings`, grid and states, and the same equations for those.
        """
        pairs = pairs_of(settings)
        self._ranks._meet("restores a checkpoint")
        return Simulation(self._core.restore(path, self._name, pairs, allow_changed_equations), self._name)

    def __repr__(self) -> str:
        return f"<Program {self._name!r} on {self.device}, {self.memory_bytes / 2**20:.1f} MiB for each simulation>"

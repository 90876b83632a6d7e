"""One run of a program: its state and its clock."""

from __future__ import annotations

import enum
import operator
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from _gridlark import core

from ._arrays import converted, on_host, require_shape, row_bytes
from ._devices import Ranks
from ._progress import Progress
from ._quantities import Dimension, Quantity
from ._summaries import Report, Summarised
from ._view import View
from .errors import DtypeError, UnknownNameError, UsageError

if TYPE_CHECKING:
    import xarray

Settings: TypeAlias = Mapping[str, str | float]
Key: TypeAlias = str | tuple[Any, ...]

ENDLESS = 2**64 - 1


class Stop(enum.Enum):
    """Why `Simulation.run` or `Simulation.run_until` has returned."""

    STEPS = "steps"
    """It ran all the steps that it was asked for."""
    CONDITION = "condition"
    """The last step met a condition of `Model.stop_when`."""
    TIME = "time"
    """It reached the time, and met no condition."""


STOPS = {stop.value: stop for stop in Stop}


def unknown(kind: str, name: object, known: Iterable[str]) -> UnknownNameError:
    names = ", ".join(f"`{it}`" for it in known) or "none"
    advice = "" if isinstance(name, str) else "; give its name as text"
    return UnknownNameError(f"the model has no {kind} named `{name}`; it has {names}{advice}")


def count_of(count: int, what: str = "steps") -> int:
    if not hasattr(count, "__index__") or not 0 <= operator.index(count) <= ENDLESS:
        raise UsageError(f"`{what}` must be an integer of 0 or more, not {count!r}")
    return count


def pairs_of(settings: Settings | None) -> list[tuple[str, str | float]]:
    """An integer is given as its digits, since it may have too many for the core."""
    return [(key, str(it) if type(it) is int and abs(it) >= 2**63 else it) for key, it in (settings or {}).items()]


def number_for(name: str, value: ArrayLike, dtype: np.dtype[Any]) -> float:
    """One number, as a scalar of that dtype takes it."""
    if type(value) is float and dtype.kind == "f" and dtype.itemsize == 8:
        return value
    array = on_host(name, value)
    require_shape(name, array, ())
    if array.dtype.kind == "f" != dtype.kind:
        raise DtypeError(f"`{name}` holds {dtype}, not {array}; to hold floats, it must start from one, such as `1.0`")
    number: float = converted(name, array, dtype, may_round=True).item()
    return number


def _by_name(described: list[core._Quantity], role: str | None = None) -> dict[str, Quantity]:
    return {
        name: Quantity(name, role or own, np.dtype(dtype), tuple(Dimension(*it) for it in dimensions), unit)
        for name, own, dtype, dimensions, unit in described
    }


class Simulation(Summarised):
    """A model's state, on one device or spread over several, from `Program.start`.

    `simulation[name]` reads or writes a state or a parameter, and reads an output. A scalar is a number, and a field is
    a new array in the state's own dtype, indexed `[z, y, x]`. Indices after the name pick a box, as in
    `simulation["u", 10:20, -1]`.

    Indices are those of the whole grid. Under MPI all ranks must make the same calls, but each may give another box.
    """

    __slots__ = ("__weakref__", "_core", "_name", "_prints", "_quantities", "_ranks", "_records")

    def __init__(self, simulation: core.Simulation, name: str) -> None:
        self._core, self._name, self._ranks = simulation, name, Ranks(simulation.ranks)
        self._quantities, self._records = _by_name(simulation.quantities()), _by_name(simulation.records(), "record")
        self._prints = self._ranks.is_first

    def run(self, steps: int, *, progress: bool | None = None) -> Stop:
        """Takes up to `steps` steps, without the GIL, and returns when the device has finished them.

        After Ctrl-C, which stops it between two steps, or after `stop_when`, it can go on. A call that takes over a second shows a bar in a
        terminal or a notebook, unless `progress` says otherwise.
        """
        return self._run(count_of(steps), None, Progress(self._prints and progress, steps))

    def run_until(self, time: float, steps: int | None = None, *, progress: bool | None = None) -> Stop:
        """Like `run`, but ends with the first step that brings the time to `time` or beyond. No step is shortened."""
        limit = ENDLESS if steps is None else count_of(steps)
        return self._run(limit, time, Progress(self._prints and progress, steps, time))

    @property
    def step(self) -> int:
        """The number of steps completed."""
        return self._core.clock()[0]

    @property
    def time(self) -> float:
        """The time reached."""
        return self._core.clock()[1]

    @property
    def device(self) -> str:
        """What it runs on, in words."""
        return self._core.device

    @property
    def ranks(self) -> Ranks:
        """The processes that share it."""
        return self._ranks

    @property
    def quantities(self) -> dict[str, Quantity]:
        """Every state, output and parameter, by its name."""
        return dict(self._quantities)

    def __getitem__(self, key: Key) -> Any:
        quantity, ends, picks = self._select(key)
        if ends or quantity.role == "output":
            self._ranks._meet(f"reads `{quantity.name}`")
        if not ends:
            return self._core.get(quantity.name, quantity.dtype.kind)
        array = np.empty([end - start for start, end in ends], quantity.dtype)
        self._core.read(quantity.name, ends, array.reshape(-1).view(np.uint8))
        if all(pick == slice(None, None, 1) for pick in picks):
            return array
        picked = array[picks]
        return picked.copy() if picked.ndim else picked.item()

    def __setitem__(self, key: Key, values: ArrayLike) -> None:
        """Takes an array of the box's own shape, with any strides, or one number for all its points."""
        quantity, ends, picks = self._select(key)
        name, dtype = quantity.name, quantity.dtype
        if quantity.role == "output":
            raise UsageError(f"`{name}` is an output; only states and parameters can be written")
        if not ends:
            number = number_for(name, values, dtype)
            self._ranks._meet(f"writes `{name}`")
            return self._core.set(name, number)
        if any(pick not in (0, slice(None, None, 1)) for pick in picks):
            raise UsageError(f"a box of `{name}` that is written can have no step")
        box = tuple(end - start for start, end in ends)
        kept = [place for place, pick in enumerate(picks) if pick != 0]
        array = on_host(name, values, [quantity.dimensions[place].name for place in kept])
        if array.ndim:
            require_shape(name, array, tuple(box[place] for place in kept))
            array = array.reshape(box)
        # Python's own numbers have no dtype to keep.
        array = converted(name, array, dtype, may_round=array.ndim == 0 or isinstance(values, list | tuple))
        self._ranks._meet(f"writes `{name}`")
        self._core.write(name, ends, row_bytes(array, box))

    def __contains__(self, name: object) -> bool:
        return name in self._quantities

    def __iter__(self) -> Iterator[str]:
        return iter(self._quantities)

    def part(self, name: str) -> tuple[slice, ...]:
        """The box of a value that this rank holds, and so reads and writes with no traffic: `simulation[name, part]`."""
        return tuple(slice(*ends) for ends in self._core.part(self._quantity(name).name))

    def view(self, state: str) -> View:
        """The memory of a state, or under MPI of this rank's `part`, for NumPy, PyTorch, CuPy or JAX to use in place.

        The simulation cannot step until the view is gone, with every array that was made from it.
        """
        self._ranks._meet("takes a view")
        return View(self._core.view(self._quantity(state).name), self._quantities[state].dtype)

    def take_record(self, name: str) -> NDArray[Any]:
        """What a record has gathered since it was last taken. The first index is the step, and any second the point."""
        if name not in self._records:
            raise unknown("record", name, self._records)
        record = self._records[name]
        return (
            self._core.take_record(name, record.dtype.kind).astype(record.dtype, copy=False).reshape(-1, *record.shape)
        )

    def to_xarray(self, names: Iterable[str] | None = None) -> xarray.Dataset:
        """The named quantities, or else all, with their coordinates and units. It needs the package xarray."""
        import xarray

        def units(unit: str | None) -> dict[str, str]:
            return {"units": unit} if unit else {}

        chosen = self._quantities if names is None else [names] if isinstance(names, str) else names
        variables, coordinates = {}, {}
        for it in map(self._quantity, dict.fromkeys(["step", "time", *chosen])):
            along = {own.name: (own.name, own.coordinates, units(own.unit)) for own in it.dimensions if own.axis}
            coordinates.update(along)
            variables[it.name] = ([own.name for own in it.dimensions], self[it.name], units(it.unit))
        for name in variables.keys() & coordinates.keys():
            raise UsageError(f"`{name}` is the name of a coordinate in xarray; leave it out of `names`")
        return xarray.Dataset(variables, coordinates, {"title": self._name}).set_coords(["step", "time"])

    def save(self, path: str | os.PathLike[str], *, settings: Settings | None = None) -> None:
        """Writes a checkpoint, for `Program.restore` or a Rust program. Any file at `path` stays whole until this one is.

        `settings` are what else defines the problem. Restoring is refused unless it is given the same.
        """
        self._ranks._meet("saves a checkpoint")
        self._core.save(path, self._name, pairs_of(settings))

    def digest(self) -> int:
        """A hash of every state. Equal runs have equal digests, on any devices and in either language."""
        self._ranks._meet("takes the digest")
        return self._core.digest()

    def check_finite(self) -> None:
        """Makes the check for NaN and infinity now, if it has been put off."""
        self._ranks._meet("checks for NaN")
        self._core.check_finite()

    def allow_non_finite(self, state: str) -> None:
        """Says that a state may turn NaN or infinite in this simulation."""
        self._core.allow_non_finite(state)

    def awake_share(self) -> float:
        """The share of the cells that the last steps have left awake. It is 1 if tiles do not sleep."""
        self._ranks._meet("asks what is awake")
        return self._core.awake_share()

    def rebalance(self) -> bool:
        """Moves the cuts between blocks, if that shares out the cells that are awake much better. Returns whether it did."""
        self._ranks._meet("rebalances")
        return self._core.rebalance()

    def start_profile(self) -> None:
        """Times each kernel from now on. Kernels then wait for each other, so a run is slower."""
        self._core.start_profile()

    def profile(self) -> Report:
        """The time and the bandwidth of each kernel since `start_profile`."""
        self._ranks._meet("reads the profile")
        return Report(self._core.profile())

    def _run(self, steps: int, time: float | None, progress: Progress) -> Stop:
        try:
            self._ranks._meet("takes steps")
            return STOPS[self._core.run(steps, time, progress)]
        finally:
            progress.close()

    def _quantity(self, name: object) -> Quantity:
        if not isinstance(name, str) or name not in self._quantities:
            if isinstance(name, str) and name in self._records:
                raise UnknownNameError(f"`{name}` is a record, which `take_record` gives")
            raise unknown("state, output or parameter", name, self._quantities)
        return self._quantities[name]

    def _select(self, key: Key) -> tuple[Quantity, list[tuple[int, int]], tuple[int | slice, ...]]:
        """The least box that holds the indices of `key`, and what they pick from it."""
        name, *indices = key if isinstance(key, tuple) and key else (key,)
        quantity = self._quantity(name)
        if len(indices) == 1 and isinstance(indices[0], tuple):
            indices = list(indices[0])
        shape, ends = quantity.shape, []
        picks: list[int | slice] = []
        missing = [slice(None)] * (len(shape) - sum(index is not ... for index in indices))
        gap = next((place for place, index in enumerate(indices) if index is ...), len(indices))
        indices[gap : gap + 1] = missing
        are_plain = all(isinstance(it, slice | int | np.integer) and not isinstance(it, bool) for it in indices)
        if len(indices) > len(shape) or not are_plain or any(getattr(it, "step", 1) == 0 for it in indices):
            raise UsageError(
                f"`{name}` has the shape {shape}, and takes an integer or a slice for each index at most; "
                "for a mask, read the array, change it and write it back"
            )
        for index, length in zip(indices, shape, strict=True):
            if not isinstance(index, slice) and not -length <= index < length:
                raise UsageError(f"`{name}` has the shape {shape}, so it has no index {index}")
            span = range(length)[index] if isinstance(index, slice) else range(length)[index:][:1]
            ends.append((min(span[0], span[-1]), max(span[0], span[-1]) + 1) if span else (0, 0))
            picks.append(slice(None, None, span.step) if isinstance(index, slice) else 0)
        return quantity, ends, tuple(picks)

    def _summary(self) -> tuple[str, list[Quantity]]:
        step, time = self._core.clock()
        shown = [
            it
            for it in (*self._quantities.values(), *self._records.values())
            if it.role == "record" or it.name not in ("step", "time")
        ]
        return f"Simulation of {self._name!r} after step {step}, at time {time:g}, on {self.device}", shown

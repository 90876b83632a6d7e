"""Where a model runs: the devices of this machine, and the processes of a job."""

from __future__ import annotations

import atexit
import os
import sys
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from _gridlark import core

from ._summaries import Report
from .errors import UsageError


class Placement(TypedDict, total=False):
    """The keywords that go with a `device`, to say how to run. They change speed, and never results."""

    threads: int
    """Those of the `cpu` device, in place of one for each core."""
    shares: Sequence[float] | str
    """Each device's share of the grid, or `"measure"`."""
    blocks: Mapping[str, int]
    """The number of blocks along each axis, as in `{"x": 2, "y": 4}`."""
    choices: str | Mapping[str, object]
    """Choices that the planner must make, as in `{"steps_per_pass": 2}`."""
    untuned: bool
    """Whether to ignore what `Model.tune` has remembered."""
    comm: Any
    """An mpi4py communicator, in place of all the processes that `mpirun` has started."""


class Ranks:
    """The processes that share a simulation. All must make the same calls of it, in the same order."""

    def __init__(self, ranks: core.Ranks) -> None:
        self._core, self._is_shared = ranks, ranks.count > 1

    @staticmethod
    def world() -> Ranks:
        """All the processes that `mpirun` or `srun` has started, or else this one alone."""
        return Ranks(_ranks_of(None))

    @property
    def rank(self) -> int:
        """This process's number, from 0."""
        return self._core.rank

    @property
    def count(self) -> int:
        """The number of processes."""
        return self._core.count

    @property
    def is_first(self) -> bool:
        """Whether this is rank 0, the one that should print."""
        return self.rank == 0

    def all(self, holds: bool) -> bool:
        """Whether `holds` is true on every rank."""
        self._meet("asks whether all agree")
        return self._core.all(bool(holds))

    def _meet(self, call: str) -> None:
        """Must come before each collective call, which would otherwise wait for ever for a rank that does not make it."""
        if self._is_shared and not self._core.meet(call):
            raise UsageError(
                f"rank {self.rank} {call}, but another does something else or has ended; all ranks must make the same "
                "calls, so move this one out of any `if ranks.is_first`"
            )

    def __repr__(self) -> str:
        return f"<Ranks: rank {self.rank} of {self.count}>"


def devices() -> Report:
    """This machine's devices, in the order that `"auto"` tries them, and what each unusable one needs."""
    return Report(core.devices())


def flags(**keywords: object) -> list[str]:
    """Keywords as the flags of their names. `None` and `False` leave one out."""
    words = []
    for keyword, value in keywords.items():
        flag = "--" + keyword.replace("_", "-")
        if isinstance(value, os.PathLike):
            value = os.fsdecode(value)
        elif hasattr(value, "__iter__") and not isinstance(value, str):
            value = ",".join(map(str, value))
        if value is not None and value is not False:
            words.append(flag if value is True else f"{flag}={value}")
    return words


def job(placement: Placement, rank: int, call: str) -> tuple[list[str], core.Ranks]:
    """The flags and the ranks, for a grid of `rank` axes. `call` says what those are about to do."""
    for keyword in placement.keys() - Placement.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {keyword!r}")
    keywords: dict[str, Any] = dict(placement)
    comm, blocks, choices = (keywords.pop(keyword, None) for keyword in ("comm", "blocks", "choices"))
    if blocks is not None:
        if not isinstance(blocks, Mapping) or not set(blocks) <= set("xyz"[:rank]):
            raise UsageError(f'`blocks` has a count for axes of the grid, as in {{"x": 2}}, not {blocks!r}')
        blocks = "x".join(str(blocks.get(axis, 1)) for axis in "xyz"[:rank])
    if isinstance(choices, Mapping):
        choices = [f"{name}={'on' if it is True else 'off' if it is False else it}" for name, it in choices.items()]
    ranks = _ranks_of(comm)
    Ranks(ranks)._meet(call)
    return flags(**keywords, blocks=blocks, choose=choices or None), ranks


_WORLD: list[core.Ranks] = []


@atexit.register
def _leave() -> None:
    """Tells the ranks that wait for this one that it will not come. After an exception, the whole job is ended anyway."""
    if not hasattr(sys, "last_value"):
        for world in _WORLD:
            world.meet("ends")


def _ranks_of(comm: Any) -> core.Ranks:
    if comm is None:
        world = core.Ranks.world()
        _WORLD[:] = [world]
        return world
    mpi = sys.modules.get("mpi4py.MPI")
    if mpi is None or not isinstance(comm, mpi.Intracomm):
        raise UsageError(f"`comm` must be an intra-communicator of mpi4py, not {comm!r}")
    return core.Ranks.of_communicator(comm.py2f())

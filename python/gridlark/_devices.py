"""Where a model runs: the devices of this machine, and the processes of a job."""

from __future__ import annotations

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
        self._core = ranks

    @staticmethod
    def world() -> Ranks:
        """All the processes that `mpirun` or `srun` has started, or else this one alone."""
        return Ranks(core.Ranks.world())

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
        return self._core.all(bool(holds))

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


def job(placement: Placement, rank: int) -> tuple[list[str], core.Ranks]:
    """The flags and the ranks, for a grid of `rank` axes."""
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
    return flags(**keywords, blocks=blocks, choose=choices or None), _ranks_of(comm)


def _ranks_of(comm: Any) -> core.Ranks:
    if comm is None:
        return core.Ranks.world()
    mpi = sys.modules.get("mpi4py.MPI")
    if mpi is None or not isinstance(comm, mpi.Intracomm):
        raise UsageError(f"`comm` must be an intra-communicator of mpi4py, not {comm!r}")
    return core.Ranks.of_communicator(comm.py2f())

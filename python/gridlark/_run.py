"""Runs that leave files: pictures, NetCDF and the like, checkpoints, and a record of how they were made."""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Iterable, Mapping, Sequence
from types import TracebackType
from typing import TYPE_CHECKING, NoReturn

from _gridlark import core

from ._devices import Placement, flags, job
from ._model import Model
from ._progress import Progress
from ._simulation import ENDLESS, STOPS, Settings, Simulation, Stop, count_of, pairs_of
from ._summaries import Report
from .errors import UsageError

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

Path = str | os.PathLike[str]
Range = tuple[float, float]


def _case(
    model: Model,
    steps: int | None,
    names: Sequence[str],
    settings: Settings | None,
    every: int | None,
    every_time: float | None,
) -> core.Case:
    if every is not None and every_time is not None:
        raise UsageError("give `every` in steps or `every_time` in the model's time, but not both")
    if isinstance(every, float | str):
        raise UsageError(f"`every` counts steps, and cannot be {every!r}; `every_time` is in the model's time")
    steps, every = None if steps is None else count_of(steps), None if every is None else count_of(every, "every")
    return core.Case(model.name, steps, names, pairs_of(settings), every, every_time)


def _names(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


class Run:
    """A simulation that saves its fields and checkpoints in the folder `out`, as the `gridlark` command does.

    Each keyword means what the command's flag of that name does. The results of an earlier run are moved aside, and
    never lost, unless `overwrite` is true.

    - `steps` is the step to stop at.
    - `save` names the fields to save, and the scalars for the table of diagnostics.
    - They are saved `every` so many steps, or `every_time` so much of the model's time, and always at the end.
    - `format` lists any of `"netcdf"`, `"vtk"`, `"npy"`, `"png"` and `"gif"`.
    - `range` fixes the scale of all pictures, or of each by its name, and `colours` names their colour map.
    - `resume` goes on from the newest checkpoint in `out` if it is true, or else from the file that it names.
    - `settings` are what else defines the problem, and must match those of the checkpoint. They set no parameter.

    Use it in a `with` block, which finishes the files, or after Ctrl-C saves a checkpoint.
    """

    def __init__(
        self,
        model: Model,
        device: str | Iterable[str] = "auto",
        *,
        steps: int | None = None,
        out: Path = "gridlark-out",
        overwrite: bool = False,
        save: str | Iterable[str] = (),
        every: int | None = None,
        every_time: float | None = None,
        format: str | Iterable[str] | None = None,
        range: Range | Mapping[str, Range] | None = None,
        colours: str | None = None,
        checkpoint_every: int | None = None,
        resume: bool | Path = False,
        allow_changed_equations: bool = False,
        settings: Settings | None = None,
        balance_every: int | None = None,
        profile: bool = False,
        **placement: Unpack[Placement],
    ) -> None:
        names, (words, ranks) = _names(save), job(placement, len(model.grid.axes), "starts a run")
        case = _case(model, steps, names, settings, every, every_time)
        scales = {f"{name}=": ends for name, ends in range.items()} if isinstance(range, Mapping) else {"": range}
        is_file = isinstance(resume, str | os.PathLike)
        words += flags(
            device=device,
            steps=steps,
            out=os.path.abspath(out),
            overwrite=overwrite,
            save=names or None,
            every=every if every_time is None else f"{every_time}t",
            format=format,
            range=[name + ":".join(map(str, ends)) for name, ends in scales.items() if ends is not None] or None,
            colours=colours,
            checkpoint_every=checkpoint_every,
            resume=not is_file and bool(resume),
            resume_from=resume if is_file else None,
            allow_changed_equations=allow_changed_equations,
            balance_every=balance_every,
            profile=profile,
        )
        self._core = core.Run(model._builder, case, words, ranks)
        self._simulation, self._out = Simulation(self._core.simulation, model.name), out
        self._stop = Stop.STEPS
        self._report: Report | None = None

    @property
    def simulation(self) -> Simulation:
        """The state, to read and write at any time. A step whose fields have been saved is not saved again."""
        return self._simulation

    @property
    def is_resumed(self) -> bool:
        """Whether the state came from a checkpoint. A program that writes its own initial values must then leave it alone."""
        return self._core.is_resumed

    def advance(self, to: int | None = None, *, progress: bool | None = None) -> Stop:
        """Runs until `to` steps are complete, or else the run's `steps`, or until the model stops itself."""
        last = self._core.last_step if to is None else count_of(to)
        steps = None if last == ENDLESS else max(last - self._simulation.step, 0)
        bar = Progress(self._simulation.ranks.is_first and progress, steps)
        try:
            self._simulation.ranks._meet("advances a run")
            self._stop = STOPS[self._core.advance_to(last, bar)]
        finally:
            bar.close()
        return self._stop

    def save_checkpoint(self) -> None:
        """Completes the files so far, and saves a checkpoint that `resume` will find."""
        self._simulation.ranks._meet("saves a checkpoint of a run")
        self._core.save_checkpoint()

    def finish(self) -> Report:
        """Saves the final state, completes the files and lets go of the folder. Later calls give the same report."""
        if self._report is None:
            self._simulation.ranks._meet("finishes a run")
            self._report = Report(self._core.finish(self._stop is Stop.CONDITION))
        return self._report

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if kind is None:
            self.finish()
            return
        try:
            # Other ranks may not have been interrupted.
            if isinstance(error, KeyboardInterrupt) and self._report is None and self._simulation.ranks.count == 1:
                self.save_checkpoint()
        finally:
            self._core.close()

    def __repr__(self) -> str:
        return f"<Run after step {self._simulation.step}, saving in {os.fspath(self._out)!r}>"


def main(
    model: Model,
    *,
    steps: int | None = None,
    show: str | Iterable[str] = (),
    every: int | None = None,
    every_time: float | None = None,
    settings: Settings | None = None,
    args: Sequence[str] | None = None,
) -> NoReturn:
    """Makes the script a program with all the flags of the `gridlark` command, and exits with its status.

    It runs `steps` steps, prints the scalars in `show` and saves its fields, unless flags say otherwise. It also has the
    subcommands `explain`, `tune` and `precompile`. A signal saves a checkpoint.

    A script with flags of its own passes the rest as `args`, as `ArgumentParser.parse_known_args` gives them.
    """
    case = _case(model, steps, _names(show), settings, every, every_time)
    sys.stdout.flush()
    handler = signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        sys.exit(core.main(model._builder, case, [sys.argv[0], *(sys.argv[1:] if args is None else args)]))
    finally:
        signal.signal(signal.SIGINT, handler or signal.SIG_DFL)

"""Everything that can go wrong. Each exception is an `Error`, and many are also the built-in one that fits."""

import contextlib
import linecache
import os
import re
import sys
import warnings
from collections.abc import Sequence
from types import FrameType
from typing import Any

import numpy as np

Place = tuple[str, int]

# NumPy's functions call this package's, and so does `contextlib`.
_INNER_FILES = (os.path.dirname(__file__) + os.sep, os.path.dirname(np.__file__) + os.sep, contextlib.__file__)

# The advice of the core, where Python spells it otherwise.
_SPELLINGS = {
    "`.edges(Edge::clamp())`": "`.edges(gl.Edge.clamp())`",
    "`Edge::mirror()`": "`gl.Edge.mirror()`",
    "a value returned by `Model::state`": "a value returned by `model.state`",
    " can be updated": " can be updated; keep a name for it that `=` and `+=` leave alone",
    "give this one its own `--out`": "`finish` that one, or give this one its own `out`",
    "their model, so perhaps in their input": "their model, so perhaps in an array; give random ones a seed",
    "`index.max(0).min(last)`": "`np.clip(index, 0, last)`",
    "the missing axes with `.on(place)`": "the missing axes, as in `model.state(name, initial, on=gl.Place.CELLS)`",
    "its axes with `.on(place)`": "its axes, as with `on=gl.Place.CELLS`",
    "`--negate-source`": "a minus sign",
    "`--choose`": "`choices`",
    "a `Real`": "a float",
    "an `Int`": "an integer",
    "a `Bool`": "a bool",
}


class Error(Exception):
    """A call of Gridlark's has failed."""

    def __reduce__(self) -> tuple[Any, ...]:
        # The constructors take other arguments than the message, and a pool of processes sends errors back.
        return type(self).__new__, (type(self), *self.args), self.__dict__


class ModelError(Error, ValueError):
    """The model has no meaning as written. `filename` and `lineno` give the line that is at fault."""

    def __init__(self, message: str, place: Place | None = None) -> None:
        # What goes wrong in compiling a model, at no line of it, has its place in the library.
        self.filename, self.lineno = caller() if place is None or place[0].endswith(".rs") else place
        self.message = message
        super().__init__(message + _pointer_to(self.filename, self.lineno))


class RequirementError(Error):
    """A step has broken a requirement, or has made a NaN.

    The simulation is left as it was before that step, unless the message gives a range of steps. `step` counts from 1,
    and `index` is the first point that failed, as it indexes an array.
    """

    def __init__(
        self, message: str, step: int, index: Sequence[int], help: str | None, place: Place | None = None
    ) -> None:
        self.message, self.step, self.index = message, step, tuple(index)
        self.filename = place[0] if place else None
        self.lineno = place[1] if place else None
        point = f" at {list(index)}" if index else ""
        advice = f"\nhelp: {respelled(help)}" if help else ""
        super().__init__(f"step {step}: {message}{point}{_pointer_to(*place) if place else ''}{advice}")


class UsageError(Error, ValueError):
    """An argument does not fit, as an array of the wrong shape does not."""


class DtypeError(UsageError, TypeError):
    """Values would have changed in the type that is to hold them."""


class UnknownNameError(UsageError, KeyError):
    """The model has nothing of that name."""

    __str__ = Exception.__str__


class DeviceError(Error, RuntimeError):
    """A compiler, a driver or a device is missing, or has failed."""


class OutOfMemoryError(DeviceError, MemoryError):
    """The simulation does not fit the device."""


class FileError(Error, OSError):
    """The system could not read or write a file."""


class CheckpointError(Error):
    """A checkpoint is damaged, or belongs to another model."""


class InternalError(Error, RuntimeError):
    """Gridlark has a bug."""


class GridlarkWarning(UserWarning):
    """Something is legal, but probably a slip."""


def _users_frame() -> tuple[FrameType, int]:
    """The innermost frame of the user's own code, and its level as `warnings.warn` counts for the caller."""
    frame, level = sys._getframe(1), 1
    while frame.f_code.co_filename.startswith(_INNER_FILES) and frame.f_back:
        frame, level = frame.f_back, level + 1
    return frame, level


def caller() -> Place:
    """The line of the user's own code that is running."""
    frame, _ = _users_frame()
    return frame.f_code.co_filename, frame.f_lineno or 0


def warn(message: str) -> None:
    """Warns at that line."""
    warnings.warn(respelled(message), GridlarkWarning, stacklevel=_users_frame()[1])


def respelled(message: str) -> str:
    """A message of the core, with Python's names. Each flag becomes the keyword that stands for it."""
    for rust, python in _SPELLINGS.items():
        message = message.replace(rust, python)
    return re.sub(r"(?<=[`'])--([a-z][a-z-]*)(?: <\S+>)?", lambda flag: flag[1].replace("-", "_"), message)


def _pointer_to(filename: str, lineno: int) -> str:
    source = linecache.getline(filename, lineno).strip()
    return f"\n  --> {filename}:{lineno}" + (f"\n      {source}" if source else "")

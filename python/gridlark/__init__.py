"""Write a structured-grid model once; run it on any CPU, GPU or cluster with the same bits.

A `Model` says what a step computes, in expressions over whole grids. `Model.compile` makes a `Program` of it, which
starts any number of `Simulation`s. Axes are named by keywords, and arrays are indexed `[z, y, x]`.

>>> import gridlark as gl
>>> model = gl.Model(gl.Grid(x=64, y=64, periodic=True))
>>> x, y = model.position()
>>> u = model.state("u", gl.where((x < 8) & (y < 8), 1.0, 0.0))
>>> model.update(u, 0.25 * (u.at(x=1) + u.at(x=-1) + u.at(y=1) + u.at(y=-1)))
>>> simulation = model.compile().start()
>>> simulation.run(10)
<Stop.STEPS: 'steps'>
>>> float(simulation["u"].sum())
64.0
"""

from _gridlark.core import VERSION as __version__

from . import _functions, _ufuncs, models  # noqa: F401 (the first two teach NumPy about values)
from ._columns import Column, LocalArray, Table
from ._control import branch
from ._devices import Placement, Ranks, devices
from ._edges import Edge
from ._grid import Grid, Place
from ._model import Model
from ._neighbourhood import Neighbourhood
from ._points import Points
from ._program import Program
from ._quantities import Dimension, Quantity
from ._run import Run, main
from ._simulation import Simulation, Stop
from ._summaries import Report
from ._value import Value, where
from ._view import View
from .errors import (
    CheckpointError,
    DeviceError,
    DtypeError,
    Error,
    FileError,
    GridlarkWarning,
    InternalError,
    ModelError,
    OutOfMemoryError,
    RequirementError,
    UnknownNameError,
    UsageError,
)

__all__ = [
    "CheckpointError",
    "Column",
    "DeviceError",
    "Dimension",
    "DtypeError",
    "Edge",
    "Error",
    "FileError",
    "Grid",
    "GridlarkWarning",
    "InternalError",
    "LocalArray",
    "Model",
    "ModelError",
    "Neighbourhood",
    "OutOfMemoryError",
    "Place",
    "Placement",
    "Points",
    "Program",
    "Quantity",
    "Ranks",
    "Report",
    "RequirementError",
    "Run",
    "Simulation",
    "Stop",
    "Table",
    "UnknownNameError",
    "UsageError",
    "Value",
    "View",
    "__version__",
    "branch",
    "devices",
    "main",
    "models",
    "where",
]

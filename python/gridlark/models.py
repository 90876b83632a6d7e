"""The models that ship with Gridlark, as functions on arrays. They give the numbers that the `gridlark` command does.

Each returns a dict of its fields as arrays, and of the scalars that the command's `--json` has under `results`. Besides
its own keywords it takes a `device`, a `precision`, `progress` and those of `Placement`.
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from _gridlark import core

from ._arrays import reals
from ._devices import Placement, flags, job
from ._simulation import Simulation, Stop, count_of
from ._summaries import Report
from .errors import UsageError

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["Solar", "convection", "heating_rate", "hydro", "landslide", "solar"]

Path = str | os.PathLike[str]
Results = dict[str, Any]


def _fields(**arrays: ArrayLike | None) -> list[tuple[str, NDArray[np.float64]]]:
    given = [(name, reals(name, array)) for name, array in arrays.items() if array is not None]
    for name, array in given:
        if array.ndim != 2:
            raise UsageError(f"`{name}` needs the two indices [y, x], but has the shape {array.shape}")
    return given


def _job(placement: Placement, **keywords: object) -> tuple[list[str], core.Ranks]:
    words, ranks = job(placement, 2, "runs a shipped model")
    return words + flags(**keywords), ranks


def _results(name: str, run: core.Run, progress: bool | None) -> Results:
    simulation = Simulation(run.simulation, name)
    stop = simulation.run(run.last_step, progress=progress)
    report = Report(run.finish(stop is Stop.CONDITION))
    fields = {field: simulation[field] for field in run.fields}
    scalars = {f"mean_{key}" if key in fields else key: number for key, number in report["results"].items()}
    return {**scalars, "steps": report["steps"], "digest": int(report["digest"], 16), **fields}


def hydro(
    density: ArrayLike | None = None,
    energy: ArrayLike | None = None,
    x_vel: ArrayLike | None = None,
    y_vel: ArrayLike | None = None,
    *,
    deck: Path | None = None,
    spanning: Mapping[str, tuple[float, float]] | None = None,
    end_time: float | None = None,
    steps: int | None = None,
    device: str | Iterable[str] = "auto",
    precision: str = "f64",
    progress: bool | None = None,
    **placement: Unpack[Placement],
) -> Results:
    """An ideal gas in a box with reflecting walls, by CloverLeaf's scheme.

    `density` and the internal `energy` per mass are on cells. The velocities are on nodes, so they have one more row and
    column, and are zero if left out. `spanning` gives the walls as for a `Grid`. The run ends at `end_time` or after
    `steps`, and needs one of them.

    With a CloverLeaf `deck`, any arrays take the place of what it paints. With neither, it runs the built-in deck.

    The fields of the result are `density`, `energy`, `pressure`, `viscosity`, `x_vel` and `y_vel`. The command's scalar
    `pressure` is `mean_pressure` here.
    """
    arrays, keywords = _fields(density=density, energy=energy, x_vel=x_vel, y_vel=y_vel), None
    if arrays and deck is None:
        if density is None or energy is None or end_time is None and steps is None:
            raise UsageError("without a `deck`, `hydro` needs `density`, `energy`, and an `end_time` or `steps`")
        rows, columns = arrays[0][1].shape
        spans = {"x": (0, columns), "y": (0, rows), **(spanning or {})}
        if len(spans) > 2:
            raise UsageError(f"`spanning` has walls for x and y, not {spanning}")
        walls = (f"{axis}min={float(low)} {axis}max={float(high)}" for axis, (low, high) in spans.items())
        keywords = f"x_cells={columns} y_cells={rows} {' '.join(walls)} end_step={2**31 - 1}"
        end_time = np.inf if end_time is None else end_time
    elif spanning is not None:
        raise UsageError("`spanning` is for arrays without a deck, since a deck has its own walls")
    run = core.hydro(deck, keywords, arrays, end_time, _job(placement, device=device, precision=precision, steps=steps))
    return _results("hydro", run, progress)


def convection(
    case: Path | Mapping[str, str | float] | None = None,
    *,
    temperature: ArrayLike | None = None,
    density: ArrayLike | None = None,
    ux: ArrayLike | None = None,
    uy: ArrayLike | None = None,
    steps: int | None = None,
    device: str | Iterable[str] = "auto",
    precision: str = "f64",
    progress: bool | None = None,
    **placement: Unpack[Placement],
) -> Results:
    """Thermal convection of a compressible gas, by the D2Q37 lattice Boltzmann method. All is in lattice units.

    `case` is a case file, or a dict of its keys, such as `{"kind": "rayleigh_benard", "rayleigh": 1e5}`. Without one, it
    runs the built-in case. Any arrays take the place of the gas that the case starts with, and give a dict its `nx` and
    `ny`. If only the temperature is given, the density follows from the case's own pressure.

    The fields of the result are `temperature`, `density`, `pressure`, `ux`, `uy`, `speed` and `vorticity`.
    """
    arrays, path, text = _fields(temperature=temperature, density=density, ux=ux, uy=uy), None, None
    if isinstance(case, Mapping):
        keys = {**dict(zip(("ny", "nx"), arrays[0][1].shape if arrays else (), strict=False)), **case}
        text = "\n".join(f"{json.dumps(key)} = {json.dumps(np.asarray(value).tolist())}" for key, value in keys.items())
    else:
        path = case
    run = core.convection(path, text, arrays, _job(placement, device=device, precision=precision, steps=steps))
    return _results("convection", run, progress)


def landslide(
    dem: ArrayLike,
    source: ArrayLike,
    *,
    cell_size: float,
    epsilon: float | None = None,
    r: float | None = None,
    rest: float | None = None,
    edge: str = "open",
    nodata: str = "open",
    steps: int | None = None,
    device: str | Iterable[str] = "auto",
    precision: str = "f64",
    progress: bool | None = None,
    **placement: Unpack[Placement],
) -> Results:
    """A landslide, by the cellular automaton SciddicaT. Lengths are in metres, and row 0 is the north, as in a raster.

    `dem` is the ground before the slide, with NaN or a mask where there are no data. `source` is the thickness of the part
    of it that will move. The other keywords are the flags of `gridlark landslide`.

    The fields of the result are `thickness`, its `peak`, and the step of the flow's `arrival`, which is -1 for never.
    """
    filled = (
        np.ma.filled(it.astype(float), np.nan) if isinstance(it, np.ma.MaskedArray) else it for it in (dem, source)
    )
    (_, ground), (_, mass) = _fields(**dict(zip(("dem", "source"), filled, strict=True)))
    rules = flags(epsilon=epsilon, r=r, rest=rest, edge=edge, nodata=nodata)
    settings = _job(placement, device=device, precision=precision, steps=steps)
    results = _results("landslide", core.landslide(ground[::-1], mass[::-1], cell_size, rules, settings), progress)
    return {name: value[::-1].copy() if isinstance(value, np.ndarray) else value for name, value in results.items()}


class Solar:
    """NASA's scheme for solar radiation, compiled once for columns of so many `layers`. Call it as `solar` is called.

    `columns` is about how many sunlit ones a call has. `tables` names a folder of NASA's own tables, in place of the
    built-in fit. Unless `air_above` is false, a column whose top is below 5 hPa gets standard air above it.
    """

    def __init__(
        self,
        layers: int,
        columns: int = 4096,
        *,
        device: str = "auto",
        threads: int | None = None,
        precision: str = "f64",
        tables: Path | None = None,
        air_above: bool = True,
    ) -> None:
        words = flags(device=device, threads=threads, precision=precision)
        self._core, self._layers = (
            core.Solar(count_of(layers, "layers"), count_of(columns, "columns"), tables, air_above, words),
            layers,
        )

    def __call__(self, **atmosphere: ArrayLike) -> Results:
        inputs, fluxes = core.Solar.shapes(self._layers)
        arrays, columns = _columns(atmosphere, self._layers)
        count = columns[0] if columns else 1
        given = [_spread(arrays[name], (*shape, count)) if name in arrays else None for name, shape in inputs]
        results = zip(fluxes, self._core.run(count, given), strict=True)
        return {name: values.reshape(*shape, *columns) for (name, shape), values in results}


def _columns(
    atmosphere: Mapping[str, ArrayLike], layers: int
) -> tuple[dict[str, NDArray[np.float64]], tuple[int, ...]]:
    """The arrays, each with an index for the column unless it is one number, and the shape of that index if any had it."""
    shapes = {name: tuple(shape) for name, shape in core.Solar.shapes(layers)[0]}
    for name in atmosphere.keys() - shapes.keys():
        raise TypeError(f"the scheme has no input {name!r}; it has {', '.join(shapes)}")
    arrays = {name: reals(name, values) for name, values in atmosphere.items()}
    columns = next((it.shape[-1:] for name, it in arrays.items() if it.ndim > len(shapes[name])), ())
    for name, array in arrays.items():
        if array.shape not in ((), shapes[name], shapes[name] + columns):
            raise UsageError(f"`{name}` must have the shape {shapes[name] + columns}, not {array.shape}")
    return {name: it[..., None] if it.shape == shapes[name] else it for name, it in arrays.items()}, columns


def _spread(array: NDArray[np.float64], shape: tuple[int, ...]) -> NDArray[np.float64]:
    return np.ascontiguousarray(np.broadcast_to(array, shape)).reshape(-1)


def solar(
    *,
    pressure: ArrayLike,
    device: str = "auto",
    threads: int | None = None,
    precision: str = "f64",
    tables: Path | None = None,
    air_above: bool = True,
    **atmosphere: ArrayLike,
) -> Results:
    """The solar fluxes in columns of air, as fractions of what enters at the top. `Solar` compiles once for many calls.

    Arrays are indexed `[band, layer, column]`, from the top down, and `pressure` has one more level than there are layers.
    One without the last index is the same in all columns, and a number is the same everywhere.

    It needs `pressure` in hPa, `temperature` in K, `humidity` and `ozone` in kg/kg, `co2` in mol/mol, the cosine `mu0` of
    the zenith angle, and `albedo_uv_direct`, `albedo_uv_diffuse`, `albedo_nir_direct` and `albedo_nir_diffuse`. The manual
    lists those for clouds and aerosol.

    The result has `net_all`, `net_clear`, `up_all` and `up_clear` at each level, and `net_band`, `direct_band` and
    `diffuse_band` at the surface.
    """
    levels = reals("pressure", pressure)
    if levels.ndim == 0 or len(levels) < 2:
        raise UsageError(f"`pressure` needs at least two levels as its first index, but has the shape {levels.shape}")
    _, columns = _columns({"pressure": levels, **atmosphere}, len(levels) - 1)
    options: Any = {"device": device, "threads": threads, "precision": precision, "tables": tables}
    return Solar(len(levels) - 1, *columns or (1,), air_above=air_above, **options)(pressure=levels, **atmosphere)


def heating_rate(absorbed: ArrayLike, thickness: ArrayLike) -> NDArray[np.float64]:
    """In K/day, for layers that are `thickness` hPa thick and absorb so many W/m²."""
    return core.Solar.heating_rate(1.0, 1.0) * reals("absorbed", absorbed) / reals("thickness", thickness)

"""A tsunami passes an island, by the linear equations of shallow water on a staggered grid. Draws `tsunami.png`."""

import matplotlib.pyplot as plt
import numpy as np
from numpy.typing import NDArray

import gridlark as gl

GRAVITY, OCEAN_DEPTH, KILOMETRE, DT = 9.81, 4000.0, 1e3, 2.0
GRID = gl.Grid(x=600, y=400, spanning={"x": (0, 600 * KILOMETRE), "y": (0, 400 * KILOMETRE)})
GAUGES = {"open sea": (200, 30), "off the island": (290, 200), "behind it": (400, 200)}

Array = NDArray[np.float64]


def sea_floor(x: Array, y: Array) -> Array:
    """The depth at rest, which is zero on land. Any array would do as well, such as one from a file."""
    distance = np.hypot(x - 340 * KILOMETRE, y - 200 * KILOMETRE)
    island: Array = 4600 * np.exp(-((distance / (60 * KILOMETRE)) ** 2))
    return np.maximum(OCEAN_DEPTH - island, 0)


def tsunami() -> gl.Model:
    model = gl.Model(GRID, "tsunami")
    x, _ = model.position()
    depth = model.state("depth", sea_floor, unit="m")
    level = model.state("level", np.exp(-((x / (15 * KILOMETRE)) ** 2)), on=gl.Place.CELLS, unit="m")

    outflow = model.constant(0.0)
    for axis in "xy":
        # Beyond the walls there is land, so nothing flows through them.
        water = depth.edges(0.0)
        sill = water.at_most(water.along(axis, -1)).on(gl.Place.faces(axis))
        slope = level.edges(gl.Edge.clamp()).difference(axis) / GRID.spacing(axis)
        flux = model.state(f"flux_{axis}", 0.0, on=gl.Place.faces(axis), unit="m2 s-1")
        next_flux = flux - DT * GRAVITY * sill * slope
        model.update(flux, next_flux)
        outflow += next_flux.difference(axis) / GRID.spacing(axis)
    model.update(level, level - DT * outflow)
    model.advance_time(DT)

    gauges = model.points("gauges", KILOMETRE * np.array(list(GAUGES.values())))
    model.record("minutes", model.time() / 60)
    model.record("readings", gauges.sample(level))
    model.output("mean_level", level.mean())
    return model


def main() -> None:
    simulation = tsunami().compile().start()
    simulation.run_until(36 * 60)
    level = np.ma.masked_where(simulation["depth"] == 0, simulation["level"])
    simulation.run_until(55 * 60)
    minutes, readings = simulation.take_record("minutes"), simulation.take_record("readings")
    print(f"the crest reaches the first gauge after {minutes[readings[:, 0].argmax()]:.1f} minutes")
    print(f"the mean level is {simulation['mean_level']:.6f} m")

    figure, (chart, traces) = plt.subplots(1, 2, figsize=(10, 3.4), layout="constrained")
    colours = plt.get_cmap("RdBu_r").with_extremes(bad="olive")
    image = chart.imshow(level, colours, vmin=-0.8, vmax=0.8, origin="lower", extent=(0, 600, 0, 400))
    chart.plot(*np.transpose(list(GAUGES.values())), "k^")
    chart.set(xlabel="km", ylabel="km", title="After 36 minutes")
    figure.colorbar(image, label="level, m")
    traces.plot(minutes, readings, label=list(GAUGES))
    traces.set(xlabel="minutes", ylabel="level, m", title="The gauges")
    traces.legend(loc="upper right")
    figure.savefig("tsunami.png", dpi=80)


if __name__ == "__main__":
    main()

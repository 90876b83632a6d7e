"""The suite's eight models in Python, as `crates/gridlark-models/src/suite` has them in Rust.

Each is built from the cells along a side, and its outputs are the checks of `cases.txt`. The formulas name their
coordinates in NumPy's order, so that the first is the slowest in memory.
"""

from collections.abc import Callable, Sequence
from math import pi, tau
from typing import Any

import numpy as np

import gridlark as gl
from gridlark import Value

PRIME = 67108859
Values = Sequence[Any]


def centres(model: gl.Model, axes: str) -> list[Value]:
    """The centre of a cell, from 0 to 1 along each axis."""
    return [(model.index(axis) + 0.5) / model.grid.cells(axis) for axis in axes]


def noise(model: gl.Model) -> Value:
    i, j = model.index("y"), model.index("x")
    h = (40503 * i + 9973011 * j + 12345) % PRIME
    h = (h * h + i) % PRIME
    return (h * h + j) % PRIME


def bump(*offsets: Any) -> Any:
    return np.exp(8 * sum(np.cos(tau * offset) - 1 for offset in offsets))


def field(model: gl.Model, name: str, initial: Any) -> Value:
    return model.state(name, initial, on=gl.Place.CELLS)


def laplacian(a: Value, axes: str) -> Value:
    return sum(a.along(axis, -1) + a.along(axis, 1) for axis in axes) - 2 * len(axes) * a


def rms(*fields: Value) -> Any:
    return np.sqrt(sum((a.to_f64() ** 2).mean() for a in fields))


def probe(a: Value) -> Value:
    """The value in a cell that lies on no plane of symmetry."""
    cuts = zip("zyx"[-a.ndim :], a.shape, (3, 2, 4), strict=False)
    return a.slice(**{axis: sevenths * extent // 7 for axis, extent, sevenths in cuts}).to_f64()


def euler3d(side: int) -> gl.Model:
    """The Taylor-Green vortex in a compressible gas, by WENO5 with Rusanov's flux and three Runge-Kutta stages."""
    gamma, mach, dt_over_dx = 1.4, 0.5, 0.1

    def weno(a: Value, b: Value, c: Value, d: Value, e: Value) -> Value:
        s0 = (1e-6 + 13 / 12 * (a - 2 * b + c) ** 2 + 0.25 * (a - 4 * b + 3 * c) ** 2) ** 2
        s1 = (1e-6 + 13 / 12 * (b - 2 * c + d) ** 2 + 0.25 * (b - d) ** 2) ** 2
        s2 = (1e-6 + 13 / 12 * (c - 2 * d + e) ** 2 + 0.25 * (3 * c - 4 * d + e) ** 2) ** 2
        w0, w1, w2 = s1 * s2, 6 * s0 * s2, 3 * s0 * s1
        faces = w0 * (2 * a - 7 * b + 11 * c) + w1 * (5 * c - b + 2 * d) + w2 * (2 * c + 5 * d - e)
        return faces / (6 * (w0 + w1 + w2))

    def conserved(rho: Any, u: Any, v: Any, w: Any, p: Any) -> Values:
        return [rho, rho * u, rho * v, rho * w, p * (1 / (gamma - 1)) + 0.5 * rho * (u * u + v * v + w * w)]

    def primitive(q: Values) -> Values:
        u, v, w = (momentum * (1 / q[0]) for momentum in q[1:4])
        return [q[0], u, v, w, (gamma - 1) * (q[4] - 0.5 * (q[1] * u + q[2] * v + q[3] * w))]

    def one_side(cells: Values, k: int, distances: range) -> tuple[Values, Values, Any]:
        w = [weno(*(variable.along("zyx"[k], distance) for distance in distances)) for variable in cells]
        flux = [q * w[1 + k] for q in conserved(*w)]
        flux[1 + k] += w[4]
        flux[4] += w[4] * w[1 + k]
        return conserved(*w), flux, abs(w[1 + k]) + np.sqrt(gamma * w[4] / w[0])

    def advanced(q: Values) -> Values:
        w, outflow = primitive(q), []
        for k in range(3):
            left, left_flux, left_speed = one_side(w, k, range(-2, 3))
            right, right_flux, right_speed = one_side(w, k, range(3, -2, -1))
            speed = np.maximum(left_speed, right_speed)
            fluxes = [0.5 * (left_flux[c] + right_flux[c] - speed * (right[c] - left[c])) for c in range(5)]
            outflow.append([flux - flux.along("zyx"[k], -1) for flux in fluxes])
        return [q[c] - dt_over_dx * (outflow[0][c] + outflow[1][c] + outflow[2][c]) for c in range(5)]

    model = gl.Model(gl.Grid(x=side, y=side, z=side, periodic=True), "euler3d")
    model.contract_multiply_add()
    x, y, z = (tau * centre for centre in centres(model, "zyx"))
    p = 1 / (gamma * mach * mach) + (np.cos(2 * x) + np.cos(2 * y)) * (np.cos(2 * z) + 2) / 16
    u, v = np.sin(x) * np.cos(y) * np.cos(z), -np.cos(x) * np.sin(y) * np.cos(z)
    start = conserved(model.constant(1.0), u, v, model.constant(0.0), p)
    q = [field(model, name, first) for name, first in zip(("rho", "mx", "my", "mz", "energy"), start, strict=True)]

    stage = advanced(q)
    for old_share in (0.75, 1 / 3):
        stage = [old_share * old + (1 - old_share) * new for old, new in zip(q, advanced(stage), strict=True)]
    for old, new in zip(q, stage, strict=True):
        model.update(old, new)

    model.output("energy_mean", q[4].to_f64().mean())
    model.output("momentum_rms", rms(*q[1:4]))
    model.output("mz_rms", rms(q[3]))
    model.output("rho_probe", probe(q[0]))
    return model


def elastic3d(side: int) -> gl.Model:
    """Elastic waves in an uneven solid, as velocities and stresses with staggered differences of the fourth order."""
    dt = 0.15

    def up(a: Value, axis: str) -> Value:
        return 9 / 8 * (a.along(axis, 1) - a) - 1 / 24 * (a.along(axis, 2) - a.along(axis, -1))

    def down(a: Value, axis: str) -> Value:
        return 9 / 8 * (a - a.along(axis, -1)) - 1 / 24 * (a.along(axis, 1) - a.along(axis, -2))

    model = gl.Model(gl.Grid(x=side, y=side, z=side, periodic=True), "elastic3d")
    model.contract_multiply_add()
    x, y, z = centres(model, "zyx")
    pulse = bump(x - 0.5, y - 0.4, z - 0.6)
    lame = field(model, "lambda", 2 + 0.5 * np.sin(tau * (x + y + z)))
    mu = field(model, "mu", 1 + 0.25 * np.cos(tau * (x - 2 * y + z)))
    buoyancy = field(model, "buoyancy", 1 + 0.2 * np.sin(tau * (2 * x + y - z)))
    heights = {"vx": 0, "vy": 0, "vz": 0, "sxx": 1, "syy": 0.8, "szz": 0.6, "sxy": 0, "sxz": 0, "syz": 0}
    old = [field(model, name, height * pulse) for name, height in heights.items()]

    vx, vy, vz, sxx, syy, szz, sxy, sxz, syz = old
    vx = vx + buoyancy * (dt * (up(sxx, "z") + down(sxy, "y") + down(sxz, "x")))
    vy = vy + buoyancy * (dt * (down(sxy, "z") + up(syy, "y") + down(syz, "x")))
    vz = vz + buoyancy * (dt * (down(sxz, "z") + down(syz, "y") + up(szz, "x")))
    strains = [down(vx, "z"), down(vy, "y"), down(vz, "x")]
    sxx, syy, szz = (
        stress + (lame * (dt * sum(strains)) + mu * (2 * dt * strain))
        for stress, strain in zip((sxx, syy, szz), strains, strict=True)
    )
    sxy = sxy + mu * (dt * (up(vx, "y") + up(vy, "z")))
    sxz = sxz + mu * (dt * (up(vx, "x") + up(vz, "z")))
    syz = syz + mu * (dt * (up(vy, "x") + up(vz, "y")))
    for state, new in zip(old, (vx, vy, vz, sxx, syy, szz, sxy, sxz, syz), strict=True):
        model.update(state, new)

    for number, name in enumerate(("v_rms", "normal_rms", "shear_rms")):
        model.output(name, rms(*old[3 * number : 3 * number + 3]))
    model.output("vx_probe", probe(old[0]))
    return model


def cahn_hilliard(side: int) -> gl.Model:
    """Two phases that separate out of noise."""
    model = gl.Model(gl.Grid(x=side, y=side, periodic=True), "cahn-hilliard")
    c = field(model, "c", noise(model) / PRIME - 0.4)
    potential = c**3 - c - laplacian(c, "yx")
    model.update(c, c + 0.01 * laplacian(potential, "yx"))

    model.output("c_mean", c.to_f64().mean())
    model.output("c_rms", rms(c))
    model.output("c_probe", probe(c))
    return model


def ensemble(side: int) -> gl.Model:
    """Many small Gray-Scott reactions, one for each index along z, that scan the rates of feeding and killing."""
    model = gl.Model(gl.Grid(x=side, y=side, z=32 * 32, periodic="xy"), "ensemble")
    (x, y), member = centres(model, "yx"), model.index("z")
    pulse = bump(x - 0.5, y - 0.4)
    u = field(model, "u", 1 - 0.5 * pulse)
    v = field(model, "v", 0.25 * pulse * (1 + 0.2 * np.sin(tau * (x + 2 * y))))
    feed = model.state("feed", 0.02 + 0.04 * (member // 32) / 31)
    kill = model.state("kill", 0.05 + 0.015 * (member % 32) / 31)

    reaction = u * v * v
    model.update(u, u + 0.16 * laplacian(u, "yx") - reaction + feed * (1 - u))
    model.update(v, v + 0.08 * laplacian(v, "yx") + reaction - (feed + kill) * v)

    model.output("u_mean", u.to_f64().mean())
    model.output("v_rms", rms(v))
    model.output("v_probe", probe(v))
    return model


def shot(side: int) -> gl.Model:
    """A seismic shot in 2-D: an acoustic wave of the eighth order, with a sponge, a source and a line of receivers."""
    dt, weights, sponge_width = 0.4, (-205 / 72, 1.6, -0.2, 8 / 315, -1 / 560), side // 16
    model = gl.Model(gl.Grid(x=side, y=side), "shot")
    model.contract_multiply_add()
    x, y = centres(model, "yx")
    courant_squared = field(model, "courant_squared", (dt * (1 + 0.25 * x + 0.02 * np.sin(tau * 3 * y))) ** 2)

    def sponge(axis: str) -> Value:
        from_wall = np.minimum(model.index(axis), side - 1 - model.index(axis))
        depth = np.maximum(sponge_width - from_wall, 0) / sponge_width
        return model.state(f"sponge{axis.upper()}", np.exp(-4 / sponge_width * depth * depth))

    row, column = sponge("y"), sponge("x")
    before, u = field(model, "before", 0.0), field(model, "u", 0.0)
    walled = u.edges(gl.Edge.value(0))
    rings = (weights[n] * sum(walled.along(axis, -n) + walled.along(axis, n) for axis in "yx") for n in range(1, 5))
    curvature = 2 * weights[0] * u + sum(rings)
    phase = pi * (dt / 16 * model.step() - 1.2)
    source = model.points("source", [(side // 2 + 0.5, side // 8 + 0.5)])
    later = row * (column * (2 * u - row * (column * before) + courant_squared * curvature))
    envelope: Any = np.exp(-phase * phase)
    model.update(u, source.inject(later, (1 - 2 * phase * phase) * envelope))
    model.update(before, u)

    count = min(256, side // 2)
    receivers = model.points("receivers", [((side - count) // 2 + n + 0.5, side // 4 + 0.5) for n in range(count)])
    model.record("traces", receivers.sample(u))
    model.output("readings", receivers.sample(u))
    model.output("u_rms", rms(u))
    return model


def channel_stats(side: int) -> gl.Model:
    """Three fields that diffuse between two walls, with nine profiles of their means and products summed in every step."""
    model = gl.Model(gl.Grid(x=side, y=side, z=side, periodic="xz"), "channel-stats")
    x, y, z = centres(model, "zyx")
    profile, a, b = 4 * y * (1 - y), np.sin(tau * (2 * x + z)), np.cos(tau * (x - 3 * z))
    starts = {"u": 1 + 0.3 * a + 0.1 * b, "v": 0.1 * y + 0.2 * a, "w": 0.2 * (1 - y) + 0.1 * a + 0.3 * b}
    new = {}
    for (name, start), rate in zip(starts.items(), (0.10, 0.12, 0.14), strict=True):
        old = field(model, f"field_{name}", profile * start)
        new[name] = old + rate * laplacian(old.edges(y=0), "zyx")
        model.update(old, new[name])
    for name in ("u", "v", "w", "uu", "vv", "ww", "uv", "uw", "vw"):
        term = new[name] if name in new else new[name[0]] * new[name[1]]
        total = model.state(f"sum_{name}", 0 * y)
        model.update(total, total + term.mean("xz"))
        model.output(name, (total * y).sum() / model.step() / side)
    return model


def life(side: int) -> gl.Model:
    """Conway's Life on a torus, from a random start that keeps all of it busy."""
    model = gl.Model(gl.Grid(x=side, y=side, periodic=True), "life")
    alive = model.state("alive", noise(model) % 8 < 3, dtype=np.uint8)
    around = sum(gl.Neighbourhood.moore(2).of(alive)[1:])
    model.update(alive, (around | alive) == 3)

    model.output("population", alive.sum().astype(float))
    model.output("checksum", (alive * noise(model)).sum().astype(float))
    return model


def heat_small(side: int) -> gl.Model:
    """Heat conduction on a grid so small that the cost of starting a step is most of its time."""
    model = gl.Model(gl.Grid(x=side, y=side, periodic=True), "heat-small")
    x, y = centres(model, "yx")
    u = field(model, "u", bump(x - 0.5, y - 0.4))
    model.update(u, u + 0.1 * laplacian(u, "yx"))

    mean = u.to_f64().mean()
    model.output("u_mean", mean)
    model.output("u_spread", rms(u.to_f64() - mean))
    model.output("u_probe", probe(u))
    return model


MODELS: dict[str, Callable[[int], gl.Model]] = {
    model.__name__.replace("_", "-"): model
    for model in (euler3d, elastic3d, cahn_hilliard, ensemble, shot, channel_stats, life, heat_small)
}


def measure(simulation: gl.Simulation, check: str) -> float:
    """A check is an output, except that of a record, which has the readings before each step."""
    if check != "traces_rms":
        return float(simulation[check])
    traces = np.vstack([simulation.take_record("traces")[1:], simulation["readings"]]).astype(float)
    return float(np.sqrt((traces**2).mean()))

"""The suite in JAX. It prints one line of JSON, with the time of the steps and the checks of the result.

A workload can be written in several forms that are algebraically equal. Each is tried, and the fastest is reported.

    roll, pad   a neighbour is a roll of the field, or a slice of one padded copy of it
    ...-fused   the stages of a step, such as fluxes and potentials, need not be stored between uses
    halo4       four steps are taken on the shrinking windows of a halo four cells deep
"""

import argparse
import json
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from operator import add
from typing import Any, TypeAlias, TypeVar, cast

import jax
import jax.numpy as jnp
from cases import JAX_FORMS, read_case
from jax import Array, lax
from jax.typing import DTypeLike

jax.config.update("jax_enable_x64", True)

Fields: TypeAlias = tuple[Array, ...]
Check: TypeAlias = dict[str, Array]
Taps: TypeAlias = Callable[[int, int], Array]
T = TypeVar("T")

TAU = 2 * math.pi
PRIME = 67108859
DTYPES: dict[str, DTypeLike] = {"f32": jnp.float32, "f64": jnp.float64, "u8": jnp.uint8}


@dataclass(frozen=True)
class Problem:
    """`start()` gives (state, constants); the timed `run` maps them to a result, which `check` reduces to scalars."""

    start: Callable[[], tuple[Any, Any]]
    run: Callable[[Any, Any], Any]
    check: Callable[[Any], Check]


def centres(n: int, rank: int) -> Fields:
    """Cell centres of the unit cube, one broadcastable array for each axis."""
    return tuple(jnp.meshgrid(*[(jnp.arange(n, dtype=jnp.float64) + 0.5) / n] * rank, indexing="ij", sparse=True))


def index_hash(rows: int, columns: int) -> Array:
    """A polynomial hash of (i, j) modulo a prime below 2^26, so that every product is below 2^53."""
    i, j = jnp.arange(rows, dtype=jnp.int64)[:, None], jnp.arange(columns, dtype=jnp.int64)[None, :]
    h = (40503 * i + 9973011 * j + 12345) % PRIME
    h = (h * h + i) % PRIME
    return (h * h + j) % PRIME


def bump(*offsets: Array) -> Array:
    """A smooth periodic pulse of height one."""
    return jnp.exp(8 * reduce(add, (jnp.cos(TAU * offset) - 1 for offset in offsets)))


def filled(shape: Sequence[int], dtype: DTypeLike, *values: Array | float) -> Fields:
    return tuple(jnp.broadcast_to(jnp.asarray(value, dtype), shape) for value in values)


def mean(a: Array) -> Array:
    return jnp.mean(a.astype(jnp.float64))


def rms(*fields: Array) -> Array:
    return jnp.sqrt(reduce(add, (mean(a.astype(jnp.float64) ** 2) for a in fields)))


def probe(a: Array) -> Array:
    """The value at a point that lies on no plane of symmetry."""
    return a[tuple(size * sevenths // 7 for size, sevenths in zip(a.shape, (3, 2, 4), strict=False))]


def stored(values: T, form: str) -> T:
    """The end of a stage: its values are computed once and kept, unless the form is fused."""
    return values if form.endswith("-fused") else cast(T, lax.optimization_barrier(values))


def taps(a: Array, radius: int, form: str, periodic: Sequence[int] = (), walls: Sequence[int] = ()) -> Taps:
    """`at(axis, d)` is `a` at index + d along `axis`: wrapped on periodic axes, zero beyond walls."""
    wrapped = periodic if form.startswith("pad") else ()

    def widths(axes: Sequence[int]) -> list[tuple[int, int]]:
        return [(radius, radius) if axis in axes else (0, 0) for axis in range(a.ndim)]

    padded = jnp.pad(jnp.pad(a, widths(wrapped), mode="wrap"), widths(walls))

    def at(axis: int, d: int) -> Array:
        if d == 0:
            return a
        if axis in periodic and not wrapped:
            return jnp.roll(a, -d, axis)
        low = [before + d * (k == axis) for k, (before, _) in enumerate(widths((*wrapped, *walls)))]
        return lax.slice(padded, low, [first + size for first, size in zip(low, a.shape, strict=True)])

    return at


def neighbours(a: Array, form: str, walls: Sequence[int] = ()) -> Array:
    """The sum over the face neighbours."""
    at = taps(a, 1, form, [axis for axis in range(a.ndim) if axis not in walls], walls)
    return reduce(add, (at(axis, -1) + at(axis, 1) for axis in range(a.ndim)))


def laplacian(a: Array, form: str, walls: Sequence[int] = ()) -> Array:
    return neighbours(a, form, walls) - 2 * a.ndim * a


def march(step: Callable[[T], T], state: T, steps: int, unroll: int) -> T:
    """Steps are taken in groups; an even group lets two buffers alternate without a copy."""
    return cast(T, lax.fori_loop(0, steps, lambda _, s: lax.optimization_barrier(step(s)), state, unroll=unroll))


def weno5(a: Array, b: Array, c: Array, d: Array, e: Array) -> Array:
    """The Jiang-Shu value on the face between c and d; the weights share a denominator, leaving one division."""
    s0 = (1e-6 + 13 / 12 * (a - 2 * b + c) ** 2 + 0.25 * (a - 4 * b + 3 * c) ** 2) ** 2
    s1 = (1e-6 + 13 / 12 * (b - 2 * c + d) ** 2 + 0.25 * (b - d) ** 2) ** 2
    s2 = (1e-6 + 13 / 12 * (c - 2 * d + e) ** 2 + 0.25 * (3 * c - 4 * d + e) ** 2) ** 2
    w0, w1, w2 = s1 * s2, 6 * s0 * s2, 3 * s0 * s1
    blend = w0 * (2 * a - 7 * b + 11 * c) + w1 * (5 * c - b + 2 * d) + w2 * (2 * c + 5 * d - e)
    return blend / (6 * (w0 + w1 + w2))


def euler3d(n: int, steps: int, dtype: DTypeLike, form: str) -> Problem:
    gamma, mach, dt_over_h = 1.4, 0.5, 0.1

    def conserved(w: Fields) -> Fields:
        rho, vx, vy, vz, p = w
        return rho, rho * vx, rho * vy, rho * vz, p * (1 / (gamma - 1)) + 0.5 * rho * (vx * vx + vy * vy + vz * vz)

    def primitive(q: Fields) -> Fields:
        rho, mx, my, mz, energy = q
        volume = 1 / rho
        vx, vy, vz = mx * volume, my * volume, mz * volume
        return rho, vx, vy, vz, (gamma - 1) * (energy - 0.5 * (mx * vx + my * vy + mz * vz))

    def one_side(w: Fields, axis: int) -> tuple[Fields, Fields, Array]:
        q, normal, p = conserved(w), w[1 + axis], w[4]
        flux = [component * normal for component in q]
        flux[1 + axis] += p
        flux[4] += p * normal
        return q, tuple(flux), jnp.abs(normal) + jnp.sqrt(gamma * p / w[0])

    def rusanov(w: Fields, axis: int) -> Fields:
        lines = [taps(component, 3, form, [axis]) for component in w]
        ql, fl, sl = one_side(tuple(weno5(*(at(axis, d) for d in (-2, -1, 0, 1, 2))) for at in lines), axis)
        qr, fr, sr = one_side(tuple(weno5(*(at(axis, d) for d in (3, 2, 1, 0, -1))) for at in lines), axis)
        speed = jnp.maximum(sl, sr)
        return tuple(0.5 * (fl[m] + fr[m] - speed * (qr[m] - ql[m])) for m in range(5))

    def euler_step(q: Fields) -> Fields:
        w = stored(primitive(q), form)
        fluxes = [stored(rusanov(w, axis), form) for axis in range(3)]
        return tuple(
            q[m] - dt_over_h * reduce(add, (f[m] - taps(f[m], 1, form, [k])(k, -1) for k, f in enumerate(fluxes)))
            for m in range(5)
        )

    def step(q: Fields) -> Fields:
        stage = euler_step(q)
        for old in (3 / 4, 1 / 3):
            advanced = euler_step(lax.optimization_barrier(stage))
            stage = tuple(old * a + (1 - old) * b for a, b in zip(q, advanced, strict=True))
        return stage

    def start() -> tuple[Fields, None]:
        x, y, z = (TAU * c for c in centres(n, 3))
        vx, vy = jnp.sin(x) * jnp.cos(y) * jnp.cos(z), -jnp.cos(x) * jnp.sin(y) * jnp.cos(z)
        p = 1 / (gamma * mach**2) + (jnp.cos(2 * x) + jnp.cos(2 * y)) * (jnp.cos(2 * z) + 2) / 16
        return filled((n, n, n), dtype, *conserved(filled((n, n, n), jnp.float64, 1.0, vx, vy, 0.0, p))), None

    def check(q: Fields) -> Check:
        return {"energy_mean": mean(q[4]), "momentum_rms": rms(*q[1:4]), "mz_rms": rms(q[3]), "rho_probe": probe(q[0])}

    return Problem(start, lambda q, _: march(step, q, steps, 1), check)


def elastic3d(n: int, steps: int, dtype: DTypeLike, form: str) -> Problem:
    dt = 0.15

    def up(a: Array, axis: int) -> Array:
        at = taps(a, 2, form, [axis])
        return 9 / 8 * (at(axis, 1) - a) - 1 / 24 * (at(axis, 2) - at(axis, -1))

    def down(a: Array, axis: int) -> Array:
        at = taps(a, 2, form, [axis])
        return 9 / 8 * (a - at(axis, -1)) - 1 / 24 * (at(axis, 1) - at(axis, -2))

    def step(medium: Fields, state: Fields) -> Fields:
        lam, mu, buoyancy = medium
        vx, vy, vz, sxx, syy, szz, sxy, sxz, syz = state
        vx += buoyancy * (dt * (up(sxx, 0) + down(sxy, 1) + down(sxz, 2)))
        vy += buoyancy * (dt * (down(sxy, 0) + up(syy, 1) + down(syz, 2)))
        vz += buoyancy * (dt * (down(sxz, 0) + down(syz, 1) + up(szz, 2)))
        vx, vy, vz = stored((vx, vy, vz), form)
        exx, eyy, ezz = down(vx, 0), down(vy, 1), down(vz, 2)
        dilation = lam * (dt * (exx + eyy + ezz))
        sxx += dilation + mu * (2 * dt * exx)
        syy += dilation + mu * (2 * dt * eyy)
        szz += dilation + mu * (2 * dt * ezz)
        sxy += mu * (dt * (up(vx, 1) + up(vy, 0)))
        sxz += mu * (dt * (up(vx, 2) + up(vz, 0)))
        syz += mu * (dt * (up(vy, 2) + up(vz, 1)))
        return vx, vy, vz, sxx, syy, szz, sxy, sxz, syz

    def start() -> tuple[Fields, Fields]:
        x, y, z = centres(n, 3)
        g = bump(x - 0.5, y - 0.4, z - 0.6)
        lam = 2 + 0.5 * jnp.sin(TAU * (x + y + z))
        mu = 1 + 0.25 * jnp.cos(TAU * (x - 2 * y + z))
        buoyancy = 1 + 0.2 * jnp.sin(TAU * (2 * x + y - z))
        state = filled((n, n, n), dtype, 0.0, 0.0, 0.0, g, 0.8 * g, 0.6 * g, 0.0, 0.0, 0.0)
        return state, filled((n, n, n), dtype, lam, mu, buoyancy)

    def check(s: Fields) -> Check:
        return {"v_rms": rms(*s[:3]), "normal_rms": rms(*s[3:6]), "shear_rms": rms(*s[6:]), "vx_probe": probe(s[0])}

    return Problem(start, lambda state, medium: march(partial(step, medium), state, steps, 2), check)


def cahn_hilliard(n: int, steps: int, dtype: DTypeLike, form: str) -> Problem:
    def step(c: Array) -> Array:
        potential = stored(c * c * c - c - laplacian(c, form), form)
        return c + 0.01 * laplacian(potential, form)

    def start() -> tuple[Array, None]:
        return (index_hash(n, n) / PRIME - 0.4).astype(dtype), None

    def check(c: Array) -> Check:
        return {"c_mean": mean(c), "c_rms": rms(c), "c_probe": probe(c)}

    return Problem(start, lambda c, _: march(step, c, steps, 10), check)


def ensemble(n: int, steps: int, dtype: DTypeLike, form: str) -> Problem:
    members = 1024

    def member_step(rates: Fields, state: Fields) -> Fields:
        (feed, kill), (u, v) = rates, state
        reaction = u * v * v
        return (
            u + 0.16 * laplacian(u, form) - reaction + feed * (1 - u),
            v + 0.08 * laplacian(v, form) + reaction - (feed + kill) * v,
        )

    def advance(state: Fields, rates: Fields) -> Fields:
        return march(partial(jax.vmap(member_step), rates), state, steps, 10)

    def start() -> tuple[Fields, Fields]:
        x, y = centres(n, 2)
        g, m = bump(x - 0.5, y - 0.4), jnp.arange(members, dtype=jnp.int64)
        state = filled((members, n, n), dtype, 1 - 0.5 * g, 0.25 * g * (1 + 0.2 * jnp.sin(TAU * (x + 2 * y))))
        return state, filled((members,), dtype, 0.02 + 0.04 * (m // 32) / 31, 0.05 + 0.015 * (m % 32) / 31)

    def check(state: Fields) -> Check:
        u, v = state
        return {"u_mean": mean(u), "v_rms": rms(v), "v_probe": probe(v)}

    return Problem(start, advance, check)


def shot(n: int, steps: int, dtype: DTypeLike, form: str) -> Problem:
    dt, frequency, weights = 0.4, 1 / 16, (-205 / 72, 8 / 5, -1 / 5, 8 / 315, -1 / 560)
    width, receivers = n // 16, min(256, n // 2)
    first_receiver = (n - receivers) // 2

    def curvature(u: Array) -> Array:
        at = taps(u, 4, form, walls=(0, 1))
        rings = (weights[d] * (at(0, -d) + at(0, d) + at(1, -d) + at(1, d)) for d in range(1, 5))
        return reduce(add, rings, 2 * weights[0] * u)

    def run(state: Fields, velocity: Array) -> tuple[Fields, Array]:
        index = jnp.arange(n, dtype=jnp.int64)
        depth = jnp.maximum(0, width - jnp.minimum(index, n - 1 - index)) / width
        sponge = jnp.exp(-4 / width * depth**2).astype(dtype)
        source_row, source_column = (index == n // 8).astype(dtype), (index == n // 2).astype(dtype)
        phase = (math.pi * (frequency * dt * jnp.arange(steps, dtype=jnp.float64) - 1.2)) ** 2
        ricker = ((1 - 2 * phase) * jnp.exp(-phase)).astype(dtype)
        courant_squared = (dt * velocity) ** 2

        def damped(a: Array) -> Array:
            return sponge[:, None] * (sponge[None, :] * a)

        def step(state: Fields, amplitude: Array) -> tuple[Fields, Array]:
            previous, u = state
            source = (amplitude * source_row)[:, None] * source_column[None, :]
            new = stored(damped(2 * u - damped(previous) + courant_squared * curvature(u) + source), form)
            return (u, new), new[n // 4, first_receiver : first_receiver + receivers]

        state, traces = lax.scan(step, state, ricker, unroll=2 if form.endswith("-fused") else 8)
        return state, traces

    def start() -> tuple[Fields, Array]:
        x, y = centres(n, 2)
        return filled((n, n), dtype, 0.0, 0.0), (1 + 0.25 * x + 0.02 * jnp.sin(TAU * 3 * y)).astype(dtype)

    def check(result: tuple[Fields, Array]) -> Check:
        (_, u), traces = result
        return {"u_rms": rms(u), "traces_rms": rms(traces)}

    return Problem(start, run, check)


def channel_stats(n: int, steps: int, dtype: DTypeLike, form: str) -> Problem:
    rates = (0.10, 0.12, 0.14)

    def step(state: Fields) -> Fields:
        *fields, sums = state
        u, v, w = stored([a + r * laplacian(a, form, walls=[1]) for a, r in zip(fields, rates, strict=True)], form)
        # A plane is summed along the contiguous axis first.
        lines = jnp.stack([a.sum(2) for a in (u, v, w, u * u, v * v, w * w, u * v, u * w, v * w)])
        return u, v, w, sums + lines.sum(1) / n**2

    def start() -> tuple[Fields, None]:
        x, y, z = centres(n, 3)
        profile, first, second = 4 * y * (1 - y), jnp.sin(TAU * (2 * x + z)), jnp.cos(TAU * (x - 3 * z))
        u = profile * (1 + 0.3 * first + 0.1 * second)
        v = profile * (0.1 * y + 0.2 * first)
        w = profile * (0.2 * (1 - y) + 0.1 * first + 0.3 * second)
        return (*filled((n, n, n), dtype, u, v, w), jnp.zeros((9, n), dtype)), None

    def check(state: Fields) -> Check:
        weighted = state[3].astype(jnp.float64) / steps * centres(n, 1)[0]
        return {name: mean(weighted[m]) for m, name in enumerate(("u", "v", "w", "uu", "vv", "ww", "uv", "uw", "vw"))}

    return Problem(start, lambda state, _: march(step, state, steps, 2), check)


def life(n: int, steps: int, dtype: DTypeLike, form: str) -> Problem:
    def step(alive: Array) -> Array:
        # The 3 x 3 sum, centre included, is separable.
        at = taps(alive, 1, form, [0])
        column = stored(at(0, -1) + alive + at(0, 1), form)
        at = taps(column, 1, form, [1])
        total = at(1, -1) + column + at(1, 1)
        return (((total - alive) | alive) == 3).astype(dtype)

    def check(alive: Array) -> Check:
        return {"population": alive.sum(dtype=jnp.int64), "checksum": (alive * index_hash(n, n)).sum()}

    def start() -> tuple[Array, None]:
        return (index_hash(n, n) % 8 < 3).astype(dtype), None

    return Problem(start, lambda alive, _: march(step, alive, steps, 10), check)


def heat_small(n: int, steps: int, dtype: DTypeLike, form: str) -> Problem:
    rate = 0.1

    def step(u: Array) -> Array:
        return u + rate * laplacian(u, form)

    def leap(u: Array, depth: int) -> Array:
        u = jnp.pad(u, depth, mode="wrap")
        for _ in range(depth):
            centre = u[1:-1, 1:-1]
            u = centre + rate * ((u[:-2, 1:-1] + u[2:, 1:-1]) + (u[1:-1, :-2] + u[1:-1, 2:]) - 4 * centre)
        return u

    def run(u: Array, _: None) -> Array:
        if form == "halo4":
            return leap(march(partial(leap, depth=4), u, steps // 4, 20), steps % 4)
        return march(step, u, steps, 100)

    def start() -> tuple[Array, None]:
        x, y = centres(n, 2)
        return bump(x - 0.5, y - 0.4).astype(dtype), None

    def check(u: Array) -> Check:
        return {"u_mean": mean(u), "u_spread": rms(u - mean(u)), "u_probe": probe(u)}

    return Problem(start, run, check)


BUILDERS = {
    "euler3d": euler3d,
    "elastic3d": elastic3d,
    "cahn-hilliard": cahn_hilliard,
    "ensemble": ensemble,
    "shot": shot,
    "channel-stats": channel_stats,
    "life": life,
    "heat-small": heat_small,
}


class Compiled:
    """The programs of one form. Compiling them puts nothing on the device."""

    def __init__(self, problem: Problem) -> None:
        inputs = jax.eval_shape(problem.start)
        self.start = jax.jit(problem.start).lower().compile()
        self.run = jax.jit(problem.run, donate_argnums=0).lower(*inputs).compile()
        self.check = jax.jit(problem.check).lower(jax.eval_shape(problem.run, *inputs)).compile()

    def timed(self) -> tuple[float, dict[str, float]]:
        """The seconds of the steps from a state that is already on the device, and the checks."""
        inputs = jax.block_until_ready(self.start())
        began = time.perf_counter()
        result = jax.block_until_ready(self.run(*inputs))
        seconds = time.perf_counter() - began
        return seconds, {key: value.item() for key, value in self.check(result).items()}


def measure(programs: dict[str, Compiled], runs: int) -> dict[str, Any]:
    """The better of two runs picks the form, and warms it up. With one form and one run, nothing else is done."""
    is_once = runs == 1 and len(programs) == 1
    trials = {form: min(it.timed()[0] for _ in range(2)) for form, it in programs.items() if not is_once}
    best = min(programs, key=lambda form: trials.get(form, 0.0))
    seconds, checks = zip(*(programs[best].timed() for _ in range(runs)), strict=True)
    device = jax.devices()[0].device_kind
    return {"runs": seconds, "checks": checks, "form": best, "forms": trials, "device": device, "jax": jax.__version__}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("name", choices=BUILDERS)
    parser.add_argument("--size", choices=("gpu", "cpu", "small"), help="if left out, the one that suits the device")
    parser.add_argument("--runs", type=int, default=5, help="timed runs; with 0 it only compiles")
    parser.add_argument("--form", help="try only this form")
    args = parser.parse_args()
    case = read_case(args.name, args.size or ("cpu" if jax.default_backend() == "cpu" else "gpu"))
    if args.form not in (None, *JAX_FORMS[args.name]):
        parser.error(f"the forms of {args.name} are {', '.join(JAX_FORMS[args.name])}")
    build = partial(BUILDERS[args.name], case.side, case.steps, DTYPES[case.number_type])
    programs = {form: Compiled(build(form)) for form in JAX_FORMS[args.name] if args.form in (None, form)}
    if args.runs > 0:
        print(json.dumps(measure(programs, args.runs)))


if __name__ == "__main__":
    main()

"""Times the suite in Python and in Rust, in turns, and saves the figures for docs/measurements/make_page.py.

Both must pass the checks of `cases.txt`, and give the same digest. It also times tracing, a short call, Ctrl-C and
copies.
"""

import argparse
import contextlib
import json
import signal
import statistics
import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from cases import read_case
from suite import MODELS, measure

import gridlark as gl

RELEASE = Path(__file__).resolve().parent.parent / "target/release"
RUNS = 5

Json = dict[str, Any]


def time_steps(name: str, device: str, runs: int) -> Json:
    """What `gridlark bench --bare` does."""
    case, began = read_case(name, "cpu" if device == "cpu" else "gpu"), time.perf_counter()
    model = MODELS[name](case.side)
    model.set_precision("f32" if case.number_type == "f32" else "f64")
    tracing, program, seconds = time.perf_counter() - began, model.compile(device), []
    for _ in range(runs):
        simulation, began = program.start(), time.perf_counter()
        simulation.run(case.steps)
        simulation.check_finite()
        seconds.append(time.perf_counter() - began)
        if wrong := case.mismatches({check: measure(simulation, check) for check in case.checks}):
            sys.exit(f"{name}: {wrong[0]}")
        digest = f"{simulation.digest():016x}"
        del simulation
    return {"seconds": statistics.median(seconds), "digest": digest, "tracing": tracing}


def run(*command: str | Path) -> tuple[Json, float]:
    """What it prints, and the seconds from its start to its exit."""
    began = time.perf_counter()
    printed = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    return json.loads(printed), time.perf_counter() - began


def compare(name: str, device: str, release: Path, turns: int) -> Json:
    def in_rust(runs: int) -> tuple[Json, float]:
        flags = ["--device", device, "--bare", "--runs", str(runs), "--json", "--quiet"]
        report, seconds = run(release / "gridlark", "bench", name, *flags)
        return report["benchmarks"][0], seconds

    def in_python(runs: int) -> tuple[Json, float]:
        return run(sys.executable, __file__, name, "--device", device, "--runs", str(runs))

    languages = {"rust": in_rust, "python": in_python}
    row: Json = {language: {"steps": [], "process": []} for language in languages}
    reports = []
    for _ in range(turns):
        for language, timed in languages.items():
            reports.append(timed(RUNS)[0])
            row[language]["steps"].append(reports[-1]["seconds"])
            row[language]["process"].append(timed(1)[1])
    if len(digests := {report["digest"] for report in reports}) > 1:
        sys.exit(f"{name}: the digests differ: {digests}")
    return row | {"tracing": statistics.median(report["tracing"] for report in reports[1::2])}


def least_seconds(call: Callable[[], object], number: int = 1) -> float:
    return min(timeit.repeat(call, number=number, repeat=9)) / number


def time_call(device: str, release: Path) -> Json:
    """One step of the model that `survey call` has."""
    model = gl.Model(gl.Grid(x=32, y=32, periodic=True))
    u = model.state("u", model.position()[0], on=gl.Place.CELLS)
    model.update(u, 0.25 * (u.at(x=1) + u.at(x=-1) + u.at(y=1) + u.at(y=-1)))
    simulation = model.compile(device).start()
    in_rust, _ = run(release / "examples/survey", "call", "--device", device)
    return {"rust": in_rust["seconds"], "python": least_seconds(lambda: simulation.run(1), 10_000)}


def time_interrupt(name: str, device: str) -> float:
    """The longest wait for `KeyboardInterrupt`, of ten at different moments of a run."""
    program = MODELS[name](read_case(name, "cpu" if device == "cpu" else "gpu").side).compile(device)
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    waits = []
    for delay in np.geomspace(0.002, 0.4, 10):
        simulation, began = program.start(), time.perf_counter()
        with contextlib.suppress(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, delay)
            simulation.run(10**12)
        waits.append(time.perf_counter() - began - delay)
        simulation.digest()
        del simulation
    return float(max(waits))


def time_copies(device: str, dtype: str) -> Json:
    """A state of 128 MiB, beside NumPy's copies of such an array."""
    array = np.ones((4096, 32768 // np.dtype(dtype).itemsize), dtype)
    model, other = gl.Model(gl.Grid(x=array.shape[1], y=array.shape[0], periodic=True)), array.copy()
    u = model.state("u", array)
    model.update(u, u.at(x=1))
    simulation = model.compile(device).start()
    return {
        "read": least_seconds(lambda: simulation["u"]),
        "copy": least_seconds(array.copy),
        "write": least_seconds(lambda: simulation.__setitem__("u", array)),
        "copyto": least_seconds(lambda: np.copyto(other, array)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help="only these models, or `calls`, `interrupts` or `copies`"
    )
    parser.add_argument("--device", choices=("cpu", "cuda"), required=True)
    parser.add_argument("--out", type=Path, help="such as docs/measurements/languages-h100.json")
    parser.add_argument("--release", type=Path, default=RELEASE, help="the folder of `gridlark` and `examples/survey`")
    parser.add_argument("--turns", type=int, default=5, help="the processes of each language")
    parser.add_argument("--runs", type=int, help="only time so many runs of one model in Python, and print that")
    arguments = parser.parse_args()
    device, out = arguments.device, arguments.out
    if arguments.runs:
        return print(json.dumps(time_steps(arguments.names[0], device, arguments.runs)))
    saved = json.loads(out.read_bytes()) if out and out.exists() else {}
    for name in arguments.names or [*MODELS, "calls", "interrupts", "copies"]:
        if name == "calls":
            saved[name] = time_call(device, arguments.release)
        elif name == "interrupts":
            saved[name] = {model: time_interrupt(model, device) for model in MODELS}
        elif name == "copies":
            saved[name] = {dtype: time_copies(device, dtype) for dtype in ("float64", "float32", "uint8")}
        else:
            # The first fills the kernel cache.
            compare(name, device, arguments.release, 1)
            saved[name] = compare(name, device, arguments.release, arguments.turns)
        print(name, json.dumps(saved[name]), flush=True)
        if out:
            lines = [f" {json.dumps(key)}: {json.dumps(row)}" for key, row in saved.items()]
            out.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    main()

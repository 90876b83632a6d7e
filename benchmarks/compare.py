"""Times the suite in Gridlark, JAX and native CUDA, in turns, and saves the figures for docs/measurements/make_page.py.

First all programs are compiled, side by side, into empty caches. Then one runs at a time, and each run is verified.
The file is saved after every row, and keeps the rows that this run leaves out.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cases import JAX_FORMS, read_case

HERE = Path(__file__).resolve().parent
STEP_RUNS = 5

Json = dict[str, Any]
Command = list[str | Path]


class RowError(Exception):
    """A program failed, or gave a wrong result."""


@dataclass(frozen=True)
class Programs:
    gridlark: Path
    device: str
    cache: Path

    @property
    def size(self) -> str:
        return "cpu" if self.device == "cpu" else "gpu"

    def run(self, command: Command) -> tuple[str, float]:
        """What it prints, and the seconds from its start to its exit."""
        settings = {
            "GRIDLARK_CACHE": str(self.cache / "gridlark"),
            "JAX_PLATFORMS": self.device,
            "JAX_COMPILATION_CACHE_DIR": str(self.cache / "jax"),
            "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
            # Otherwise the first of the processes that compile together would take most of the GPU's memory.
            "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
        }
        began = time.perf_counter()
        try:
            done = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True, check=False)
        except OSError as error:
            raise RowError(f"cannot run {command[0]}: {error.strerror}") from error
        if done.returncode != 0:
            raise RowError(f"`{' '.join(map(str, command))}` failed:\n{done.stdout}{done.stderr[-2000:]}")
        return done.stdout, time.perf_counter() - began

    def native_source(self, name: str) -> Path | None:
        source = HERE / "native" / f"{name.replace('-', '_')}.cu"
        return source if self.device == "cuda" and source.exists() else None

    def jax_command(self, name: str, form: str | None, runs: int) -> Command:
        only: Command = ["--form", form] if form else []
        return [sys.executable, HERE / "jax_suite.py", name, "--size", self.size, "--runs", str(runs), *only]

    def compile_commands(self, name: str, form: str | None) -> list[Command]:
        commands = [self.jax_command(name, it, 0) for it in JAX_FORMS[name] if form in (None, it)]
        commands.append([self.gridlark, "precompile", name, "--device", self.device])
        if source := self.native_source(name):
            commands.append(["nvcc", "-O3", "-arch=native", source, "-o", self.cache / name])
        return commands

    def time_gridlark(self, name: str, runs: int) -> tuple[Json, float]:
        flags = ["--device", self.device, "--bare", "--runs", str(runs), "--json"]
        text, seconds = self.run([self.gridlark, "bench", name, *flags])
        return json.loads(text)["benchmarks"][0], seconds

    def time_jax(self, name: str, form: str | None, runs: int) -> tuple[Json, float]:
        text, seconds = self.run(self.jax_command(name, form, runs))
        report, case = json.loads(text), read_case(name, self.size)
        if wrong := [mismatch for checks in report["checks"] for mismatch in case.mismatches(checks)]:
            raise RowError(f"in JAX, {wrong[0]}")
        return report, seconds

    def measure(self, name: str, form: str | None, processes: int) -> Json:
        ours, _ = self.time_gridlark(name, STEP_RUNS)
        theirs, _ = self.time_jax(name, form, STEP_RUNS)
        version = self.run([self.gridlark, "--version"])[0].split()[-1]
        least, most = ours["seconds_range"]
        row: Json = {
            "gridlark": {"version": version, "device": ours["device"], "steps": [least, ours["seconds"], most]},
            "jax": {
                "version": theirs["jax"],
                "form": theirs["form"],
                "forms": theirs["forms"],
                "steps": theirs["runs"],
            },
        }
        if self.native_source(name):
            native = json.loads(self.run([self.cache / name])[0])
            row["native"] = {"form": native["form"], "steps": [native["seconds"]]}
        turns = [(self.time_gridlark(name, 1)[1], self.time_jax(name, theirs["form"], 1)[1]) for _ in range(processes)]
        row["gridlark"]["process"], row["jax"]["process"] = zip(*turns, strict=True)
        return row


def describe(row: Json) -> str:
    spans = ((peer, span, times[span]) for span in ("steps", "process") for peer, times in row.items() if span in times)
    return ", ".join(f"{peer} {span} {statistics.median(seconds):.3g} s" for peer, span, seconds in spans)


def parse_row(text: str) -> tuple[str, str | None]:
    name, _, form = text.partition(":")
    if name not in JAX_FORMS:
        raise argparse.ArgumentTypeError(f"the names are {', '.join(JAX_FORMS)}")
    if form and form not in JAX_FORMS[name]:
        raise argparse.ArgumentTypeError(f"the forms of {name} are {', '.join(JAX_FORMS[name])}")
    return name, form or None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rows", nargs="*", type=parse_row, metavar="NAME[:FORM]", help="with FORM, JAX tries no other")
    parser.add_argument("--device", choices=("cpu", "cuda"), required=True)
    parser.add_argument("--out", type=Path, required=True, help="such as docs/measurements/suite-h100.json")
    parser.add_argument("--gridlark", type=Path, default=HERE.parent / "target/release/gridlark")
    parser.add_argument(
        "--processes", type=int, choices=range(1, 10), default=3, metavar="N", help="whole ones to time"
    )
    arguments = parser.parse_args()
    forms = dict(arguments.rows) or dict.fromkeys(JAX_FORMS)
    saved = json.loads(arguments.out.read_bytes()) if arguments.out.exists() else {}
    began, failed = time.perf_counter(), []

    with tempfile.TemporaryDirectory() as cache:
        programs = Programs(arguments.gridlark.resolve(), arguments.device, Path(cache))
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            commands = {name: programs.compile_commands(name, form) for name, form in forms.items()}
            builds = {name: [pool.submit(programs.run, it) for it in commands[name]] for name in forms}
        print(f"{time.perf_counter() - began:4.0f} s  compiled", flush=True)
        for name, form in forms.items():
            try:
                for build in builds[name]:
                    build.result()
                saved[name] = programs.measure(name, form, arguments.processes)
            except RowError as error:
                print(f"{name}: {error}", file=sys.stderr, flush=True)
                failed.append(name)
                continue
            lines = [f" {json.dumps(it)}: {json.dumps(saved[it])}" for it in JAX_FORMS if it in saved]
            arguments.out.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
            print(f"{time.perf_counter() - began:4.0f} s  {name}: {describe(saved[name])}", flush=True)
    if failed:
        sys.exit(f"not measured: {', '.join(failed)}")


if __name__ == "__main__":
    main()

"""Writes docs/performance.md and the README's table of speeds, from the files in this folder.

`performance.template` has the page's prose. `MACHINE.json` has what `gridlark bench --json` printed on that machine, with
a line for each of its commands. A machine that has no such file is left out.

`suite-MACHINE.json` has the suite beside JAX and CUDA, as `benchmarks/compare.py` wrote it.
`languages-MACHINE.json` has it in Python beside Rust, from `benchmarks/languages.py`.

`peers.json` has the shipped models beside other programs. Each entry holds both rates from one sitting, in which the
programs took turns, so no ratio mixes runs. Where they were timed in seconds, the rates are the work over that time.
After a change to that file, draw the chart again too:

    cargo run --example chart -- docs/measurements/peers.json > docs/speed.svg
"""

import argparse
import json
import math
import os
import re
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from string import Template
from typing import Any

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent

Json = dict[str, Any]


@dataclass(frozen=True)
class Machine:
    title: str
    # The arguments of each `gridlark bench`. The first gives the main table, and each of the others times one variant.
    commands: list[str]


MACHINES = {
    "h100": Machine(
        "H100",
        [
            "hydro convection lu solar landslide sobel-large julia heat wave --device cuda",
            "hydro --device opencl",
            "hydro --device cuda,cuda,cuda,cuda",
            "hydro --device cuda --choose group_cost=0",
            "lu --device cuda --choose layout=soa",
            "lu --device cuda --choose layout=aos",
            "lu --device cuda --choose distribution=fine",
            "lu --device cuda --choose k_policy=slabs,k_block=16",
        ],
    ),
    "xeon": Machine("Xeon", ["hydro convection lu solar landslide-small sobel julia-small heat wave --device cpu"]),
    "epyc": Machine(
        "EPYC", ["hydro-small convection lu-small solar landslide-small sobel julia-small heat wave --device cpu"]
    ),
}


def measure(name: str, gridlark: Path) -> None:
    """Saves a machine's reports. Each command gets an empty kernel cache, so nothing is tuned and start-up is cold."""
    reports = []
    for command in MACHINES[name].commands:
        with tempfile.TemporaryDirectory() as cache:
            arguments = [str(gridlark), "bench", *command.split(), "--json"]
            environment = os.environ | {"GRIDLARK_CACHE": cache}
            reports.append(subprocess.run(arguments, env=environment, stdout=subprocess.PIPE, check=True).stdout)
    (HERE / f"{name}.json").write_bytes(b"".join(reports))


def three_digits(value: float) -> str:
    rounded = float(f"{value:.3g}")
    return f"{rounded:.{max(0, 2 - math.floor(math.log10(rounded)))}f}"


def with_range(median: float, extremes: list[float]) -> str:
    return f"{three_digits(median)} ({three_digits(extremes[0])}–{three_digits(extremes[1])})"


def speed_up(times: float) -> str:
    """As the chart has it. One decimal is too coarse for a small ratio."""
    return f"**{times:.{2 if times < 2 else 1}f}×**"


def ratio(entry: Json) -> str:
    return speed_up(entry["gridlark_rate"] / entry["rate"])


def table(titles: list[str], rows: list[list[str]]) -> str:
    lines = ["| " + " | ".join(cells) + " |" for cells in [titles, *rows]]
    return "\n".join([lines[0], "|---" * len(titles) + "|", *lines[1:]])


def version(peers: list[Json]) -> str:
    versions = {entry["gridlark_version"] for entry in peers}
    if len(versions) != 1:
        sys.exit("peers.json mixes versions of Gridlark, and the page names only one")
    return str(versions.pop())


def peers_table(peers: list[Json]) -> str:
    def row(entry: Json) -> list[str]:
        theirs = f"{with_range(entry['rate'], entry['range'])} {entry['unit']}"
        ours = with_range(entry["gridlark_rate"], entry["gridlark_range"])
        return [f"`{entry['benchmark']}`", entry["machine"], entry["peer"], theirs, ours, ratio(entry)]

    return table(["Benchmark", "Machine", "Peer", "Peer's rate", "Gridlark's", "Ratio"], [row(it) for it in peers])


def headline(peers: list[Json]) -> str:
    rows = [[f"`{it['benchmark']}`", it["machine"], it["peer"], ratio(it)] for it in peers if it.get("in_readme")]
    return table(["Model", "Machine", "Compared with", f"Speed-up of Gridlark {version(peers)}"], rows)


def median_and_range(seconds: list[float]) -> str:
    if len(seconds) == 1:
        return three_digits(seconds[0])
    return with_range(statistics.median(seconds), [min(seconds), max(seconds)])


def suite_ratio(row: Json, peer: str, span: str) -> str:
    if peer not in row:
        return ""
    return speed_up(statistics.median(row[peer][span]) / statistics.median(row["gridlark"][span]))


def suite_section(machine: Machine, rows: Json) -> str:
    def suite_table(span: str, peers: dict[str, str]) -> str:
        def cells(name: str, row: Json) -> list[str]:
            times = [median_and_range(row[it][span]) if it in row else "" for it in ["gridlark", *peers]]
            return [f"`{name}`", *times, *(suite_ratio(row, peer, span) for peer in peers)]

        titles = [f"{span.capitalize()}, s", "Gridlark", *peers.values(), *(f"Over {it}" for it in peers.values())]
        return table(titles, [cells(name, row) for name, row in rows.items()])

    native = {"native": "CUDA"} if any("native" in row for row in rows.values()) else {}
    versions = {f"This version and JAX {row['jax']['version']}" for row in rows.values()}
    if len(versions) != 1:
        sys.exit(f"the suite of the {machine.title} mixes versions, and the page names only one")
    steps, process = suite_table("steps", {"jax": "JAX"} | native), suite_table("process", {"jax": "JAX"})
    return "\n\n".join([f"### The suite on the {machine.title}", f"{versions.pop()} took turns.", steps, process])


def suite_headline(machine: Machine, rows: Json) -> str:
    def cells(name: str, row: Json) -> list[str]:
        steps, process = (three_digits(statistics.median(row["gridlark"][span])) for span in ("steps", "process"))
        over_peers = [suite_ratio(row, peer, "steps") for peer in ("jax", "native")]
        return [f"`{name}`", steps, *over_peers, process, suite_ratio(row, "jax", "process")]

    titles = [f"Written plainly, {machine.title}", "Steps, s", "Over JAX", "Over CUDA", "Whole process, s", "Over JAX"]
    return table(titles, [cells(name, row) for name, row in rows.items()])


def languages_section(machine: Machine, rows: Json) -> str:
    def cells(name: str, row: Json) -> list[str]:
        steps, process = (
            [statistics.median(row[it][span]) for it in ("rust", "python")] for span in ("steps", "process")
        )
        others = [*process, row["tracing"], rows["interrupts"][name]]
        return [
            f"`{name}`",
            *map(three_digits, steps),
            f"**{steps[1] / steps[0]:.3f}**",
            *(f"{it:.3f}" for it in others),
        ]

    titles = ["Steps in Rust, s", "In Python", "Ratio", "Process in Rust, s", "In Python", "Tracing, s", "Ctrl-C, s"]
    suite = table([machine.title, *titles], [cells(name, row) for name, row in rows.items() if "tracing" in row])
    rust, python = (f"{1e6 * rows['calls'][language]:.1f}" for language in ("rust", "python"))
    copies = [[dtype, *(f"{1e3 * it:.1f}" for it in row.values())] for dtype, row in rows["copies"].items()]
    titles = ["128 MiB of", "Reading a state, ms", "`array.copy()`", "Writing a state, ms", "`np.copyto`"]
    call = f"`run(1)` on 32² cells takes {rust} µs from Rust, and {python} µs from Python."
    return "\n\n".join([suite, call, table(titles, copies)])


def report_row(benchmark: Json) -> list[str]:
    return [
        f"`{benchmark['name']}`",
        with_range(benchmark["seconds"], benchmark["seconds_range"]),
        f"{three_digits(benchmark['rate'])} {benchmark['unit']}",
        f"{benchmark['roof_share']:.0%} {benchmark['roof']}" if benchmark["roof"] else "",
        f"{benchmark['startup_seconds']:.1f}",
    ]


def read_reports(path: Path) -> list[list[Json]]:
    reports = [json.loads(line)["benchmarks"] for line in path.read_text(encoding="utf-8").splitlines()]
    for benchmark in (benchmark for report in reports for benchmark in report):
        # A note means fewer runs than were asked for, or a built-in case in place of the reference data.
        if not benchmark["verified"] or benchmark["runs"] != 3 or benchmark["note"]:
            sys.exit(f"{path.name}: `{benchmark['name']}` is not as the page describes it: {benchmark['note']}")
    return reports


def machine_section(machine: Machine, path: Path) -> str:
    main, *variants = read_reports(path)
    if 1 + len(variants) != len(machine.commands):
        sys.exit(f"{path.name} needs a line for each of its machine's {len(machine.commands)} commands")
    titles = ["Benchmark", "Seconds", "Rate", "Of the roof", "Start-up, s"]
    parts = [f"### {machine.title}", f"The device was `{main[0]['device']}`.", table(titles, [*map(report_row, main)])]
    if variants:
        rows = [
            [f"`{command}`", with_range(benchmark["seconds"], benchmark["seconds_range"])]
            for command, [benchmark] in zip(machine.commands[1:], variants, strict=True)
        ]
        parts += ["These runs vary the device, or force a choice:", table(["`gridlark bench`", "Seconds"], rows)]
    return "\n\n".join(parts)


def measured(kind: str) -> list[tuple[Machine, Json]]:
    files = [(machine, HERE / f"{kind}-{name}.json") for name, machine in MACHINES.items()]
    return [(machine, json.loads(path.read_bytes())) for machine, path in files if path.exists()]


def pages() -> dict[Path, str]:
    """The text that each page should have."""
    peers = json.loads((HERE / "peers.json").read_text(encoding="utf-8"))
    files = [(machine, HERE / f"{name}.json") for name, machine in MACHINES.items()]
    suites = measured("suite")
    performance = Template((HERE / "performance.template").read_text(encoding="utf-8")).substitute(
        version=version(peers),
        peers=peers_table(peers),
        methods="\n".join(f"- {entry['method']}" for entry in peers if "method" in entry),
        suite="".join(f"\n{suite_section(*suite)}\n" for suite in suites),
        languages="".join(f"\n{languages_section(*it)}\n" for it in measured("languages")),
        reports="\n\n".join(machine_section(machine, path) for machine, path in files if path.exists()),
    )
    before, _, after = re.split(r"<!-- /?speed -->", (ROOT / "README.md").read_text(encoding="utf-8"))
    tables = "\n\n".join([headline(peers), *(suite_headline(*suite) for suite in suites[:1])])
    readme = f"{before}<!-- speed -->\n{tables}\n<!-- /speed -->{after}"
    return {ROOT / "docs/performance.md": performance, ROOT / "README.md": readme}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--measure", choices=MACHINES, help="first run the benchmarks, as this machine")
    parser.add_argument("--gridlark", type=Path, default=ROOT / "target/release/gridlark", help="the command to time")
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if a page is out of date")
    arguments = parser.parse_args()
    if arguments.measure:
        measure(arguments.measure, arguments.gridlark.resolve())
    for path, text in pages().items():
        if not arguments.check:
            path.write_text(text, encoding="utf-8")
        elif path.read_text(encoding="utf-8") != text:
            sys.exit(f"{path.name} is out of date; run python3 docs/measurements/make_page.py")


if __name__ == "__main__":
    main()

"""The sizes of the suite and their expected results, from the file that `gridlark bench` uses."""

from dataclasses import dataclass
from pathlib import Path

CASES = Path(__file__).resolve().parent.parent / "crates/gridlark-models/src/suite/cases.txt"

ALL_SHIFTS = ("roll", "pad", "roll-fused", "pad-fused")
# The rows of the suite, each with the forms that `jax_suite.py` has for it.
JAX_FORMS = {
    "euler3d": ALL_SHIFTS,
    "elastic3d": ("roll", "pad"),
    "cahn-hilliard": ALL_SHIFTS,
    "ensemble": ("roll", "pad"),
    "shot": ("pad", "pad-fused"),
    "channel-stats": ALL_SHIFTS,
    "life": ALL_SHIFTS,
    "heat-small": ("roll", "pad", "halo4"),
}


@dataclass(frozen=True)
class Case:
    side: int
    steps: int
    number_type: str
    tolerance: float
    checks: dict[str, float]

    def mismatches(self, found: dict[str, float]) -> list[str]:
        return [
            f"{name} is {found[name]}, not {expected}"
            for name, expected in self.checks.items()
            if not abs(found[name] / expected - 1) <= self.tolerance
        ]


def read_case(name: str, size: str) -> Case:
    paragraphs = CASES.read_text(encoding="utf-8").split("\n\n")
    [words] = [paragraph.split() for paragraph in paragraphs if paragraph.startswith(f"{name} {size} ")]
    side, steps, number_type, tolerance, *checks = words[2:]
    values = dict(zip(checks[::2], map(float, checks[1::2]), strict=True))
    return Case(int(side), int(steps), number_type, float(tolerance), values)

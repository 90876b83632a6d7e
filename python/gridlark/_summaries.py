"""What objects show of themselves in a terminal or a notebook."""

import html
import json
from collections.abc import Iterable
from typing import Any

from ._quantities import Quantity


class Report(dict[str, Any]):
    """Results that print as the `gridlark` command prints them, and that have the keys of its `--json`."""

    def __init__(self, printout: tuple[str, str]) -> None:
        super().__init__(json.loads(printout[0]))
        self._text = printout[1]

    def __repr__(self) -> str:
        return self._text


class Summarised:
    """Shows a heading, and a row for each quantity."""

    __slots__ = ()

    def _summary(self) -> tuple[str, Iterable[Quantity]]:
        raise NotImplementedError

    def _table(self) -> tuple[str, list[list[str]]]:
        heading, quantities = self._summary()
        rows = []
        for it in quantities:
            axes = " × ".join(f"{dimension.name}: {dimension.length}" for dimension in it.dimensions)
            rows.append([it.role, it.name, str(it.dtype), axes or "scalar", it.unit or ""])
        return heading, rows

    def __repr__(self) -> str:
        heading, rows = self._table()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join([heading, *("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)])

    def _repr_html_(self) -> str:
        heading, rows = self._table()
        cells = ("".join(f'<td style="text-align: left">{html.escape(it)}</td>' for it in row) for row in rows)
        # MathJax would take a pair of dollar signs for a formula.
        table = "".join(f"<tr>{row}</tr>" for row in cells)
        return f'<div class="tex2jax_ignore mathjax_ignore"><b>{html.escape(heading)}</b><table>{table}</table></div>'

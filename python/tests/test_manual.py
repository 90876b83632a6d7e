"""The Python in the manual and the examples runs, and prints what they say."""

import doctest
import inspect
import math
import os
import re
import sys
import textwrap
from pathlib import Path

import pytest
from conftest import ROOT, output_of, rust_example

import gridlark as gl

EXAMPLES = ROOT / "examples/python"
PAGES = [page for page in sorted(ROOT.glob("docs/**/*.md")) if "import gridlark" in page.read_text()]
BLOCK = re.compile(r"```python\n(.*?)```\n(?:\n```text\n(.*?)```)?", re.DOTALL)
SHOWS_ERROR = "try:\n{}except gl.Error as error:\n    print(f'gridlark.errors.{{type(error).__name__}}: {{error}}')\n"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_prints_what_it_shows(page):
    blocks, source = BLOCK.findall(page.read_text()), ""
    for code, shown in blocks:
        source += SHOWS_ERROR.format(textwrap.indent(code, "    ")) if shown.startswith("gridlark.errors") else code
        source += "print(end='\\f')\n"
    Path("page.py").write_text(source)
    *printouts, _ = output_of(sys.executable, "-W", "error:::__main__", "page.py").split("\f")
    for (code, shown), printed in zip(blocks, printouts, strict=True):
        assert doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS), f"{code}\n{printed}"


def test_the_readmes_model_is_the_example_and_agrees_with_rust():
    assert BLOCK.search((ROOT / "README.md").read_text())[1] == (EXAMPLES / "heat.py").read_text()
    assert output_of(sys.executable, EXAMPLES / "heat.py") == output_of(rust_example("heat"))


def test_pips_compiler_serves_where_there_is_no_other(monkeypatch):
    pytest.importorskip("ziglang")
    Path("bin").mkdir()
    monkeypatch.setenv("PATH", os.path.abspath("bin"))
    monkeypatch.delenv("CC", raising=False)
    spots = [sys.executable, EXAMPLES / "spots.py", "--cells", "40", "--steps", "50", "--device"]
    assert len({re.search(r"digest .*", output_of(*spots, device))[0] for device in ("cpu", "reference")}) == 1


def test_the_tsunami_has_the_speed_of_long_waves_and_keeps_its_water():
    minutes, level = map(float, re.findall(r"\d+\.\d+", output_of(sys.executable, EXAMPLES / "tsunami.py")))
    assert minutes == pytest.approx(200e3 / math.sqrt(9.81 * 4000) / 60, abs=0.1)
    assert level == pytest.approx(15 * math.sqrt(math.pi) / 2 / 600, abs=1e-6)
    assert Path("tsunami.png").exists()


def test_the_notebook_finds_onsagers_magnetisation():
    nbformat, nbclient = pytest.importorskip("nbformat"), pytest.importorskip("nbclient")
    from jupyter_client import AsyncKernelManager

    notebook = nbformat.read(EXAMPLES / "ising.ipynb", 4)
    nbclient.NotebookClient(notebook, km=AsyncKernelManager(transport="ipc")).execute(cleanup_kc=True)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    [printed] = [output.text for output in outputs if output.get("name") == "stdout"]
    measured, exact = map(float, re.findall(r"\d\.\d+", printed))
    assert measured == pytest.approx(exact, abs=0.002) and exact == 0.911
    kinds = [kind for output in outputs for kind in output.get("data", {})]
    assert (kinds.count("image/png"), kinds.count("text/html")) == (2, 1)


def test_every_public_name_has_a_docstring_and_the_packages_own_is_true():
    things = [getattr(module, name) for module in (gl, gl.models) for name in module.__all__]
    members = [it for thing in things if inspect.isclass(thing) for name, it in vars(thing).items() if name[0] != "_"]
    assert [it for it in things + members if (callable(it) or isinstance(it, property)) and not it.__doc__] == []
    failed, tried = doctest.testmod(gl)
    assert failed == 0 < tried

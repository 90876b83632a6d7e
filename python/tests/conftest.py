import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def need(what, is_present):
    """Skips the test, unless nothing may be skipped."""
    if not is_present:
        assert "GRIDLARK_REQUIRE_BACKENDS" not in os.environ, f"this test needs {what}"
        pytest.skip(f"for want of {what}")


def script(source, name="script.py"):
    """The command that runs this source, which it saves in the working folder."""
    Path(name).write_text("import numpy as np\nimport gridlark as gl\n" + textwrap.dedent(source))
    return [sys.executable, name]


def output_of(*command, status=0):
    done = subprocess.run(command, capture_output=True, text=True, timeout=280, check=False)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout if status == 0 else done.stderr


def rust_example(name):
    """`scripts/test` has built it."""
    path = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "debug/examples" / name
    need(path, path.exists())
    return path

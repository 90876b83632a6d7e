"""The compiled part of Gridlark. It stands apart from `gridlark`, so that the command starts without NumPy."""

import signal
import sys

from . import core


def main() -> int:
    """Runs the `gridlark` command."""
    # The command handles this signal itself, as it does without Python.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return core.command(["gridlark", *sys.argv[1:]], core.__file__)

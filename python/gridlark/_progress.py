"""The progress bar."""

import sys
import time
from typing import Any

# A shorter call is over before anybody wonders.
PATIENCE_SECONDS = 1.0


class Progress:
    """Is told the steps that a call has taken and the model's time, between two batches. A short call has only one.

    If `is_wanted` is `None`, the bar appears after a moment, and only in a terminal or a notebook.
    """

    __slots__ = ("_bar", "_began", "_end_time", "_is_wanted", "_steps")

    def __init__(self, is_wanted: bool | None, steps: int | None, end_time: float | None = None) -> None:
        self._is_wanted, self._steps, self._end_time, self._began = is_wanted, steps, end_time, time.monotonic()
        self._bar: Any = self._open(0) if is_wanted else None

    def __call__(self, steps: int, model_time: float) -> None:
        done = steps if self._end_time is None else min(model_time, self._end_time)
        if self._is_wanted is None and time.monotonic() - self._began > PATIENCE_SECONDS:
            self._is_wanted = "ipykernel" in sys.modules or sys.stderr is not None and sys.stderr.isatty()
            self._bar = self._open(done) if self._is_wanted else None
        if self._bar is not None:
            self._bar.update(done - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()

    def _open(self, done: float) -> Any:
        from tqdm import tqdm

        if self._end_time is None:
            return tqdm(total=self._steps, initial=done, unit=" steps", leave=False)
        return tqdm(total=self._end_time, initial=done, unit=" of time", unit_scale=True, leave=False)

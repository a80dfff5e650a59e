"""One line of progress for long runs, on a terminal only."""

from __future__ import annotations

import contextlib
import datetime
import shutil
import sys
import time
from collections.abc import Iterator

from .._base.devices import local_rank

_QUIET_SECONDS = 2.0
_BAR_WIDTH = 20
_ERASE = "\r\x1b[K"


class Progress:
    def __init__(self, total: int) -> None:
        self._total, self._done = max(total, 1), 0
        self._started = time.monotonic()
        self._is_wanted = local_rank() == 0 and sys.stderr.isatty()

    @contextlib.contextmanager
    def step(self, label: str) -> Iterator[None]:
        """The line shows only while the step computes, so that what callbacks print never mixes with it."""
        elapsed = time.monotonic() - self._started
        shows = self._is_wanted and self._done and elapsed >= _QUIET_SECONDS
        if shows:
            left = datetime.timedelta(seconds=round(elapsed / self._done * max(self._total - self._done, 0)))
            bar = ("#" * (_BAR_WIDTH * self._done // self._total)).ljust(_BAR_WIDTH, "-")[:_BAR_WIDTH]
            line = f"{label} [{bar}] {self._done}/{self._total} steps, {left} left"
            print(line[: shutil.get_terminal_size().columns - 1], end="", file=sys.stderr, flush=True)
        try:
            yield
        finally:
            self._done += 1
            if shows:
                print(_ERASE, end="", file=sys.stderr, flush=True)

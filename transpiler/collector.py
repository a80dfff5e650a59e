"""Keep Python's cycle collector away from syntax trees, which it would walk many times and never free."""

from __future__ import annotations

import atexit
import contextlib
import gc
from collections.abc import Iterator

# Objects made and not freed since the last collection.
_MOST_UNCOLLECTED = 500_000


@contextlib.contextmanager
def paused() -> Iterator[None]:
    """Around a command, which calls `collect_if_due` between projects."""
    was_on = gc.isenabled()
    gc.disable()
    atexit.unregister(gc.freeze)
    atexit.register(gc.freeze)  # the interpreter's last collection would free nothing that matters
    try:
        yield
    finally:
        spare_the_living()
        if was_on:
            gc.enable()


def spare_the_living() -> None:
    """Move every object to the oldest generation without looking at it, if the collector is paused."""
    if not gc.isenabled():
        gc.freeze()
        gc.unfreeze()


def collect_if_due() -> None:
    if gc.get_count()[0] > _MOST_UNCOLLECTED:
        gc.collect(0)

"""The conditions that recomputed code first ran under, which hold again when the backward pass replays it."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any, TypeVar

Reentry = Callable[[], AbstractContextManager[Any]]
_Capture = TypeVar("_Capture", bound=Callable[[], Reentry | None])

_captures: list[Callable[[], Reentry | None]] = []


class _Replays(threading.local):
    depth = 0


_replays = _Replays()


def is_replaying() -> bool:
    """Whether recomputed code is running for the second time, when its effects must not repeat."""
    return _replays.depth > 0


def carry_into_replays(capture: _Capture) -> _Capture:
    """Register state that a replay must share with the first pass, such as a torch function mode.

    `capture` is called before each recomputed cell or primitive. It returns None if there is nothing to carry, or a
    function that makes a context manager. That is entered around every replay, perhaps on another thread.
    """
    _captures.append(capture)
    return capture


class Conditions:
    def __init__(self) -> None:
        self._reentries = [reentry for capture in _captures if (reentry := capture())]

    @contextlib.contextmanager
    def restored(self) -> Iterator[None]:
        _replays.depth += 1
        try:
            with contextlib.ExitStack() as stack:
                for reentry in self._reentries:
                    stack.enter_context(reentry())
                yield
        finally:
            _replays.depth -= 1

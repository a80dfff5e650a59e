"""Room to recurse: a chain of a thousand additions is a tree a thousand nodes deep."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from typing import TypeVar

_T = TypeVar("_T")
_STACK_BYTES = 255 << 20  # Windows refuses 256 MiB or more
_RECURSION_LIMIT = 50_000
_THREAD_NAME = "mstorch-deep-stack"


def with_deep_stack(function: Callable[[], _T]) -> _T:
    """`function` must write nothing, since Ctrl-C does not wait for it."""
    if threading.current_thread().name == _THREAD_NAME:
        return function()
    results: list[_T] = []
    errors: list[BaseException] = []

    def run() -> None:
        try:
            results.append(function())
        except BaseException as error:
            errors.append(error)

    limit, size = sys.getrecursionlimit(), threading.stack_size(_STACK_BYTES)
    sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
    thread = threading.Thread(target=run, name=_THREAD_NAME, daemon=True)
    try:
        thread.start()
    finally:
        threading.stack_size(size)
    thread.join()
    # Not on an interruption: a thread that is still far past the limit would abort the interpreter.
    sys.setrecursionlimit(limit)
    if errors:
        raise errors[0]
    return results[0]

"""What a rank says when a collective fails, which is usually another rank's fault."""

from __future__ import annotations

import contextlib
import functools
import sys
import time
from types import TracebackType

from .._base.origin import RUNTIME

_LOST_PEER = ("connection closed", "connection reset", "broken pipe", "remote process exited")
_TIMED_OUT = ("timed out", "timeout")
_GRACE_SECONDS = 10


class Advice:
    text = "If one has failed, its own error is the cause; look for it on the other machines too."


def _is_from_torch(error: BaseException, traceback: TracebackType | None) -> bool:
    while traceback and traceback.tb_next:
        traceback = traceback.tb_next
    module = traceback.tb_frame.f_globals.get("__name__", "") if traceback else ""
    return isinstance(error, RuntimeError) and f"{module}.".startswith(("torch.", RUNTIME))


@functools.cache
def watch() -> None:
    previous = sys.excepthook

    def explain(kind: type[BaseException], error: BaseException, traceback: TracebackType | None) -> None:
        message = str(error).lower() if _is_from_torch(error, traceback) else ""
        if any(text in message for text in _LOST_PEER):
            # If the peer died, the launcher ends this rank meanwhile, and the peer's traceback is the only one.
            time.sleep(_GRACE_SECONDS)
        previous(kind, error, traceback)
        if any(text in message for text in (*_LOST_PEER, *_TIMED_OUT)):
            with contextlib.suppress(OSError):
                print(f"mstorch: a collective was not joined by every rank. {Advice.text}", file=sys.stderr, flush=True)

    sys.excepthook = explain

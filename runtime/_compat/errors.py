"""Let a handler catch torch's errors under the types that MindSpore raises for the same cause."""

from __future__ import annotations

import dis
import re
import sys
import traceback

__all__ = ["catching"]

# torch has one type for most of them, so the message decides. The first match counts.
_CAUSES = {
    RuntimeError: re.compile(r"out of memory|CUDA|NCCL|[Gg]loo|mat1 and mat2 shapes|modified by an inplace"),
    IndexError: re.compile(r"index .* is out of|[Tt]oo many indices|used as indices"),
    TypeError: re.compile(r"dtype|scalar type|not implemented for|[Ii]nput type|result type"),
    ValueError: re.compile(
        r"shape|size|[Dd]imension|channels|ambiguous|converted to Scalar|out of range|non-empty|should contain|[1-5]D "
    ),
}
_RAISE = dis.opmap["RAISE_VARARGS"]


def catching(*kinds: type[BaseException]) -> tuple[type[BaseException], ...]:
    """For `except catching(ValueError):`, which Python evaluates while the error is being handled."""
    error = sys.exc_info()[1]
    if error is None or type(error) not in (RuntimeError, IndexError, NotImplementedError) or _is_programs_own(error):
        return kinds
    meant = next((kind for kind, cause in _CAUSES.items() if cause.search(str(error))), type(error))
    return (*kinds, type(error)) if issubclass(meant, kinds) else kinds


def _is_programs_own(error: BaseException) -> bool:
    """Whether a `raise` outside torch, or a list's subscript, is its source."""
    frame, _ = list(traceback.walk_tb(error.__traceback__))[-1]
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    is_raised = last is not None and frame.f_code.co_code[last.tb_lasti] == _RAISE
    is_torchs = frame.f_globals.get("__name__", "").startswith("torch.")
    return (is_raised and not is_torchs) or "index out of range" in str(error).removeprefix("selected index k")

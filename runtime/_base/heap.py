"""Make glibc give back the whole weights that a rank holds for a moment.

It keeps small freed blocks apart, so that the holes between them never fit the next aligned tensor. On a CPU those
holes add up to more than the whole model.
"""

from __future__ import annotations

import ctypes
import platform

_MMAP_THRESHOLD = -3
_LEAST_MAPPED, _LARGE_MODEL = 2**19, 2**25  # bytes


class _Passed:
    total = 0


def note_passing(size: int) -> None:
    """A weight of this many bytes is made on the host, and dropped. A small model is not worth fresh pages."""
    before, _Passed.total = _Passed.total, _Passed.total + size
    if before < _LARGE_MODEL <= _Passed.total and platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_MMAP_THRESHOLD, _LEAST_MAPPED)
        libc.malloc_trim(0)

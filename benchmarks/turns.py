"""Compare the wall time of two calls that take turns in one process."""

import ctypes
import platform
import statistics
import time

import torch

_TRIM_THRESHOLD, _MMAP_MAX = -1, -4


def keep_freed_memory():
    """As CUDA's allocator does. Otherwise glibc's layout decides, by luck, which side pays for fresh pages."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_TRIM_THRESHOLD, 2**31 - 1)
        mallopt(_MMAP_MAX, 0)


def without_modes(run):
    """For hand-written code, which would not have the runtime's default device or its watch over sharded weights."""

    def plain(*args):
        with torch._C.DisableTorchFunction():
            return run(*args)

    return plain


def timed(run, clock=time.perf_counter):
    start = clock()
    run()
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return clock() - start


def in_turns(ours, theirs, seconds=0, at_least=10, clock=time.perf_counter):
    """Each side's median seconds, and the median ratio of neighbouring calls, which other load disturbs least."""
    for run in (ours, theirs) * 3:
        timed(run)
    pairs, end = [], time.perf_counter() + seconds
    while len(pairs) < at_least or time.perf_counter() < end:
        pairs.append((timed(ours, clock), timed(theirs, clock)))
    return *map(statistics.median, zip(*pairs, strict=True)), statistics.median(a / b for a, b in pairs)


def peak_memory(run):
    """What a call adds to the CUDA memory in use, at its peak."""
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    run()
    return torch.cuda.max_memory_allocated() - before


def row(title, figures, aim):
    ours, theirs, ratio = figures
    verdict = "holds" if round(ratio, 2) <= aim else "MISSED"
    return f"{title:26} {ours * 1e3:8.2f} ms / {theirs * 1e3:8.2f} ms = {ratio:.2f} (target {aim}, {verdict})"

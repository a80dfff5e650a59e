"""Compare the wall time of two calls that take turns in one process."""

import argparse
import ctypes
import itertools
import os
import platform
import statistics
import time
import warnings

import torch

import mstorch.runtime as mst

os.environ.setdefault("KINETO_LOG_LEVEL", "6")  # the profiler would log each start and stop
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


def clock(options):
    """On a CPU, the time of this process, which other load disturbs less."""
    return time.perf_counter if options.device == "cuda" else time.process_time


def set_default_device(device):
    """The runtime leaves the CPU as no default at all. Here it is one, so that it costs what CUDA does."""
    mst.set_context(device_target="GPU" if device == "cuda" else "CPU")
    if device == "cpu":
        torch.set_default_device("cpu")
    mst.explicit_devices()  # as a converted script does


def set_up(description):
    """Read a step benchmark's options and prepare the process. Also gives the variants to time, as lists of words."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu", help="cuda adds both options below")
    parser.add_argument("--bf16", action="store_true", help="also under autocast")
    parser.add_argument("--compile", action="store_true", help="also compiled block by block")
    parser.add_argument("--backend", default="inductor", help="for the compiled rows")
    parser.add_argument("--small", action="store_true", help="only small sizes, which is quick")
    parser.add_argument("--seconds", type=float, default=8, help="for each comparison")
    options = parser.parse_args()
    on_cuda = options.device == "cuda"
    if on_cuda and not torch.cuda.is_available():
        parser.error("torch sees no CUDA device")
    set_default_device(options.device)
    torch.set_grad_enabled(False)  # as a converted script does
    keep_freed_memory()
    dtypes = [[], ["bf16"]] if options.bf16 or on_cuda else [[]]
    modes = [[], ["compiled"]] if options.compile or on_cuda else [[]]
    return options, [dtype + mode for mode in modes for dtype in dtypes]


def host_waits(run):
    """How often a call waits for the CUDA device."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        torch.cuda.set_sync_debug_mode("warn")
        try:
            run()
        finally:
            torch.cuda.set_sync_debug_mode("default")
    return sum("called a synchronizing" in str(each.message) for each in caught)


def peak_memory(run, device="cuda"):
    """What a call adds to the memory that tensors hold, at its peak."""
    if device == "cpu":
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU], profile_memory=True) as profile:
            run()
        events = (each for each in profile.profiler.kineto_results.events() if each.name() == "[memory]")
        return max(itertools.accumulate(each.nbytes() for each in sorted(events, key=lambda each: each.start_ns())))
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    run()
    return torch.cuda.max_memory_allocated() - before


def row(title, figures, aim):
    ours, theirs, ratio = figures
    verdict = "holds" if round(ratio, 2) <= aim else "MISSED"
    return f"{title:30} {ours * 1e3:8.2f} ms / {theirs * 1e3:8.2f} ms = {ratio:.2f} (target {aim}, {verdict})"

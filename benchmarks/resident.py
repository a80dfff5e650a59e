"""The growth of resident memory during a call, as Linux reports it."""

import re
from pathlib import Path

import torch
import torch.distributed as dist


def _resident(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024


def peak_growth(run):
    """The call's result, and the peak in bytes on the worst rank."""
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, result = _resident("VmRSS"), run()
    dist.all_reduce(peak := torch.tensor(_resident("VmHWM") - before), dist.ReduceOp.MAX)
    return result, int(peak)

"""Choose this process's device. It becomes torch's default, so parameters, constants and batches all land on it."""

from __future__ import annotations

import functools
import os
import sys

import torch

OVERRIDE = "MSTORCH_DEVICE"
ACCELERATORS = ("Ascend", "GPU", "Davinci")


def local_rank() -> int:
    return int(os.environ.get("LOCAL_RANK", "0"))


@functools.cache
def notice(message: str) -> None:
    """Say something once for the whole machine."""
    if local_rank() == 0:
        print(f"mstorch: {message}", file=sys.stderr)


def device_for(target: str, device_id: int = 0) -> torch.device:
    if target != "CPU" and target not in ACCELERATORS:
        raise ValueError(f"device_target is 'Ascend', 'GPU' or 'CPU', not {target!r}")
    kind = os.environ.get(OVERRIDE) or ("cpu" if target == "CPU" else "cuda")
    if kind != "cuda":
        return torch.device(kind)
    if not torch.cuda.is_available():
        notice("CUDA is not available, so this runs on the CPU")
        return torch.device("cpu")
    is_one_of_several = int(os.environ.get("LOCAL_WORLD_SIZE", "1")) > 1
    index, count = local_rank() if is_one_of_several else device_id, torch.cuda.device_count()
    if index >= count:
        raise ValueError(f"This process needs CUDA device {index}, but the machine has {count}")
    return torch.device("cuda", index)


def use_device(device: torch.device) -> None:
    if device.type == "cuda":
        torch.cuda.set_device(device)
    if device != current_device():
        # Any default device costs a little on every torch call, so the CPU is left as no default at all.
        torch.set_default_device(None if device.type == "cpu" else device)


def current_device() -> torch.device:
    return torch.empty(0).device

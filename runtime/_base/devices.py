"""Choose this process's device. It becomes torch's default, so parameters, constants and batches all land on it."""

from __future__ import annotations

import functools
import os
import sys
import threading
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from types import FrameType
from typing import Any

import torch

from .autograd import function_modes
from .launchers import TORCHRUN, current_launch
from .steps import step_device

OVERRIDE = "MSTORCH_DEVICE"
ACCELERATORS = ("Ascend", "GPU", "Davinci")
_VISIBLE = "CUDA_VISIBLE_DEVICES"


def local_rank() -> int:
    return current_launch().local_rank


@functools.cache
def notice(message: str) -> None:
    """Say something once for the whole machine."""
    if local_rank() == 0:
        print(f"mstorch: {message}", file=sys.stderr)


def device_for(target: str, device_id: int | None = None) -> torch.device:
    if target != "CPU" and target not in ACCELERATORS:
        raise ValueError(f"device_target is 'Ascend', 'GPU' or 'CPU', not {target!r}")
    kind = os.environ.get(OVERRIDE) or ("cpu" if target == "CPU" else "cuda")
    if kind != "cuda":
        return torch.device(kind)
    if not torch.cuda.is_available():
        notice("CUDA is not available, so this runs on the CPU")
        return torch.device("cpu")
    return torch.device("cuda", _card(device_id, torch.cuda.device_count()))


def _card(device_id: int | None, cards: int) -> int:
    """An index into the visible cards. Ranks that share a machine must not all take the one that a program names."""
    launch, visible = current_launch(), os.environ.get(_VISIBLE)
    seen = f"{cards} CUDA device{'' if cards == 1 else 's'}" + (f" ({_VISIBLE}={visible})" if visible else "")
    # A scheduler or a script may show each rank one card, its own. torchrun shows all ranks the same.
    if launch.size > 1 and cards == 1 and visible and launch.launcher != TORCHRUN:
        return 0
    if (ranks := launch.local_size or launch.local_rank + 1) > cards:
        raise ValueError(
            f"At least {ranks} ranks were started on this machine, which shows {seen}. Each rank needs its own: "
            f"start fewer, or set {OVERRIDE}=cpu"
        )
    choices = (device_id, launch.device_id) if launch.local_size == 1 else (launch.device_id, launch.local_rank)
    index = next((choice for choice in choices if choice is not None), 0)
    if not 0 <= index < cards:
        raise ValueError(f"This process is to use CUDA device {index}, but sees {seen}")
    if device_id not in (None, 0, index):
        notice(f"ranks that share a machine take its cards in order, not device_id={device_id}: set {_VISIBLE}")
    return index


@dataclass(frozen=True)
class _Choice:
    device: torch.device
    process: int  # CUDA cannot follow a fork
    mode: weakref.ref[Any]  # torch drops it when the program sets another default


_choice: _Choice | None = None
_this_thread = threading.local()


def _chosen_device() -> torch.device | None:
    return _choice.device if _choice and _choice.mode() is not None and _choice.process == os.getpid() else None


def use_device(device: torch.device) -> None:
    """Make `device` the default of this thread, and of those that start later."""
    global _choice
    if device.type == "cuda":
        torch.cuda.set_device(device)
    if device != (step_device() or torch.empty(0).device):
        vars(_this_thread).clear()
        # Any default device costs a little on every torch call, so the CPU is left as no default at all.
        torch.set_default_device(None if device.type == "cpu" else device)
    if device != _chosen_device():
        modes = [] if device.type == "cpu" else function_modes()
        _choice = _Choice(device, os.getpid(), weakref.ref(modes[0])) if modes else None
    if _choice:
        _watch_new_threads()


def _watch_new_threads() -> None:
    if not isinstance(threading.getprofile(), _AtThreadStart):
        threading.setprofile(_AtThreadStart(threading.getprofile()))


class _NewThreads:
    record_graphs = True


def no_grad_in_any_thread() -> None:
    """Turn gradient mode off here, and in the threads that start later. torch keeps it for each thread."""
    torch.set_grad_enabled(False)
    _NewThreads.record_graphs = False
    _watch_new_threads()


def current_device() -> torch.device:
    """The default device, also during a step that has taken it away."""
    device = step_device() or torch.empty(0).device
    if _choice is None or device.type != "cpu" or function_modes():
        return device
    return _chosen_device() or device  # in a thread that was running before the choice


@dataclass(frozen=True)
class _AtThreadStart:
    """Python's only call at the start of a thread is to its profiler. This one gives way to the real one at once."""

    profiler: Callable[..., object] | None

    def __call__(self, frame: FrameType, event: str, argument: Any) -> None:
        sys.setprofile(self.profiler)
        torch.set_grad_enabled(_NewThreads.record_graphs)
        if device := _chosen_device():
            use_in_this_thread(device)
        if self.profiler:
            self.profiler(frame, event, argument)


class _ThreadDefault:
    def __init__(self, device: torch.device) -> None:
        self._device, self._thread = device, threading.get_ident()
        device.__enter__()

    def __del__(self) -> None:
        # Left to torch, the mode is freed after the thread has ended, which aborts a process that is exiting.
        if self._thread == threading.get_ident():
            self._device.__exit__(None, None, None)


def use_in_this_thread(device: torch.device) -> None:
    """For a thread that has just started. torch keeps the default device and the current card for each thread."""
    if device.type == "cuda":
        torch.cuda.set_device(device)
    vars(_this_thread).clear()
    if device.type != "cpu" or _chosen_device():
        _this_thread.default = _ThreadDefault(device)

"""Training steps without torch's default device, which is a mode that slows every call of torch."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import torch
from torch.nn.modules.module import (
    register_module_buffer_registration_hook,
    register_module_parameter_registration_hook,
)

from .autograd import has_device_mode, put_back_default_device, take_default_device

_Result = TypeVar("_Result")


class _Step(threading.local):
    are_devices_explicit = False  # of the class, and so for all threads

    def __init__(self) -> None:
        self.device: torch.device | None = None


_step = _Step()


def explicit_devices(are_explicit: bool = True) -> None:
    """Say that whatever a step runs names the device of each new tensor, so that steps need no default device."""
    _Step.are_devices_explicit = are_explicit


def step_device() -> torch.device | None:
    """The `device` to give a factory: the default that this step has taken away, or None where torch knows it."""
    return None if _step.device is None or has_device_mode() else _step.device


def as_step(function: Callable[..., _Result], /, *args: Any) -> _Result:
    """Call a gradient function or an update. Under `with torch.device(...)`, or any other mode, the default stays."""
    if not _Step.are_devices_explicit or torch.compiler.is_compiling() or (mode := take_default_device()) is None:
        return function(*args)
    _step.device = device = mode.device
    hooks = [] if device.type == "cpu" else [register(_placed) for register in _REGISTRATIONS]
    try:
        return function(*args)
    finally:
        _step.device = None
        put_back_default_device(mode)
        for hook in hooks:
            hook.remove()


@contextlib.contextmanager
def default_device_back() -> Iterator[None]:
    """For a cell's constructor that runs during a step."""
    with step_device() or contextlib.nullcontext():
        yield


def _placed(module: torch.nn.Module, name: str, value: Any) -> torch.Tensor | None:
    """A stock layer that is built during a step has no other way to learn the device."""
    is_stock = any(
        each.__module__.startswith("torch.nn.") for each in type(module).__mro__ if each is not torch.nn.Module
    )
    if not (is_stock and value is not None and value.is_cpu and (device := step_device())):
        return None
    moved: torch.Tensor = value.detach().to(device)
    return torch.nn.Parameter(moved, value.requires_grad) if isinstance(value, torch.nn.Parameter) else moved


_REGISTRATIONS: Any = (register_module_parameter_registration_hook, register_module_buffer_registration_hook)

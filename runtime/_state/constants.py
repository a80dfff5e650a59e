"""Put host values on a device. `torch.tensor(..., device="cuda")` would first wait for all the work queued there."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
import torch

from .._base.devices import current_device
from .._base.running import running
from .._base.steps import step_device

# Pinned memory is cached for good, so weights do not pass through it. Batches use the same blocks again.
_MOST_PINNED_ELEMENTS = 1 << 16
HOST_VALUES = "_mstorch_host_values"  # on a meta tensor that was made from data


def constant(data: Any, dtype: torch.dtype | None = None, device: torch.device | str | None = None) -> torch.Tensor:
    """A number, a nested sequence or an array as a tensor. On the CPU it shares an array's memory."""
    make: Any = torch.as_tensor if isinstance(data, np.ndarray) else torch.tensor
    is_traced = torch.compiler.is_compiling() or running.guard is not None  # a tracer must see the values
    target = None if is_traced else current_device() if device is None else torch.device(device)
    if target is None or target.type == "cpu":
        result: torch.Tensor = make(data, dtype=dtype, device=device or step_device())
        return result
    host: torch.Tensor = make(data, dtype=dtype, device="cpu")
    if host.ndim == 0:
        number: Any = host.tolist()
        return torch.full((), number, dtype=host.dtype, device=target)
    if target.type == "cuda" and 0 < host.numel() <= _MOST_PINNED_ELEMENTS:
        return host.pin_memory().to(target, non_blocking=True)
    return host.to(target)


def with_values(x: torch.Tensor, device: torch.device, saved: torch.Tensor | None = None) -> torch.Tensor:
    """A constant on `device`. A meta one takes `saved`, or the data that it was made from, or stays as it is."""
    if not x.is_meta:
        return x.to(device)
    values = getattr(x, HOST_VALUES, None) if saved is None and x._version == 0 else saved
    return x if values is None or values.shape != x.shape else values.to(device, x.dtype, copy=True)


def batch_on_device(array: np.ndarray[Any, Any]) -> torch.Tensor:
    """On CUDA the copy runs on a stream of its own, beside the earlier steps that the device is still working on."""
    array, device = array if array.flags.c_contiguous else array.copy(), current_device()
    if device.type != "cuda" or array.size <= _MOST_PINNED_ELEMENTS or running.guard is not None:
        return constant(array)
    copying, computing = _copying_stream(device), torch.cuda.current_stream(device)
    with torch.cuda.stream(copying):
        batch = torch.as_tensor(array, device="cpu").pin_memory().to(device, non_blocking=True)
    computing.wait_stream(copying)
    batch.record_stream(computing)
    return batch


@functools.cache
def _copying_stream(device: torch.device) -> torch.cuda.Stream:
    return torch.cuda.Stream(device)

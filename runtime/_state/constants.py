"""Put host values on a device. `torch.tensor(..., device="cuda")` would first wait for all the work queued there."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch

from .._base.devices import current_device
from .._base.running import running

# Pinned memory is cached for good, so weights and batches do not pass through it.
_MOST_PINNED_ELEMENTS = 1 << 16
HOST_VALUES = "_mstorch_host_values"  # on a meta tensor that was made from data


def constant(data: Any, dtype: torch.dtype | None = None, device: torch.device | str | None = None) -> torch.Tensor:
    """A number, a nested sequence or an array as a tensor. On the CPU it shares an array's memory."""
    make: Any = torch.as_tensor if isinstance(data, np.ndarray) else torch.tensor
    is_traced = torch.compiler.is_compiling() or running.guard is not None  # a tracer must see the values
    target = None if is_traced else current_device() if device is None else torch.device(device)
    if target is None or target.type == "cpu":
        result: torch.Tensor = make(data, dtype=dtype, device=device)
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

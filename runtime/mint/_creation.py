"""Functions that make tensors. They go on the default device, or on that of the tensor that they resemble."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .._base.autograd import takes_default_device
from .._base.devices import current_device
from .._base.generators import on_device
from .._base.steps import step_device
from .._base.unsupported import reject
from ..ops._math._operands import from_torch, named, same_as


def _placed(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """Read MindSpore's device names."""
    is_factory = takes_default_device(function)

    def make(*args: Any, device: Any = None, **kwargs: Any) -> Tensor:
        if isinstance(device, str):
            if device.lower() not in ("cpu", "ascend", "npu"):
                reject(f"mint.{function.__name__}(device={device!r})")
            device = "cpu" if device.lower() == "cpu" else current_device()
        if "generator" in kwargs:
            kwargs["generator"] = on_device(kwargs["generator"], torch.device(device or current_device()))
        device = step_device() if device is None and is_factory else device
        return function(*args, **kwargs) if device is None else function(*args, device=device, **kwargs)

    return named(make, function.__name__, __name__)


_FUNCTIONS = from_torch(__name__, "full_like linspace ones_like zeros_like") | {
    name: _placed(function)
    for name, function in same_as(
        torch, "bernoulli empty empty_like multinomial rand rand_like randint randint_like randn randn_like randperm"
    ).items()
}
globals().update(_FUNCTIONS)

__all__ = ["arange", "eye", "full", "normal", "ones", "zeros"]
__all__ += [*_FUNCTIONS]

_Size = int | Sequence[int]


def zeros(size: _Size, *, dtype: torch.dtype | None = None) -> Tensor:
    return torch.zeros(size, dtype=dtype, device=step_device())


def ones(size: _Size, *, dtype: torch.dtype | None = None) -> Tensor:
    return torch.ones(size, dtype=dtype, device=step_device())


def full(size: Sequence[int], fill_value: float | Tensor, *, dtype: torch.dtype | None = None) -> Tensor:
    if isinstance(fill_value, Tensor):
        return fill_value.expand(size).to(dtype=dtype, copy=True)
    return torch.full(size, fill_value, dtype=dtype, device=step_device())


def arange(start: float = 0, end: float | None = None, step: float = 1, *, dtype: torch.dtype | None = None) -> Tensor:
    if end is None:
        start, end = 0, start
    return torch.arange(start, end, step, dtype=dtype, device=step_device())


def eye(n: int, m: int | None = None, dtype: torch.dtype | None = None) -> Tensor:
    return torch.eye(n, n if m is None else m, dtype=dtype, device=step_device())


def normal(mean: Any = 0.0, std: Any = 1.0, size: Any = None, generator: Any = None) -> Tensor:
    generator = on_device(generator, current_device())
    if isinstance(mean, Tensor) or isinstance(std, Tensor):
        return torch.normal(mean, std, generator=generator)
    return torch.empty(size, device=step_device()).normal_(mean, std, generator=generator)

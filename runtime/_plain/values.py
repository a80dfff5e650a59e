"""Tensors in one process."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

import torch

RUNTIME = __name__.rsplit(".", 2)[0] + "."
PLAIN_TYPES = (torch.Tensor, torch.nn.Parameter)
default_device_back = contextlib.nullcontext


class running:
    gradient_depth, guard, in_program, is_vectorised = 0, None, False, False


def current_device() -> torch.device:
    return torch.empty(0).device


def step_device() -> None:
    return None


class Sparse:
    """The project makes no sparse tensor."""


def same(x: torch.Tensor) -> torch.Tensor:
    return x


def never(x: object = None) -> bool:
    return False


def set_data(param: Any, data: Any, slice_shape: bool = False) -> Any:
    """`param.set_data(data)`: replace the values, and the shape if it differs, but keep the dtype."""
    if not isinstance(param, torch.Tensor):
        return param.set_data(data, slice_shape) if slice_shape else param.set_data(data)
    data = torch.as_tensor(data).detach().to(param.device, param.dtype, copy=True)
    has_height = param.ndim == 3 and data.shape == (*param.shape[:2], 1, param.shape[2])  # a 1-D kernel
    param.data = data.squeeze(2) if has_height else data
    return param


def full(value: float, size: tuple[int, ...], dtype: torch.dtype, device: torch.device) -> torch.Tensor:
    return torch.full(size, value, dtype=dtype, device=device)


def drawn_by(
    fill: Callable[[torch.Tensor], object], size: Sequence[int], dtype: torch.dtype, device: Any, drawn_as: torch.dtype
) -> torch.Tensor:
    fill(values := torch.empty(size, dtype=drawn_as, device=device))
    return values.to(dtype)


def initializer(init: Any, shape: Sequence[int], dtype: torch.dtype = torch.float32) -> torch.Tensor:
    """Only what the layers start from by default: "zeros", "ones" and "normal"."""
    values = torch.randn(shape) / 100 if init == "normal" else torch.full(shape, {"zeros": 0, "ones": 1}[init])
    return values.to(dtype)

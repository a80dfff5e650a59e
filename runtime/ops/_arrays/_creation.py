"""Make constant tensors and ranges."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
import torch

from ..._base.steps import step_device
from ..._state.tensors import Device
from .._primitive import Primitive, primitive
from ._arguments import Scalar, Sizes, as_dtype, as_ints, as_number

__all__ = [
    "Eye", "Fill", "FillV2", "LinSpace", "Ones", "OnesLike", "Range", "ScalarToArray", "ScalarToTensor", "TupleToArray",
    "Zeros", "ZerosLike", "arange", "eye", "fill", "full", "full_like", "linspace", "logspace", "ones", "ones_like",
    "range", "scalar_to_array", "scalar_to_tensor", "tuple_to_array", "zeros", "zeros_like",
]  # fmt: skip


def zeros(size: Sizes, dtype: torch.dtype | None = None) -> torch.Tensor:
    return torch.zeros(as_ints(size), dtype=dtype, device=step_device())


def ones(shape: Sizes, dtype: torch.dtype | None = None) -> torch.Tensor:
    return torch.ones(as_ints(shape), dtype=dtype, device=step_device())


def zeros_like(input: torch.Tensor, *, dtype: torch.dtype | None = None) -> torch.Tensor:
    return torch.zeros_like(input, dtype=dtype)


def ones_like(input: torch.Tensor, *, dtype: torch.dtype | None = None) -> torch.Tensor:
    return torch.ones_like(input, dtype=dtype)


def _fill_with_tensor(shape: Sizes, value: torch.Tensor) -> torch.Tensor:
    return value.expand(as_ints(shape)).clone()


def fill(type: torch.dtype, shape: Sizes, value: Scalar) -> torch.Tensor:
    return _fill_with_tensor(shape, as_dtype(value, type))


def full(size: Sizes, fill_value: Scalar, *, dtype: torch.dtype | None = None) -> torch.Tensor:
    """Without a dtype the result is int64, whatever the value."""
    return fill(dtype or torch.int64, size, fill_value)


def full_like(input: torch.Tensor, fill_value: Scalar, *, dtype: torch.dtype | None = None) -> torch.Tensor:
    return _fill_with_tensor(input.shape, as_dtype(fill_value, dtype or input.dtype, input.device))


def eye(n: int, m: int | None = None, dtype: torch.dtype | None = None) -> torch.Tensor:
    return torch.eye(n, n if m is None else m, dtype=dtype, device=step_device())


def scalar_to_tensor(input_x: Scalar, dtype: torch.dtype = torch.float32) -> torch.Tensor:
    return as_dtype(input_x, dtype)


def scalar_to_array(input_x: float) -> torch.Tensor:
    return as_dtype(input_x, torch.int32 if isinstance(input_x, int) else torch.float32)


def tuple_to_array(input_x: Sequence[float]) -> torch.Tensor:
    return as_dtype(input_x, torch.int32 if isinstance(input_x[0], int) else torch.float32)


def device_among(*values: object) -> Device:
    return next((value.device for value in values if isinstance(value, torch.Tensor)), step_device())


def arange(
    start: Scalar = 0, end: Scalar | None = None, step: Scalar = 1, *, dtype: torch.dtype | None = None
) -> torch.Tensor:
    device = device_among(start, end, step)
    first, last, stride = map(as_number, (0, start, step) if end is None else (start, end, step))
    if not any(isinstance(bound, float | np.floating) for bound in (first, last, stride)):
        return torch.arange(first, last, stride, device=device).to(dtype=dtype)
    # MindSpore counts the elements in float32, where torch's float64 may find one more or one fewer.
    count = math.ceil((np.float32(last) - np.float32(first)) / np.float32(stride))
    points: torch.Tensor = torch.arange(count, dtype=torch.float32, device=device) * stride + first
    return points.to(dtype=dtype)


def range(start: Scalar, end: Scalar, step: Scalar, maxlen: int = 1000000) -> torch.Tensor:
    return arange(start, end, step)


def linspace(start: Scalar, end: Scalar, steps: int) -> torch.Tensor:
    dtype = start.dtype if isinstance(start, torch.Tensor) and start.is_floating_point() else torch.float32
    device = device_among(start, end)
    first, last = as_dtype(start, dtype, device).detach(), as_dtype(end, dtype, device).detach()
    return torch.lerp(first, last, torch.linspace(0, 1, as_number(steps), dtype=dtype, device=device))


def logspace(
    start: Scalar, end: Scalar, steps: int, base: int = 10, *, dtype: torch.dtype = torch.float32
) -> torch.Tensor:
    return torch.pow(base, linspace(start, end, steps)).to(dtype)


Zeros = primitive("Zeros", zeros)
Ones = primitive("Ones", ones)
ZerosLike = primitive("ZerosLike", zeros_like)
OnesLike = primitive("OnesLike", ones_like)
Fill = primitive("Fill", fill)
FillV2 = primitive("FillV2", _fill_with_tensor)
Eye = primitive("Eye", eye)
ScalarToTensor = primitive("ScalarToTensor", scalar_to_tensor)
ScalarToArray = primitive("ScalarToArray", scalar_to_array)
TupleToArray = primitive("TupleToArray", tuple_to_array)
LinSpace = primitive("LinSpace", linspace)


class Range(Primitive):
    def __init__(self, maxlen: int = 1000000) -> None:
        self.maxlen = maxlen

    def forward(self, start: Scalar, end: Scalar, step: Scalar) -> torch.Tensor:
        return arange(start, end, step)

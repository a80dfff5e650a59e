"""Make tensors. A dtype may also be a Python type, a NumPy type or a name."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import torch

from .._base.steps import step_device
from .._state.tensors import Device, leaves, tensor
from ..ops import _arrays as ops
from ..ops._arrays._arguments import Sizes, as_ints, as_number
from ..ops._arrays._creation import device_among
from ._dtypes import torch_dtype

__all__ = [
    "arange", "array", "asarray", "copy", "empty", "empty_like", "eye", "full", "full_like", "identity", "linspace",
    "logspace", "meshgrid", "ones", "ones_like", "rand", "randint", "randn", "tri", "zeros", "zeros_like",
]  # fmt: skip

_NARROWER = {torch.int64: torch.int32, torch.float64: torch.float32}


def as_operand(value: Any, device: Device = None) -> torch.Tensor:
    """A tensor stays as it is; Python data becomes a 32-bit tensor."""
    if isinstance(value, torch.Tensor):
        return value
    made = tensor(value, device=device)
    return made if isinstance(value, np.ndarray) else made.to(dtype=_NARROWER.get(made.dtype))


def asarray(a: Any, dtype: Any = None) -> torch.Tensor:
    if dtype is None:
        return as_operand(a)
    return a.to(torch_dtype(dtype)) if isinstance(a, torch.Tensor) else tensor(a, torch_dtype(dtype))


def array(obj: Any, dtype: Any = None, copy: bool = True, ndmin: int = 0) -> torch.Tensor:
    result = asarray(obj, dtype)
    if copy and result is obj:
        result = result.clone()
    return result[(None,) * (ndmin - result.ndim)] if ndmin > result.ndim else result


def copy(a: Any) -> torch.Tensor:
    return array(a)


def zeros(shape: Sizes, dtype: Any = torch.float32) -> torch.Tensor:
    return ops.zeros(shape, torch_dtype(dtype))


def ones(shape: Sizes, dtype: Any = torch.float32) -> torch.Tensor:
    return ops.ones(shape, torch_dtype(dtype))


def full(shape: Sizes, fill_value: Any, dtype: Any = None) -> torch.Tensor:
    return asarray(fill_value, dtype).expand(as_ints(shape)).clone()


def full_like(a: Any, fill_value: Any, dtype: Any = None, shape: Sizes | None = None) -> torch.Tensor:
    like = as_operand(a)
    value = tensor(fill_value, like.dtype if dtype is None else torch_dtype(dtype), device=like.device)
    return full(shape or like.shape, value)


def zeros_like(a: Any, dtype: Any = None, shape: Sizes | None = None) -> torch.Tensor:
    return full_like(a, 0, dtype, shape)


def ones_like(a: Any, dtype: Any = None, shape: Sizes | None = None) -> torch.Tensor:
    return full_like(a, 1, dtype, shape)


def empty_like(prototype: Any, dtype: Any = None, shape: Sizes | None = None) -> torch.Tensor:
    return zeros_like(prototype, dtype, shape)


empty = zeros


def arange(start: Any, stop: Any = None, step: Any = None, dtype: Any = None) -> torch.Tensor:
    bounds = (*((0, start) if stop is None else (start, stop)), 1 if step is None else step)
    whole_numbers = all(isinstance(bound, int | np.integer) for bound in bounds)
    if dtype is None:
        dtype = torch.int32 if whole_numbers else torch.float32
    first, last, stride = map(as_number, bounds)
    steps = torch.arange(max(math.ceil((last - first) / stride), 0), device=device_among(*bounds))
    return asarray(steps * stride + first, dtype)


def linspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Any = None,
    axis: int = 0,
) -> Any:
    device = device_among(*leaves([start, stop]))
    first, last = torch.broadcast_tensors(as_operand(start, device), as_operand(stop, device))
    intervals = num - 1 if endpoint else num
    step = (last - first) / (intervals or math.nan)
    counts = torch.arange(1, num, dtype=torch.float32, device=device).reshape(num - 1, *[1] * first.ndim)
    points = torch.cat([first[None], first + counts * step])
    if endpoint and num > 1:
        points = torch.cat([points[:-1], last[None]])
    points = points.movedim(0, axis).to(torch.float32 if dtype is None else torch_dtype(dtype))
    return (points, step) if retstep else points


def logspace(
    start: Any, stop: Any, num: int = 50, endpoint: bool = True, base: float = 10.0, dtype: Any = None, axis: int = 0
) -> torch.Tensor:
    return asarray(torch.pow(base, linspace(start, stop, num, endpoint, axis=axis)), dtype)


def _above_diagonal(rows: int, columns: int | None) -> torch.Tensor:
    """How far each element of a matrix lies above its diagonal."""
    return (
        torch.arange(rows if columns is None else columns, device=step_device())
        - torch.arange(rows, device=step_device())[:, None]
    )


def eye(N: int, M: int | None = None, k: int = 0, dtype: Any = torch.float32) -> torch.Tensor:
    return (_above_diagonal(N, M) == k).to(torch_dtype(dtype))


def identity(n: int, dtype: Any = torch.float32) -> torch.Tensor:
    return eye(n, dtype=dtype)


def tri(N: int, M: int | None = None, k: int = 0, dtype: Any = torch.float32) -> torch.Tensor:
    return (_above_diagonal(N, M) <= k).to(torch_dtype(dtype))


def meshgrid(*xi: torch.Tensor, sparse: bool = False, indexing: str = "xy") -> list[torch.Tensor]:
    """Each grid keeps the dtype of its input."""
    if indexing not in ("xy", "ij"):
        raise ValueError(f"indexing must be 'xy' or 'ij', not {indexing!r}")
    grids = [x.reshape([-1 if axis == own else 1 for axis in range(len(xi))]) for own, x in enumerate(xi)]
    if indexing == "xy" and len(grids) > 1:
        grids = [grid.transpose(0, 1) for grid in grids]
    return grids if sparse else [grid.contiguous() for grid in torch.broadcast_tensors(*grids)]


def rand(*shape: Sizes, dtype: Any = torch.float32) -> torch.Tensor:
    return ops.rand(*shape, dtype=torch_dtype(dtype))


def randn(*shape: Sizes, dtype: Any = torch.float32) -> torch.Tensor:
    return ops.randn(*shape, dtype=torch_dtype(dtype))


def randint(
    minval: int, maxval: int | None = None, shape: Sizes | None = None, dtype: Any = torch.int32
) -> torch.Tensor:
    low, high = (0, minval) if maxval is None else (minval, maxval)
    return ops.randint(low, high, (1,) if shape is None else shape, dtype=torch_dtype(dtype))

"""Sums, means, products and moments along axes."""

from __future__ import annotations

from collections.abc import Callable
from typing import ClassVar

import torch
from torch import Tensor

from .._primitive import Primitive
from ._extrema import amax, amin
from ._operands import Axis, cast, dims, is_integral

__all__ = [
    "ReduceAll", "ReduceAny", "ReduceMax", "ReduceMean", "ReduceMin", "ReduceProd", "ReduceStd", "ReduceSum", "all",
    "any", "count_nonzero", "logsumexp", "mean", "nanmean", "nansum", "prod", "reduce_max", "reduce_mean",
    "reduce_min", "reduce_sum", "std", "std_mean", "sum", "var", "var_mean",
]  # fmt: skip


def sum(input: Tensor, dim: Axis = None, keepdim: bool = False, *, dtype: torch.dtype | None = None) -> Tensor:
    return input.sum(dims(input, dim), keepdim, dtype=dtype)


def _sum_in_dtype(x: Tensor, axis: Axis, keep_dims: bool) -> Tensor:
    return sum(x, axis, keep_dims, dtype=x.dtype)


def mean(x: Tensor, axis: Axis = None, keep_dims: bool = False) -> Tensor:
    if not is_integral(x):
        return x.mean(dims(x, axis), keep_dims)
    total = sum(x, axis, keep_dims)
    return total.div(x.numel() // max(total.numel(), 1), rounding_mode="trunc").to(x.dtype)


def prod(input: Tensor, axis: Axis = None, keep_dims: bool = False, dtype: torch.dtype | None = None) -> Tensor:
    if dtype is None and isinstance(axis, tuple | list | Tensor):
        dtype = input.dtype  # only a single axis or none widens integers
    axes = dims(input, axis) or (0,)
    for dim in axes:
        input = input.prod(dim, keepdim=True, dtype=dtype)
    return input if keep_dims else input.squeeze(axes)


def _prod_in_dtype(x: Tensor, axis: Axis, keep_dims: bool) -> Tensor:
    return prod(x, axis, keep_dims, x.dtype)


def any(input: Tensor, axis: Axis = None, keep_dims: bool = False) -> Tensor:
    return input.any(dims(input, axis), keep_dims).bool()


def all(input: Tensor, axis: Axis = None, keep_dims: bool = False) -> Tensor:
    return input.all(dims(input, axis), keep_dims).bool()


def logsumexp(input: Tensor, dim: Axis, keepdim: bool = False) -> Tensor:
    return input.logsumexp(dims(input, dim), keepdim)


def nansum(input: Tensor, axis: Axis = None, keepdims: bool = False, *, dtype: torch.dtype | None = None) -> Tensor:
    total = input.nansum(dims(input, axis), keepdims)
    return cast(total, dtype or (None if input.dtype == torch.bool else input.dtype))


def nanmean(input: Tensor, axis: Axis = None, keepdims: bool = False, *, dtype: torch.dtype | None = None) -> Tensor:
    return cast(input.nanmean(dims(input, axis), keepdims), dtype)


def count_nonzero(x: Tensor, axis: Axis = (), keep_dims: bool = False, dtype: torch.dtype = torch.int32) -> Tensor:
    return sum(x != 0, axis, keep_dims).to(dtype)


def _floating(x: Tensor) -> Tensor:
    return x.float() if is_integral(x) else x


def var(input: Tensor, axis: Axis = None, ddof: int = 0, keepdims: bool = False) -> Tensor:
    return _floating(input).var(dims(input, axis), correction=int(ddof), keepdim=keepdims)


def std(input: Tensor, axis: Axis = None, ddof: int = 0, keepdims: bool = False) -> Tensor:
    return _floating(input).std(dims(input, axis), correction=int(ddof), keepdim=keepdims)


def var_mean(input: Tensor, axis: Axis = None, ddof: int = 0, keepdims: bool = False) -> tuple[Tensor, Tensor]:
    return torch.var_mean(input, dims(input, axis), correction=int(ddof), keepdim=keepdims)


def std_mean(input: Tensor, axis: Axis = None, ddof: int = 0, keepdims: bool = False) -> tuple[Tensor, Tensor]:
    return torch.std_mean(input, dims(input, axis), correction=int(ddof), keepdim=keepdims)


class _Reduce(Primitive):
    _reduce: ClassVar[Callable[[Tensor, Axis, bool], Tensor]]

    def __init__(self, keep_dims: bool = False) -> None:
        self.keep_dims = keep_dims

    def forward(self, x: Tensor, axis: Axis = ()) -> Tensor:
        return type(self)._reduce(x, axis, self.keep_dims)


class ReduceSum(Primitive):
    def __init__(self, keep_dims: bool = False, skip_mode: bool = False) -> None:
        self.keep_dims, self.skip_mode = keep_dims, skip_mode

    def forward(self, x: Tensor, axis: Axis = ()) -> Tensor:
        if self.skip_mode and isinstance(axis, tuple | list) and not axis:
            return x.clone()
        return _sum_in_dtype(x, axis, self.keep_dims)


class ReduceMean(_Reduce):
    _reduce = mean


class ReduceProd(_Reduce):
    _reduce = _prod_in_dtype


class ReduceMax(_Reduce):
    _reduce = amax


class ReduceMin(_Reduce):
    _reduce = amin


class ReduceAny(_Reduce):
    _reduce = any


class ReduceAll(_Reduce):
    _reduce = all


class ReduceStd(Primitive):
    def __init__(self, axis: Axis = (), unbiased: bool = True, keep_dims: bool = False) -> None:
        self.axis, self.unbiased, self.keep_dims = axis, unbiased, keep_dims

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        return std_mean(x, self.axis, self.unbiased, self.keep_dims)


reduce_max = ReduceMax()
reduce_mean = ReduceMean()
reduce_min = ReduceMin()
reduce_sum = ReduceSum()

"""Methods that reduce, scan or sort. Several change their meaning with the form of the call."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ...ops import _math
from ...ops._math._extended import mean_ext
from ...ops._math._operands import Axis, cast, same_as
from .._dispatch import tensor_method
from ._overloads import overloaded

_FUNCTIONS = same_as(_math, "amax amin aminmax cummax cummin cumprod diff logsumexp nanmean norm top_k topk")
globals().update({name: tensor_method(function, name) for name, function in _FUNCTIONS.items()})

__all__ = [
    "all", "any", "argmax", "argmax_with_value", "argmin", "argmin_with_value", "argsort", "count_nonzero", "cumsum",
    "max", "mean", "median", "min", "nansum", "prod", "ptp", "sort", "std", "sum", "unique", "var",
]  # fmt: skip
__all__ += [*_FUNCTIONS]

_NARROW_INTEGERS = (torch.bool, torch.int8, torch.int16, torch.uint8)

all = overloaded(_math.all, dim="axis", keepdim="keep_dims")
any = overloaded(_math.any, dim="axis", keepdim="keep_dims")
argmax = overloaded(_math.argmax, axis="dim", keepdims="keepdim")
argmin = overloaded(_math.argmin, dim="axis", keepdim="keepdims")
count_nonzero = overloaded(_math.count_nonzero, dim="axis")
mean = overloaded(mean_ext, "mean", axis="dim", keep_dims="keepdim")
median = overloaded(_math.median, dim="axis", keepdim="keepdims")
nansum = overloaded(_math.nansum, dim="axis", keepdim="keepdims")
prod = overloaded(_math.prod, dim="axis", keepdim="keep_dims")


def _sum_by_axis(
    self: Tensor, axis: Axis = None, dtype: Any = None, keepdims: bool = False, initial: Any = None
) -> Tensor:
    total = _math.sum(self, axis, bool(keepdims), dtype=dtype)
    return total if initial is None else total + initial


@tensor_method
def sum(self: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    by_dim = "dim" in kwargs or "keepdim" in kwargs or (len(args) == 2 and isinstance(args[1], bool))
    return _math.sum(self, *args, **kwargs) if by_dim else _sum_by_axis(self, *args, **kwargs)


def extreme_values(name: str) -> Callable[..., Any]:
    """`max` or `min` in NumPy's form, which gives indices only on request."""
    along_one, along_many = getattr(_math, name), getattr(_math, f"a{name}")

    def values(
        self: Tensor, axis: Axis = None, keepdims: bool = False, *, return_indices: bool = False, **limits: Any
    ) -> Any:
        if isinstance(axis, tuple | list):
            return along_many(self, axis, keepdims, **limits)
        pair = along_one(self, axis, keepdims, **limits)
        return pair if return_indices else pair[0]

    return values


def _extreme(name: str) -> Callable[..., Any]:
    values = extreme_values(name)

    def method(self: Tensor, *args: Any, **kwargs: Any) -> Any:
        has_dim = isinstance(args[0], int) if args else "dim" in kwargs
        if has_dim and kwargs.keys() <= {"dim", "keepdim"}:
            return getattr(self, name)(*args, **kwargs)
        return values(self, *args, **kwargs)

    return tensor_method(method, name)


def _moment(name: str) -> Callable[..., Any]:
    by_axis = getattr(_math, name)

    def method(self: Tensor, *args: Any, **kwargs: Any) -> Any:
        if kwargs.keys() & {"dim", "correction", "keepdim"}:
            return getattr(self, name)(*args, **kwargs)
        return by_axis(self, *args, **kwargs)

    return tensor_method(method, name)


max, min = _extreme("max"), _extreme("min")
std, var = _moment("std"), _moment("var")


@tensor_method
def argmax_with_value(self: Tensor, axis: int = 0, keep_dims: bool = False) -> tuple[Tensor, Tensor]:
    return _math.max(self, axis, keep_dims)


@tensor_method
def argmin_with_value(self: Tensor, axis: int = 0, keep_dims: bool = False) -> tuple[Tensor, Tensor]:
    return _math.min(self, axis, keep_dims)


@tensor_method
def ptp(self: Tensor, axis: Axis = None, keepdims: bool = False) -> Tensor:
    return _math.amax(self, axis, keepdims) - _math.amin(self, axis, keepdims)


def _cumsum(self: Tensor, axis: int | None = None, dtype: torch.dtype | None = None) -> Tensor:
    x = self.int() if self.dtype in _NARROW_INTEGERS else self
    total = _math.cumsum(x.flatten(), 0) if axis is None else _math.cumsum(x, axis)
    return cast(total, None if dtype == self.dtype else dtype)


def _sort(self: Tensor, axis: int = -1, descending: bool = False, stable: bool = False) -> tuple[Tensor, Tensor]:
    """Every sort is stable."""
    return _math.sort(self, axis, descending)


def _argsort(self: Tensor, axis: int = -1, descending: bool = False, stable: bool = False) -> Tensor:
    return _math.argsort(self, axis, descending)


cumsum = overloaded(_cumsum, "cumsum", dim="axis")
sort = overloaded(_sort, "sort", dim="axis")
argsort = overloaded(_argsort, "argsort", dim="axis")
unique = tensor_method(Tensor.unique)

"""Older meanings of mathematical APIs. A plain name is a tensor method, and `ops_NAME` is a function of `ops`."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from ..methods._dispatch import tensor_method
from ..methods._math import sum as _sum
from ..methods._math._overloads import overloaded
from ..methods._math._reductions import extreme_values
from ..ops import _math as ops
from ..ops._math._operands import Axis, Operand, cast, promoted, rounded_for
from ..ops._primitive import primitive

__all__ = [
    "ArgMaxWithValue", "ArgMinWithValue", "Div", "clamp", "clip", "div", "divide", "max", "min", "multiply",
    "ops_clamp", "ops_div", "ops_max", "ops_min", "ops_prod", "ops_sum", "prod", "sum",
]  # fmt: skip

Pair = tuple[Tensor, Tensor]


def divide(left: Any, right: Any) -> Any:
    """The `/` operator, which truncated when a tensor and its partner were both integers."""
    return ops_div(left, right) if isinstance(left, Tensor) or isinstance(right, Tensor) else left / right


def multiply(left: Any, right: Any) -> Any:
    """The `*` operator, under which a 0-D tensor widened its partner."""
    if isinstance(left, Tensor) and isinstance(right, Tensor):
        left, right = promoted(left, right)
    return rounded_for(left, right) * rounded_for(right, left)


def ops_div(input: Operand, other: Operand, *, rounding_mode: str | None = None) -> Tensor:
    """Two integers give an integer, rounded towards zero."""
    return ops.div(input, other, rounding_mode=rounding_mode) if rounding_mode else ops.tensor_div(input, other)


def ops_clamp(input: Any, min: Operand | None = None, max: Operand | None = None) -> Any:
    return ops.clip_by_value(input, min, max)


def ops_sum(input: Tensor, dim: Axis = None, keepdim: bool = False, *, dtype: torch.dtype | None = None) -> Tensor:
    return cast(ops.sum(input, dim, keepdim), dtype or _total_type(input))


def ops_prod(input: Tensor, axis: Axis = None, keep_dims: bool = False, dtype: torch.dtype | None = None) -> Tensor:
    return ops.prod(input, axis, keep_dims, dtype or input.dtype)


def ops_max(input: Tensor, *args: Any, **kwargs: Any) -> Pair:
    values, indices = ops.max(input, *args, **kwargs)
    return values, indices.int()


def ops_min(input: Tensor, *args: Any, **kwargs: Any) -> Pair:
    values, indices = ops.min(input, *args, **kwargs)
    return values, indices.int()


def _total_type(x: Tensor) -> torch.dtype:
    return torch.int32 if x.dtype == torch.bool else x.dtype


@tensor_method
def sum(self: Tensor, axis: Axis = None, dtype: Any = None, *args: Any, **kwargs: Any) -> Tensor:
    """The total is cast afterwards, and keeps the receiver's dtype by default."""
    if isinstance(dtype, bool):
        dtype, args = None, (dtype,)
    if kwargs.keys() & {"dim", "keepdim"}:
        total = ops.sum(self, kwargs.pop("dim", axis), **kwargs)
    else:
        total = _sum(self, axis, None, *args, **kwargs)
    return total.to(dtype or _total_type(self))


class ArgMaxWithValue(ops.ArgMaxWithValue):
    _find = ops_max


class ArgMinWithValue(ops.ArgMinWithValue):
    _find = ops_min


Div = primitive("Div", ops_div)
clamp = tensor_method(ops_clamp, "clamp")
clip = tensor_method(ops_clamp, "clip")
div = overloaded(ops_div, "div", value="other")
max = tensor_method(extreme_values("max"), "max")
min = tensor_method(extreme_values("min"), "min")
prod = overloaded(ops_prod, "prod", dim="axis", keepdim="keep_dims")

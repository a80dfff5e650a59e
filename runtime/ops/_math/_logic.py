"""Comparisons, logic and bit operations."""

from __future__ import annotations

from collections.abc import Callable

import torch
from torch import Tensor

from .._primitive import Primitive, primitive
from ._operands import Operand, named, on_tensors, promoted, tensors

__all__ = [
    "ApproximateEqual", "BitwiseAnd", "BitwiseOr", "BitwiseXor", "Equal", "EqualCount", "Greater", "GreaterEqual",
    "IsClose", "Less", "LessEqual", "LogicalAnd", "LogicalOr", "LogicalXor", "NotEqual", "approximate_equal",
    "bitwise_and", "bitwise_left_shift", "bitwise_or", "bitwise_right_shift", "bitwise_xor", "eq", "equal", "ge",
    "greater", "greater_equal", "gt", "isclose", "le", "less", "less_equal", "logical_and", "logical_or",
    "logical_xor", "lt", "ne", "not_equal", "tensor_ge", "tensor_gt", "tensor_le", "tensor_lt",
]  # fmt: skip


def _comparison(function: Callable[..., Tensor]) -> Callable[[Operand, Operand], Tensor]:
    def compare(input: Operand, other: Operand) -> Tensor:
        return function(*(promoted if isinstance(input, Tensor) else tensors)(input, other))

    return named(compare, function.__name__)


eq = equal = _comparison(torch.eq)
ne = not_equal = _comparison(torch.ne)
gt = greater = tensor_gt = _comparison(torch.gt)
ge = greater_equal = tensor_ge = _comparison(torch.ge)
lt = less = tensor_lt = _comparison(torch.lt)
le = less_equal = tensor_le = _comparison(torch.le)
logical_and = on_tensors(torch.logical_and)
logical_or = on_tensors(torch.logical_or)
logical_xor = on_tensors(torch.logical_xor)
bitwise_and = on_tensors(torch.bitwise_and)
bitwise_or = on_tensors(torch.bitwise_or)
bitwise_xor = on_tensors(torch.bitwise_xor)
bitwise_left_shift = on_tensors(torch.bitwise_left_shift)
bitwise_right_shift = on_tensors(torch.bitwise_right_shift)


def isclose(input: Tensor, other: Tensor, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> Tensor:
    return torch.isclose(input, other, rtol, atol, equal_nan)


def approximate_equal(x: Tensor, y: Tensor, tolerance: float = 1e-5) -> Tensor:
    return (x - y).abs() < tolerance


class ApproximateEqual(Primitive):
    def __init__(self, tolerance: float = 1e-5) -> None:
        self.tolerance = tolerance

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        return approximate_equal(x, y, self.tolerance)


class IsClose(Primitive):
    def __init__(self, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> None:
        self.rtol, self.atol, self.equal_nan = rtol, atol, equal_nan

    def forward(self, input: Tensor, other: Tensor) -> Tensor:
        return torch.isclose(input, other, self.rtol, self.atol, self.equal_nan)


class EqualCount(Primitive):
    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        return (x == y).sum().to(x.dtype).reshape(1)


BitwiseAnd = primitive("BitwiseAnd", bitwise_and)
BitwiseOr = primitive("BitwiseOr", bitwise_or)
BitwiseXor = primitive("BitwiseXor", bitwise_xor)
Equal = primitive("Equal", equal)
Greater = primitive("Greater", greater)
GreaterEqual = primitive("GreaterEqual", greater_equal)
Less = primitive("Less", less)
LessEqual = primitive("LessEqual", less_equal)
LogicalAnd = primitive("LogicalAnd", logical_and)
LogicalOr = primitive("LogicalOr", logical_or)
LogicalXor = primitive("LogicalXor", logical_xor)
NotEqual = primitive("NotEqual", not_equal)

"""Elementwise arithmetic on two or more operands, of which some may be numbers."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ..._state.tensors import as_tensor
from .._primitive import primitive
from ._operands import Operand, is_integral, on_tensors, promoted, rounded_for, scalar, tensors

__all__ = [
    "Add", "AddN", "Atan2", "Div", "DivNoNan", "FloorDiv", "FloorMod", "Lerp", "Maximum", "Minimum", "Mod", "Mul",
    "MulNoNan", "Pow", "RealDiv", "SquaredDifference", "Sub", "TensorAdd", "TruncateDiv", "TruncateMod", "Xdivy",
    "Xlogy", "add", "addcdiv", "addcmul", "addn", "arctan2", "atan2", "copysign", "div", "divide", "float_power",
    "floor_div", "floor_divide", "floor_mod", "floordiv", "floormod", "fmax", "fmin", "fmod", "hypot", "lerp",
    "logaddexp", "maximum", "minimum", "mul", "multiply", "pow", "pows", "remainder", "sub", "subtract", "tensor_add",
    "tensor_div", "tensor_floordiv", "tensor_mod", "tensor_mul", "tensor_pow", "tensor_sub", "true_divide",
    "truncate_div", "truncate_mod", "xdivy", "xlogy",
]  # fmt: skip


def _factor(x: Any, other: Any) -> Any:
    """Unlike Python's operators, these functions take a number for a 0-D tensor."""
    if type(x) in (int, float) and isinstance(other, Tensor) and not other.ndim:
        dtype = torch.int64 if is_integral(x) else torch.float32
        if is_integral(x) == is_integral(other) and other.itemsize < dtype.itemsize:
            return scalar(x, dtype, other)
    return x if isinstance(x, float) else rounded_for(x, other)


def _factors(input: Any, other: Any) -> tuple[Any, Any]:
    """Multiplication and division promote as in torch, but two numbers still give a tensor."""
    return _factor(input, other) if isinstance(other, Tensor) else as_tensor(input), _factor(other, input)


def add(input: Operand, other: Operand) -> Tensor:
    return torch.add(*promoted(input, other))


def sub(input: Operand, other: Operand) -> Tensor:
    # torch refuses to subtract with a bool tensor, even where the other operand widens it.
    is_mask = any(isinstance(x, bool) or getattr(x, "dtype", None) == torch.bool for x in (input, other))
    x, y = (tensors if is_mask else promoted)(input, other)
    return torch.ne(x, y) if is_mask and x.dtype == torch.bool else torch.sub(x, y)


def subtract(input: Operand, other: Operand, *, alpha: float = 1) -> Tensor:
    return sub(input, other if alpha == 1 else other * alpha)


def mul(input: Operand, other: Operand) -> Tensor:
    x, y = _factors(input, other)
    return torch.mul(x, y) if isinstance(x, Tensor) else torch.mul(y, x)


def div(input: Operand, other: Operand, *, rounding_mode: str | None = None) -> Tensor:
    return torch.div(*_factors(input, other), rounding_mode=rounding_mode)


def true_divide(dividend: Operand, divisor: Operand) -> Tensor:
    return div(dividend, divisor)


def tensor_div(x: Operand, y: Operand) -> Tensor:
    """Two integers give an integer, rounded towards zero."""
    return torch.div(*promoted(x, y), rounding_mode="trunc" if is_integral(x) and is_integral(y) else None)


def floor_divide(input: Operand, other: Operand) -> Tensor:
    return torch.div(*promoted(input, other), rounding_mode="floor")


def floor_div(x: Operand, y: Operand) -> Tensor:
    return floor_divide(x, y)


def truncate_div(x: Operand, y: Operand) -> Tensor:
    return torch.div(*promoted(x, y), rounding_mode="trunc")


def floor_mod(x: Operand, y: Operand) -> Tensor:
    return remainder(x, y)


def truncate_mod(x: Operand, y: Operand) -> Tensor:
    return fmod(x, y)


def pow(input: Operand, exponent: Operand) -> Tensor:
    # torch takes a negative integer exponent of an integer only as a tensor.
    return torch.pow(*(tensors if is_integral(input) else promoted)(input, exponent))


def float_power(input: Any, exponent: Any) -> Tensor:
    return torch.float_power(input, exponent)


def _zero_where(mask: Tensor, result: Tensor) -> Tensor:
    return result.masked_fill(mask, 0)


def _div_no_nan(x1: Operand, x2: Operand) -> Tensor:
    x, y = tensors(x1, x2)
    return _zero_where(y == 0, tensor_div(x, y.masked_fill(y == 0, 1)))


def _mul_no_nan(x: Operand, y: Operand) -> Tensor:
    x, y = tensors(x, y)
    return _zero_where((y == 0) & ~x.isfinite(), x) * y


def xdivy(x: Operand, y: Operand) -> Tensor:
    x, y = tensors(x, y)
    return _zero_where(x == 0, x / y.masked_fill(x == 0, 1))


def _squared_difference(x: Operand, y: Operand) -> Tensor:
    return sub(x, y).square()


def lerp(input: Tensor, end: Tensor, weight: Any) -> Tensor:
    return torch.lerp(input, end, weight)


def addcmul(input: Tensor, tensor1: Tensor, tensor2: Tensor, value: Operand = 1) -> Tensor:
    return input + value * tensor1 * tensor2


def addcdiv(input: Tensor, tensor1: Tensor, tensor2: Tensor, value: Operand = 1) -> Tensor:
    return input + value * tensor1 / tensor2


def addn(x: Sequence[Tensor]) -> Tensor:
    return functools.reduce(torch.add, x) if len(x) > 1 else x[0].clone()


arctan2 = atan2 = on_tensors(torch.atan2)
copysign = on_tensors(torch.copysign)
fmax = on_tensors(torch.fmax)
fmin = on_tensors(torch.fmin)
fmod = on_tensors(torch.fmod)
hypot = on_tensors(torch.hypot)
logaddexp = on_tensors(torch.logaddexp)
maximum = on_tensors(torch.maximum)
minimum = on_tensors(torch.minimum)
remainder = on_tensors(torch.remainder)
xlogy = on_tensors(torch.xlogy)

divide = div
floordiv = tensor_floordiv = floor_divide
floormod = tensor_mod = floor_mod
multiply = tensor_mul = mul
pows = tensor_pow = pow
tensor_add = add
tensor_sub = sub

Add = TensorAdd = primitive("Add", add)
AddN = primitive("AddN", addn)
Atan2 = primitive("Atan2", atan2)
Div = primitive("Div", div)
DivNoNan = primitive("DivNoNan", _div_no_nan)
FloorDiv = primitive("FloorDiv", floor_divide)
FloorMod = primitive("FloorMod", floor_mod)
Lerp = primitive("Lerp", lerp)
Maximum = primitive("Maximum", maximum)
Minimum = primitive("Minimum", minimum)
Mod = primitive("Mod", truncate_mod)
Mul = primitive("Mul", mul)
MulNoNan = primitive("MulNoNan", _mul_no_nan)
Pow = primitive("Pow", pow)
RealDiv = primitive("RealDiv", tensor_div)
SquaredDifference = primitive("SquaredDifference", _squared_difference)
Sub = primitive("Sub", sub)
TruncateDiv = primitive("TruncateDiv", truncate_div)
TruncateMod = primitive("TruncateMod", truncate_mod)
Xdivy = primitive("Xdivy", xdivy)
Xlogy = primitive("Xlogy", xlogy)

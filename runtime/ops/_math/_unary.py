"""Elementwise functions of one tensor."""

from __future__ import annotations

import torch
from torch import Tensor

from .._primitive import Primitive, primitive
from ._operands import from_torch, is_integral

_FUNCTIONS = from_torch(
    __name__,
    """abs absolute acos acosh angle arccos arccosh arcsin arcsinh arctan arctanh asin asinh atan atanh ceil cos cosh
    deg2rad digamma erf erfc erfinv exp exp2 expm1 floor frac isfinite isinf isnan isneginf isposinf lgamma log log10
    log1p log2 logical_not logit nan_to_num neg negative rad2deg real reciprocal rsqrt sign signbit sin sinc sinh
    square tan tanh trunc""",
)
_PRIMITIVES = {
    name: primitive(name, getattr(torch, name.lower()))
    for name in (
        "Abs", "ACos", "Acosh", "Asin", "Asinh", "Atan", "Atanh", "Ceil", "Cos", "Cosh", "Erf", "Erfc", "Erfinv", "Exp",
        "Expm1", "Floor", "IsFinite", "IsInf", "IsNan", "Log", "Log1p", "Neg", "Reciprocal", "Rsqrt", "Sign", "Sin",
        "Sinh", "Square", "Tan", "Tanh", "Trunc",
    )
}  # fmt: skip
# torch has no bitwise operators for these.
_SIGNED = {torch.uint16: torch.int16, torch.uint32: torch.int32, torch.uint64: torch.int64}
globals().update(_FUNCTIONS, **_PRIMITIVES)

__all__ = [
    "Inv", "Invert", "LogicalNot", "Rint", "Round", "Sqrt", "conj", "imag", "inv", "invert", "round",
    "sqrt", "tensor_exp",
]  # fmt: skip
__all__ += [*_FUNCTIONS, *_PRIMITIVES]


def sqrt(x: Tensor) -> Tensor:
    return torch.sqrt(x)


def round(input: Tensor, *, decimals: int = 0) -> Tensor:
    return torch.round(input, decimals=decimals) if decimals else torch.round(input)


def inv(x: Tensor) -> Tensor:
    return x.reciprocal().to(x.dtype) if is_integral(x) else x.reciprocal()


def invert(x: Tensor) -> Tensor:
    signed = _SIGNED.get(x.dtype)
    return ~x if signed is None else (~x.view(signed)).view(x.dtype)


def conj(input: Tensor) -> Tensor:
    return input.conj_physical()


def imag(input: Tensor) -> Tensor:
    return input.imag if input.is_complex() else torch.zeros_like(input)


class Round(Primitive):
    def forward(self, input: Tensor, decimals: int = 0) -> Tensor:
        return round(input, decimals=decimals)


tensor_exp = _FUNCTIONS["exp"]
Inv = primitive("Inv", inv)
Invert = primitive("Invert", invert)
LogicalNot = primitive("LogicalNot", torch.logical_not)
Rint = primitive("Rint", torch.round)
Sqrt = primitive("Sqrt", sqrt)

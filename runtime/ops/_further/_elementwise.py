"""Elementwise functions."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor

from .. import _math
from .._math._operands import Operand, on_tensors, tensors
from .._neural import softshrink
from .._primitive import primitive
from ._configured import configured

__all__ = [
    "AccumulateNV2", "CheckNumerics", "CompareAndBitpack", "Eps", "Fills", "Fmax", "Fmin", "Gcd", "Heaviside", "Hypot",
    "IdentityN", "Lcm", "LeftShift", "LerpScalar", "MapUniform", "NanToNum", "NextAfter", "Polar", "RightShift",
    "accumulate_n", "eps", "fills", "gcd", "heaviside", "is_nonzero", "isreal", "lcm", "ldexp", "logaddexp2",
    "nextafter", "population_count", "positive", "sgn", "soft_shrink", "tensor_expm1",
]  # fmt: skip

gcd, lcm = on_tensors(torch.gcd), on_tensors(torch.lcm)
logaddexp2, nextafter = on_tensors(torch.logaddexp2), on_tensors(torch.nextafter)
accumulate_n, soft_shrink = _math.addn, softshrink
tensor_expm1 = vars(_math)["expm1"]


def heaviside(input: Tensor, values: Operand) -> Tensor:
    x, at_zero = tensors(input, values)
    return torch.where(x == 0, at_zero, (x > 0).to(x.dtype))


def ldexp(x: Tensor, other: Tensor) -> Tensor:
    return _math.mul(x, _math.pow(2.0, other))


def isreal(input: Tensor) -> Tensor:
    return input.isreal()


def is_nonzero(input: Tensor) -> bool:
    return input.is_nonzero()


def positive(input: Tensor) -> Tensor:
    return input.positive()


def sgn(input: Tensor) -> Tensor:
    return input.sgn()


def eps(x: Tensor) -> Tensor:
    return torch.full_like(x, torch.finfo(x.dtype).eps)


def fills(x: Tensor, value: Operand) -> Tensor:
    return torch.zeros_like(x) + torch.as_tensor(value, device=x.device).detach().to(x.dtype)


def population_count(input_x: Tensor) -> Tensor:
    counts: Tensor = _math.PopulationCount()(input_x)
    return counts


@configured
def NanToNum(
    input: Tensor, *, nan: float | None = None, posinf: float | None = None, neginf: float | None = None
) -> Tensor:
    return input.nan_to_num(nan or 0.0, posinf, neginf)


@configured
def CheckNumerics(x: Tensor) -> Tensor:
    if not x.isfinite().all():
        raise RuntimeError("CheckNumerics found a NaN or an infinity")
    return x.clone()


@configured
def IdentityN(x: Sequence[Tensor]) -> tuple[Tensor, ...]:
    return tuple(each.clone() for each in x)


@configured
def CompareAndBitpack(x: Tensor, threshold: Tensor) -> Tensor:
    bits = (x if x.dtype == torch.bool else x > threshold).reshape(*x.shape[:-1], -1, 8)
    return (bits.int() << torch.arange(7, -1, -1, device=x.device)).sum(-1, dtype=torch.uint8)


@configured
def MapUniform(input: Tensor, per_group_size: int, group_num: int) -> Tensor:
    return input % group_num * per_group_size + input // group_num


AccumulateNV2, Eps, Fills = primitive("AccumulateNV2", accumulate_n), primitive("Eps", eps), primitive("Fills", fills)
Fmax, Fmin, Hypot = primitive("Fmax", _math.fmax), primitive("Fmin", _math.fmin), primitive("Hypot", _math.hypot)
Gcd, Lcm, Heaviside = primitive("Gcd", gcd), primitive("Lcm", lcm), primitive("Heaviside", heaviside)
LeftShift = primitive("LeftShift", _math.bitwise_left_shift)
RightShift = primitive("RightShift", _math.bitwise_right_shift)
LerpScalar, NextAfter = primitive("LerpScalar", _math.lerp), primitive("NextAfter", nextafter)
Polar = primitive("Polar", torch.polar)

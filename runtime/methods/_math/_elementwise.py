"""Elementwise methods, and others that are a function of `ops` as it stands."""

from __future__ import annotations

import torch
from torch import Tensor

from ...ops import _math
from ...ops._math._extended import add_ext, sub_ext
from ...ops._math._operands import cast, from_torch, like_operator, same_as
from .._dispatch import tensor_method
from ._overloads import overloaded

# The functions whose first argument is the receiver.
_FUNCTIONS = same_as(
    _math,
    """abs absolute acos acosh addcdiv addcmul arccos arccosh arcsin arcsinh arctan arctan2 arctanh asin asinh atan
    atan2 atanh bitwise_and bitwise_or bitwise_xor ceil clamp clip conj cos cosh deg2rad digamma divide eq equal erf
    erfc erfinv exp expm1 floor floor_divide fmod frac ge greater greater_equal gt hypot inv isclose isfinite isinf
    isnan isneginf isposinf le lerp less less_equal lgamma log log10 log1p log2 logaddexp logical_and logical_not
    logical_or logical_xor logit lt maximum minimum nan_to_num ne neg negative not_equal pow rad2deg
    reciprocal rsqrt sign signbit sin sinc sinh sqrt square subtract tan tanh trunc xlogy
    bincount copysign cov float_power fmax fmin ger histc inner logcumsumexp logdet matrix_power renorm slogdet
    unique_consecutive xdivy""",
) | from_torch(__name__, "allclose bitwise_not sigmoid")
globals().update({name: tensor_method(function, name) for name, function in _FUNCTIONS.items()})

__all__ = ["add", "div", "mul", "multiply", "remainder", "round", "softmax", "sub", "true_divide"]
__all__ += [*_FUNCTIONS]


add = tensor_method(add_ext, "add")
sub = overloaded(sub_ext, "sub", y="other")
mul = tensor_method(like_operator(_math.mul), "mul")
multiply = tensor_method(like_operator(_math.mul), "multiply")
div = overloaded(like_operator(_math.div), value="other")
true_divide = overloaded(like_operator(_math.div), "true_divide", value="other")
remainder = overloaded(_math.remainder, divisor="other")


@tensor_method
def round(self: Tensor, decimals: int = 0) -> Tensor:
    return _math.round(self, decimals=decimals)


@tensor_method
def softmax(self: Tensor, axis: int, dtype: torch.dtype | None = None) -> Tensor:
    return cast(self, dtype).softmax(axis)

"""The rarer elementwise functions, comparisons of whole tensors, and questions about dtypes."""

from __future__ import annotations

import functools
from typing import Any

import torch
from torch import Tensor

from .. import ops
from .._state.attributes import text_of
from ..ops._math._operands import Axis
from ._creation import as_operand, asarray
from ._dtypes import promoted, torch_dtype
from ._math import _array, _binary, _floating, _unary

__all__ = [
    "array_equal", "array_equiv", "array_str", "asfarray", "bitwise_not", "cbrt", "copysign", "divmod", "fabs", "fix",
    "float_power", "gcd", "heaviside", "hypot", "invert", "isneginf", "isposinf", "isscalar", "lcm", "logaddexp",
    "logaddexp2", "positive", "promote_types", "radians", "result_type", "signbit", "sometrue",
]  # fmt: skip

bitwise_not = invert = _unary(ops.invert)
cbrt = _unary(lambda x: (wide := x.to(torch.promote_types(x.dtype, torch.float32))).sign() * wide.abs() ** (1 / 3))
fabs, positive, radians = _unary(torch.abs), _unary(torch.clone), _unary(torch.deg2rad)
fix = _unary(lambda x: (x if x.dtype == torch.float16 else x.float()).trunc())
isneginf, isposinf = _unary(torch.isneginf), _unary(torch.isposinf)
signbit = _unary(lambda x: x < 0)

copysign = _binary(lambda x1, x2: torch.where(x2 < 0, -x1.abs(), x1.abs()))
float_power = _binary(lambda x1, x2: x1.float() ** x2.float())
gcd, lcm, heaviside = _binary(ops.gcd), _binary(ops.lcm), _binary(ops.heaviside)
hypot = _binary(lambda x1, x2: ops.hypot(_floating(x1), _floating(x2)))
logaddexp = _binary(lambda x1, x2: ops.logaddexp(_floating(x1), _floating(x2)))
logaddexp2 = _binary(lambda x1, x2: ops.logaddexp2(_floating(x1), _floating(x2)))


def divmod(x1: Any, x2: Any, dtype: torch.dtype | None = None) -> tuple[Tensor, Tensor]:
    return _binary(ops.floor_divide)(x1, x2, dtype), _binary(ops.remainder)(x1, x2, dtype)


def sometrue(a: Tensor, axis: Axis = None, keepdims: bool = False) -> Tensor:
    return ops.any(a != 0, axis, bool(keepdims))


def array_equal(a1: Any, a2: Any, equal_nan: bool = False) -> Tensor:
    x, y = promoted(_array(a1, a2), _array(a2, a1))
    if x.shape != y.shape:
        return x.new_zeros((), dtype=torch.bool)
    return ((x == y) | (x.isnan() & y.isnan() & equal_nan)).all()


def array_equiv(a1: Any, a2: Any) -> Tensor:
    x, y = _array(a1, a2), _array(a2, a1)
    fits = all(1 in pair or pair[0] == pair[1] for pair in zip(x.shape[::-1], y.shape[::-1], strict=False))
    return array_equal(*(torch.broadcast_tensors(x, y) if fits else (x, y)))


def isscalar(element: Any) -> bool:
    return isinstance(element, int | float | str)


def array_str(a: Tensor) -> str:
    return text_of(a)


def asfarray(a: Any, dtype: Any = torch.float32) -> Tensor:
    return asarray(a, dtype if dtype is None or torch_dtype(dtype).is_floating_point else torch.float32)


def promote_types(type1: Any, type2: Any) -> torch.dtype:
    return torch.promote_types(torch_dtype(type1), torch_dtype(type2))


def result_type(*arrays_and_dtypes: Any) -> torch.dtype:
    is_data = Tensor, int, float, list, tuple
    dtypes = [as_operand(x).dtype if isinstance(x, is_data) else torch_dtype(x) for x in arrays_and_dtypes]
    return functools.reduce(torch.promote_types, dtypes)

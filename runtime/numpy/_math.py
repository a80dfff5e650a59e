"""Arithmetic, reductions and products with the signatures of `mindspore.numpy`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .._state.tensors import as_tensor
from ..methods import _math as methods
from ..ops import _math as ops
from ..ops._math._operands import Axis, cast, is_integral, promoted, with_integers

_DType = torch.dtype | None
_NARROWED = {torch.int64: torch.int32, torch.float64: torch.float32}


def _array(value: Any, like: Any = None) -> Tensor:
    """Python data becomes a 32-bit tensor."""
    if isinstance(value, Tensor):
        return value
    x = as_tensor(value, like if isinstance(like, Tensor) else None)
    return cast(x, _NARROWED.get(x.dtype))


def _unary(function: Callable[[Tensor], Tensor]) -> Callable[..., Tensor]:
    def call(x: Any, dtype: _DType = None) -> Tensor:
        return cast(function(_array(x)), dtype)

    return call


def _binary(function: Callable[[Tensor, Tensor], Tensor]) -> Callable[..., Tensor]:
    def call(x1: Any, x2: Any, dtype: _DType = None) -> Tensor:
        return cast(function(_array(x1, x2), _array(x2, x1)), dtype)

    return call


def _bound(function: Callable[[Tensor, Tensor], Tensor]) -> Callable[..., Tensor]:
    """A 0-D operand leaves the result in the other one's dtype, whatever `dtype` asks for."""

    def call(x1: Any, x2: Any, dtype: _DType = None) -> Tensor:
        x1, x2 = _array(x1, x2), _array(x2, x1)
        if (x1.ndim == 0) != (x2.ndim == 0):
            dtype = x1.dtype if x1.ndim else x2.dtype
        return cast(function(x1, x2), dtype)

    return call


def _floating(x: Tensor) -> Tensor:
    return x.float() if is_integral(x) else x


_UNARY = {
    name: _unary(getattr(torch, name))
    for name in (
        "abs", "absolute", "arccos", "arccosh", "arcsin", "arcsinh", "arctan", "arctanh", "ceil", "cos", "cosh",
        "deg2rad", "exp", "exp2", "expm1", "floor", "isfinite", "isinf", "isnan", "log", "log10", "log1p", "log2",
        "logical_not", "negative", "rad2deg", "sin", "sinh", "sqrt", "square", "tan", "tanh", "trunc",
    )
}  # fmt: skip
_BINARY = {
    name: _binary(getattr(ops, name))
    for name in (
        "add", "bitwise_and", "bitwise_or", "bitwise_xor", "equal", "floor_divide", "fmod", "greater", "greater_equal",
        "less", "less_equal", "logical_and", "logical_or", "logical_xor", "matmul", "multiply", "not_equal",
        "remainder", "subtract",
    )
}  # fmt: skip
globals().update(_UNARY, **_BINARY)

__all__ = [
    "amax", "amin", "arctan2", "argmax", "argmin", "around", "clip", "count_nonzero", "cumprod", "cumsum", "divide",
    "dot", "inner", "isclose", "max", "maximum", "mean", "min", "minimum", "mod", "norm", "outer", "power",
    "reciprocal", "rint", "round", "sign", "std", "sum", "tensordot", "trace", "true_divide", "unique", "var",
]  # fmt: skip
__all__ += [*_UNARY, *_BINARY]

arctan2 = _binary(ops.atan2)
divide = true_divide = _binary(lambda x1, x2: torch.div(*promoted(x1, x2)))
maximum, minimum = _bound(ops.maximum), _bound(ops.minimum)
mod = _binary(ops.remainder)
power = _binary(ops.pow)
reciprocal = _unary(ops.inv)
rint = _unary(torch.round)
sign = _unary(lambda x: _floating(x).sign())


def around(a: Any, decimals: int = 0) -> Tensor:
    return ops.round(as_tensor(a), decimals=decimals)


def clip(x: Any, xmin: Any, xmax: Any, dtype: _DType = None) -> Tensor:
    if xmin is None and xmax is None:
        raise ValueError("clip needs xmin or xmax")
    raised = x if xmin is None else maximum(x, xmin, dtype)
    return raised if xmax is None else minimum(raised, xmax, dtype)


def isclose(a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> Tensor:
    x, y = promoted(_array(a, b), _array(b, a))
    return torch.isclose(x, y, rtol, atol, equal_nan)


def sum(a: Any, axis: Axis = None, dtype: _DType = None, keepdims: bool = False, initial: Any = None) -> Tensor:
    total: Tensor = methods.sum(_array(a), axis, dtype, keepdims, initial)
    return total


def mean(a: Any, axis: Axis = None, keepdims: bool = False, dtype: _DType = None) -> Tensor:
    return cast(ops.mean(_array(a), axis, keepdims), dtype)


def amax(a: Any, axis: Axis = None, keepdims: bool = False, initial: float | None = None, where: Any = True) -> Tensor:
    return ops.amax(_array(a), axis, keepdims, initial=initial, where=where)


def amin(a: Any, axis: Axis = None, keepdims: bool = False, initial: float | None = None, where: Any = True) -> Tensor:
    return ops.amin(_array(a), axis, keepdims, initial=initial, where=where)


def argmax(a: Any, axis: int | None = None) -> Tensor:
    return ops.argmax(_array(a), axis)


def argmin(a: Any, axis: int | None = None) -> Tensor:
    return ops.argmin(_array(a), axis)


def std(x: Any, axis: Axis = None, ddof: int = 0, keepdims: bool = False) -> Tensor:
    return ops.std(_array(x), axis, ddof, keepdims)


def var(x: Any, axis: Axis = None, ddof: int = 0, keepdims: bool = False) -> Tensor:
    return ops.var(_array(x), axis, ddof, keepdims)


def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Tensor:
    result: Tensor = torch.linalg.norm(_floating(_array(x)), ord, axis, keepdims)
    return result


def count_nonzero(x: Tensor, axis: Axis = None, keepdims: bool = False) -> Tensor:
    return ops.count_nonzero(x, axis, keepdims)


def cumsum(a: Tensor, axis: int | None = None, dtype: _DType = None) -> Tensor:
    total: Tensor = methods.cumsum(a, axis, dtype)
    return total


def cumprod(a: Any, axis: int | None = None, dtype: _DType = None) -> Tensor:
    x = as_tensor(a)
    if dtype is None:
        dtype = torch.int32 if is_integral(x) and x.itemsize < 4 else x.dtype
    return (x.flatten().cumprod(0) if axis is None else x.cumprod(axis)).to(dtype)


def dot(a: Tensor, b: Tensor) -> Tensor:
    return ops.dot(a, b) if a.ndim and b.ndim else a * b


@with_integers
def inner(a: Tensor, b: Tensor) -> Tensor:
    return torch.inner(a, b)


def outer(a: Tensor, b: Tensor) -> Tensor:
    return torch.outer(a.flatten(), b.flatten())


def tensordot(a: Tensor, b: Tensor, axes: Any = 2) -> Tensor:
    return ops.tensor_dot(a, b, axes)


def trace(a: Tensor, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: _DType = None) -> Tensor:
    total: Tensor = methods.trace(a, offset, axis1, axis2, dtype)
    return total


def unique(x: Tensor, return_inverse: bool = False) -> Tensor | tuple[Tensor, Tensor]:
    found = ops.unique(x.flatten())
    return found if return_inverse else found[0]


max, min, round = amax, amin, around

"""Functions of existing tensors. `mint` follows PyTorch, so most are torch's own."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .. import methods
from .._state.constants import constant
from ..ops import _arrays, _math
from ..ops._math._extended import add_ext, mean_ext, sub_ext
from ..ops._math._operands import from_torch, on_tensors, products_from_torch, same_as

_FUNCTIONS = from_torch(
    __name__,
    """abs acos acosh addcdiv addcmul allclose amax amin arccos arccosh arcsin arcsinh arctan arctanh
    asin asinh atan atanh bincount bitwise_not broadcast_to cat ceil chunk clone concat cos cosh
    count_nonzero cummax cummin diag diff dstack equal erf erfc erfinv exp exp2 expm1 fix
    flatten flip float_power floor frac hstack index_add index_select inverse isclose isfinite isinf isneginf kthvalue
    lerp log log10 log1p log2 logical_not logsumexp masked_select max min nan_to_num nansum narrow neg negative
    nonzero norm outer permute polar ravel reciprocal reshape rsqrt searchsorted select sigmoid sign sin sinc sinh sort
    split sqrt square squeeze stack std std_mean swapaxes t tan tanh tile topk trace transpose tril triu trunc unbind
    conv_tbc histc imag real vdot argmax argmin isnan unique unique_consecutive unsqueeze var var_mean""",
) | same_as(
    _math,
    """arctan2 atan2 bitwise_and bitwise_or bitwise_xor clamp clip cross cumprod div divide eq floor_divide fmod ge
    greater greater_equal gt le less less_equal logaddexp logical_and logical_or logical_xor lt matmul maximum minimum
    mul ne not_equal pow remainder round sum xlogy""",
)
_FUNCTIONS |= products_from_torch(__name__, "addbmm addmm addmv baddbmm bmm dot einsum mm mv")
_FUNCTIONS |= {name: on_tensors(getattr(torch, name)) for name in ("gcd", "logaddexp2")}
globals().update(_FUNCTIONS)

__all__ = [
    "add", "all", "any", "argsort", "cdist", "cumsum", "gather", "item", "mean", "median", "meshgrid", "prod",
    "repeat_interleave", "roll", "scatter", "scatter_add", "softmax", "sub", "take", "triangular_solve",
    "where",
]  # fmt: skip
__all__ += [*_FUNCTIONS]

add, sub, mean = add_ext, sub_ext, mean_ext


def all(input: Tensor, dim: int | Sequence[int] | None = None, keepdim: bool = False) -> Tensor:
    return _math.all(input, dim, keepdim).bool()


def any(input: Tensor, dim: int | Sequence[int] | None = None, keepdim: bool = False) -> Tensor:
    return _math.any(input, dim, keepdim).bool()


def prod(input: Tensor, dim: int | None = None, keepdim: bool = False, *, dtype: torch.dtype | None = None) -> Tensor:
    return _math.prod(input, dim, keepdim, dtype)


def cumsum(input: Tensor, dim: int, dtype: torch.dtype | None = None) -> Tensor:
    return input.cumsum(dim, dtype=dtype)


def median(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor | tuple[Tensor, Tensor]:
    return input.median() if dim is None else _math.median(input, dim, keepdim)


def argsort(input: Tensor, dim: int = -1, descending: bool = False, stable: bool = False) -> Tensor:
    return input.argsort(dim=dim, descending=descending, stable=stable)


def cdist(x1: Tensor, x2: Tensor, p: float = 2.0, compute_mode: str = "use_mm_for_euclid_dist_if_necessary") -> Tensor:
    return _math.cdist(x1, x2, p)


def softmax(input: Tensor, dim: int, *, dtype: torch.dtype | None = None) -> Tensor:
    return torch.softmax(input, dim, dtype)


def gather(input: Tensor, dim: int, index: Tensor) -> Tensor:
    return input.gather(dim, index.long())


def scatter(input: Tensor, dim: int, index: Tensor, src: Any) -> Tensor:
    return input.scatter(dim, index.long(), src)


def scatter_add(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    return input.scatter_add(dim, index.long(), src)


def take(input: Tensor, index: Tensor) -> Tensor:
    return input.flatten()[index]


def triangular_solve(
    b: Tensor, A: Tensor, upper: bool = True, transpose: bool = False, unitriangular: bool = False
) -> Any:
    return methods.triangular_solve(b, A, upper, transpose, unitriangular)


def where(condition: Tensor, input: Any = None, other: Any = None) -> Any:
    return torch.where(condition) if input is None else _arrays.where(condition, input, other)


def item(input: Tensor) -> Any:
    return methods.item(input)


def roll(input: Tensor, shifts: int | tuple[int, ...], dims: int | tuple[int, ...] | None = None) -> Tensor:
    return input.roll(shifts, () if dims is None else dims)


def meshgrid(*tensors: Any, indexing: str | None = None) -> tuple[Tensor, ...]:
    return torch.meshgrid(*tensors, indexing=indexing or "ij")


def repeat_interleave(
    input: Tensor, repeats: Any, dim: int | None = None, *, output_size: int | None = None, axis: int | None = None
) -> Tensor:
    """`axis` is the older name of `dim`."""
    if isinstance(repeats, tuple | list):
        repeats = constant(repeats, device=input.device)
    return input.repeat_interleave(repeats, axis if dim is None else dim, output_size=output_size)

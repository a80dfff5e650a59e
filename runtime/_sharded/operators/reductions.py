"""Functions that reduce dimensions, or work along them."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import torch

from ..cuts import Labels
from ..signatures import Operand, Signature, dims_of, rule
from .elementwise import elementwise
from .shapes import without


def _reduced(input: Operand, dims: list[int], keepdim: bool) -> Labels:
    labels = input.name_all_but()
    return tuple(None if dim in dims else dim for dim in labels) if keepdim else without(labels, dims)


def _composed(input: Operand, dims: list[int], keepdim: bool, function: Callable[[torch.Tensor], Any]) -> Signature:
    return Signature(_reduced(input, dims, keepdim), composed=lambda: function(input.tensor), coupled=dims)


@rule("sum nansum")
def total(input: Operand, dim: Any = None, keepdim: bool = False, *, dtype: Any = None) -> Signature:
    return Signature(_reduced(input, dims_of(dim, input.ndim), keepdim))


@rule("mean")
def mean(input: Operand, dim: Any = None, keepdim: bool = False, *, dtype: Any = None) -> Signature:
    dims = dims_of(dim, input.ndim)
    return Signature(_reduced(input, dims, keepdim), local=lambda part: part.plainly() / part.count(*dims))


def _is_extreme(x: torch.Tensor, dims: list[int], which: str) -> torch.Tensor:
    is_peak: torch.Tensor = x == getattr(x.detach(), f"a{which}")(dims, True)
    return is_peak | x.isnan()


def _extreme(which: str) -> Any:
    def describe(input: Operand, dim: Any = None, keepdim: bool = False) -> Signature | None:
        dims = dims_of(dim, input.ndim)
        if not (input.tensor.requires_grad and torch.is_grad_enabled()):
            return None if input.tensor.dtype == torch.bool else Signature(_reduced(input, dims, keepdim), which)

        def shared_among_ties(x: torch.Tensor) -> torch.Tensor:
            ties = _is_extreme(x, dims, which)
            return torch.where(ties, x / ties.sum(dims, True), 0).sum(dims, keepdim)

        return _composed(input, dims, keepdim, shared_among_ties)

    return describe


def _first_extreme(x: torch.Tensor, dim: int, keepdim: bool, which: str) -> tuple[torch.Tensor, torch.Tensor]:
    positions = torch.arange(x.shape[dim], device=x.device).reshape(-1, *[1] * (x.ndim - dim - 1))
    index = torch.where(_is_extreme(x, [dim], which), positions, x.shape[dim]).amin(dim, True)
    value = torch.where(positions == index, x, 0).sum(dim, keepdim).to(x.dtype)
    return value, index if keepdim else index.squeeze(dim)


def _extreme_with_index(which: str, is_index_only: bool) -> Any:
    def describe(input: Operand, dim: Any = None, keepdim: bool = False) -> Signature | None:
        if dim is None:
            return None if is_index_only else _extreme(which)(input)
        if isinstance(dim, Operand):
            return elementwise(input, dim)

        def find(x: torch.Tensor) -> Any:
            pair = _first_extreme(x, dim % x.ndim, keepdim, which)
            return pair[1] if is_index_only else getattr(torch.return_types, which)(pair)

        return _composed(input, dims_of(dim, input.ndim), keepdim, find)

    return describe


for _which in ("max", "min"):
    rule(f"a{_which}")(_extreme(_which))
    rule(_which)(_extreme_with_index(_which, False))
    rule(f"arg{_which}")(_extreme_with_index(_which, True))


@rule("any")
def any_true(input: Operand, dim: Any = None, keepdim: bool = False) -> Signature:
    dims = dims_of(dim, input.ndim)
    return _composed(input, dims, keepdim, lambda x: (x != 0).sum(dims, keepdim) > 0)


@rule("all")
def all_true(input: Operand, dim: Any = None, keepdim: bool = False) -> Signature:
    dims = dims_of(dim, input.ndim)
    return _composed(input, dims, keepdim, lambda x: (x == 0).sum(dims, keepdim) == 0)


def _variance(finish: Callable[[torch.Tensor, torch.Tensor], Any]) -> Any:
    def describe(input: Operand, dim: Any = None, *, correction: float = 1, keepdim: bool = False) -> Signature | None:
        dims = dims_of(dim, input.ndim)

        def compute(x: torch.Tensor) -> Any:
            centre = x.mean(dims, True)
            count = math.prod(x.shape[each] for each in dims)
            variance = (x - centre).abs().square().mean(dims, keepdim) * (count / (count - correction))
            return finish(variance, centre.reshape(variance.shape))

        return None if isinstance(dim, bool) else _composed(input, dims, keepdim, compute)

    return describe


rule("var")(_variance(lambda variance, centre: variance))
rule("std")(_variance(lambda variance, centre: variance.sqrt()))
rule("var_mean")(_variance(lambda variance, centre: (variance, centre)))


@rule("linalg_vector_norm")
def vector_norm(
    input: Operand, ord: Any = 2, dim: Any = None, keepdim: bool = False, *, dtype: Any = None
) -> Signature:
    dims = dims_of(dim, input.ndim)
    if ord != 2 or input.tensor.requires_grad or not input.tensor.is_floating_point():  # a root's slope at 0 differs
        return along_reduced(input, dim, keepdim)
    wide, result = torch.promote_types(input.tensor.dtype, torch.float32), dtype or input.tensor.dtype
    return _composed(input, dims, keepdim, lambda x: x.to(wide).square().sum(dims, keepdim).sqrt().to(result))


@rule("prod logsumexp")
def along_reduced(input: Operand, dim: Any = None, keepdim: bool = False, *, dtype: Any = None) -> Signature:
    dims = dims_of(dim, input.ndim)
    result = _reduced(input, dims, keepdim)
    input.name_all_but(dims)
    return Signature(result)


@rule("softmax log_softmax softmin cumsum cumprod cummax cummin logcumsumexp")
def along(input: Operand, dim: int, *args: Any, **kwargs: Any) -> Signature:
    return Signature(input.name_all_but([dim]))


@rule("sort argsort glu")
def along_last(input: Operand, dim: int = -1, *args: Any, **kwargs: Any) -> Signature:
    return along(input, dim)


@rule("topk")
def topk(input: Operand, k: int, dim: int = -1, *args: Any, **kwargs: Any) -> Signature:
    return along(input, dim)


@rule(" ".join(f"fft_{inverse}{kind}fft" for inverse in ("", "i") for kind in ("", "r", "h")))
def fourier(input: Operand, n: int | None = None, dim: int = -1, norm: str | None = None) -> Signature:
    return along(input, dim)


@rule(" ".join(f"fft_{inverse}{kind}fftn" for inverse in ("", "i") for kind in ("", "r", "h")))
def fourier_n(input: Operand, s: Any = None, dim: Any = None, norm: str | None = None) -> Signature:
    return Signature(input.name_all_but(dims_of(dim, input.ndim)))

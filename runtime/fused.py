"""Attention and norms that the source spelled out, on torch's fused kernels wherever those give the same.

Each call decides from its own arguments alone, so that a recomputed call takes the same path as the first.
"""

from __future__ import annotations

import functools
import inspect
import math
import numbers
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F

from ._base.autograd import constant_when_compiled, has_any_hook, is_transformed
from ._base.deferred import realized
from ._base.running import running
from ._cell.modes import watch_mode
from ._cell.precision import casts_operands
from ._state.masks import Kind, has_few_scores, kind_of, shutting_value
from ._state.shards import PLAIN_TYPES, usable
from .nn._layers._dropout import Dropout
from .ops import masked_fill as _masked_fill

__all__ = ["layer_norm", "rms_norm", "scaled_dot_product_attention"]

Tensor = torch.Tensor
Layer = Callable[[Tensor], Tensor]

_STOCK_CALL = torch.nn.Module.__call__


def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    *,
    scale: Any,
    bias: Any = None,
    masked_fill: tuple[Tensor, Any] | None = None,
    in_float32: bool = False,
    softmax: Layer | None = None,
    dropout: Layer | float | None = None,
) -> Tensor:
    """`dropout(softmax(query @ key.mT * scale + bias)) @ value`. The two layers are called if anything could tell."""
    may_fuse = running.guard is None and not has_few_scores(query, key)
    may_fuse = may_fuse and (softmax is None or _is_last_softmax(softmax, query)) and _drops_nothing(dropout)
    if may_fuse and (result := _fused_attention(query, key, value, scale, bias, masked_fill)) is not None:
        return watch_mode(dropout, result) if isinstance(dropout, Dropout) and dropout.p else result
    scores = _scores(query, key, bias, scale)
    scores = scores if masked_fill is None else _masked_fill(scores, *masked_fill)
    scores = scores.float() if in_float32 else scores
    weights = (scores.softmax(-1) if softmax is None else softmax(scores)).to(value.dtype)
    if dropout is not None:
        weights = dropout(weights) if callable(dropout) else F.dropout(weights, dropout)
    return torch.matmul(weights, value)


def rms_norm(x: Tensor, *, eps: Any, weight: Any = None) -> Tensor:
    """`x / sqrt(mean(x ** 2) + eps) * weight`, over the last axis."""
    if not _can_normalize(x, eps, weight):
        return _rms_norm(x, weight, eps=eps)
    return _differentiable(F.rms_norm(x, x.shape[-1:], weight, eps), functools.partial(_rms_norm, eps=eps), x, weight)


def layer_norm(x: Tensor, *, eps: Any, weight: Any = None, bias: Any = None, by_var: bool = False) -> Tensor:
    """`(x - mean(x)) / sqrt(var(x) + eps) * weight + bias`, over the last axis.

    `by_var` says that the source called `var`, whose squares cannot overflow in half precision.
    """
    if not _can_normalize(x, eps, weight, bias):
        return _layer_norm(x, weight, bias, eps=eps, by_var=by_var)
    result = F.layer_norm(x, x.shape[-1:], weight, bias, eps)
    return _differentiable(result, functools.partial(_layer_norm, eps=eps), x, weight, bias)


def _rms_norm(x: Tensor, weight: Any, *, eps: Any) -> Tensor:
    y = x / torch.sqrt(x.square().mean(-1, keepdim=True) + eps)
    return y if weight is None else y * weight


def _layer_norm(x: Tensor, weight: Any, bias: Any, *, eps: Any, by_var: bool = False) -> Tensor:
    centred = x - x.mean(-1, keepdim=True)
    spread = x.var(-1, correction=0, keepdim=True) if by_var else centred.square().mean(-1, keepdim=True)
    y = centred / torch.sqrt(spread + eps)
    y = y if weight is None else y * weight
    return y if bias is None else y + bias


def _can_normalize(x: Tensor, eps: Any, *vectors: Any) -> bool:
    """In half precision the spelled form overflows and loses `eps`, where the kernel does not."""
    given = [each for each in vectors if each is not None]
    return (
        _are_plain(x, *given)
        and isinstance(eps, float)
        and x.dtype in (torch.float32, torch.float64)
        and x.ndim > 0
        and all(each.dtype == x.dtype and each.shape == x.shape[-1:] for each in given)
        and not casts_operands()
    )


def _are_plain(*values: Any) -> bool:
    """The kernels have no shard strategies and no forward-mode derivatives."""
    if running.guard is not None or not all(isinstance(each, Tensor) for each in values):
        return False
    return torch.compiler.is_compiling() or (
        not is_transformed() and all(type(realized(each)) in PLAIN_TYPES for each in values)
    )


@constant_when_compiled
def _computes_as(cls: Any, stock: Any) -> bool:
    return inspect.unwrap(getattr(cls, "forward", cls)) is inspect.unwrap(stock.forward)


def _is_unobserved(layer: Any, stock: type) -> bool:
    """`mstorch verify` watches through `__call__`."""
    is_stock = _computes_as(type(layer), stock) and type(layer).__call__ is _STOCK_CALL
    return is_stock and "forward" not in layer.__dict__ and not has_any_hook(layer)


def _is_last_softmax(layer: Any, query: Tensor) -> bool:
    """Its own `softmax` is the primitive, which exists once the program has asked for it to mark it."""
    is_plain = _is_unobserved(layer, torch.nn.Softmax) and "softmax" not in layer.__dict__
    return is_plain and layer.dim in (-1, query.ndim - 1)


def _drops_nothing(dropout: Any) -> bool:
    """A kernel's own mask could not be drawn again for a second derivative."""
    if not callable(dropout):
        return not dropout
    layer: Any = dropout
    is_plain = _is_unobserved(layer, Dropout) or _is_unobserved(layer, torch.nn.Dropout)
    return is_plain and not (layer.training and layer.p)


def _scores(query: Tensor, key: Tensor, bias: Any, scale: Any) -> Tensor:
    scores = torch.matmul(query, key.mT)
    scores = scores if isinstance(scale, float) and scale == 1 else scores * scale
    return scores if bias is None else scores + bias


def _attention(
    query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None, *, scale: float, is_causal: bool
) -> Tensor:
    bias = query.new_full((query.shape[-2], key.shape[-2]), -math.inf).triu(1) if is_causal else bias
    return torch.matmul(_scores(query, key, bias, scale).softmax(-1).to(value.dtype), value)


def _fused_attention(
    query: Tensor, key: Tensor, value: Tensor, scale: Any, bias: Any, masked_fill: tuple[Tensor, Any] | None
) -> Tensor | None:
    if not _are_plain(query, key, value) or not _are_heads(query, key, value):
        return None
    if not isinstance(scale, float | int | numbers.Real):
        if not (_are_plain(scale) and _fits(scale, (*query.shape[:-2], 1, 1)) and scale.dtype == query.dtype):
            return None
        query, scale = query * scale, 1.0
    dtype = torch.get_autocast_dtype(query.device.type) if _is_autocast(query) else query.dtype
    if (shut := shutting_value(query, key, float(scale), dtype)) is None:
        return None
    is_causal = False
    if bias is not None or masked_fill is not None:
        if (found := _kernel_mask(query, key, bias, masked_fill, shut)) is None:
            return None
        bias, is_causal = found
    if float(scale) <= 0:  # the kernel scales the minus infinity of `is_causal` too
        query, scale = query * scale, 1.0
    has_heads = query.ndim == 4
    operands = [x if x.stride(-1) == 1 else x.contiguous() for x in (query, key, value)]
    query, key, value = operands if has_heads else (x.unsqueeze(0) for x in operands)
    result = F.scaled_dot_product_attention(query, key, value, bias, is_causal=is_causal, scale=float(scale))
    spelled = functools.partial(_attention, scale=float(scale), is_causal=is_causal)
    result = _differentiable(result, spelled, query, key, value, bias)
    return result if has_heads else result.squeeze(0)


def _are_heads(query: Tensor, key: Tensor, value: Tensor) -> bool:
    shape = query.shape
    return (
        len(shape) in (3, 4)
        and key.shape == value.shape
        and (shape[:-2], shape[-1]) == (key.shape[:-2], key.shape[-1])
        and 0 not in (*shape, key.shape[-2])
        and query.is_floating_point()
        and (query.dtype == key.dtype == value.dtype or _is_autocast(query))
    )


def _kernel_mask(
    query: Tensor, key: Tensor, bias: Any, masked_fill: tuple[Tensor, Any] | None, shut: float
) -> tuple[Tensor | None, bool] | None:
    """The kernel's `attn_mask` and `is_causal`, unless it would compute something else."""
    mask, fill = (bias, None) if masked_fill is None else masked_fill
    shape = (*query.shape[:-1], key.shape[-2])
    if torch.compiler.is_compiling() or not (_are_plain(mask) and mask.ndim and _fits(mask, shape)):
        return None
    if masked_fill is None:
        is_cast = mask.is_floating_point() and _is_autocast(mask)
        is_usable = mask.dtype == query.dtype or is_cast
    else:
        is_usable = bias is None and mask.dtype == torch.bool and isinstance(fill, int | float) and fill <= shut
    kind = kind_of(mask, shape, shut) if is_usable else Kind.DOUBTFUL
    if kind is not Kind.OPEN_ROWS:
        return (None, True) if kind is Kind.CAUSAL else None
    if masked_fill is not None:
        mask = torch.zeros_like(mask, dtype=query.dtype).masked_fill_(mask, -math.inf)
    if mask.ndim not in (2, 4) or mask.shape[-2:] != shape[-2:]:
        mask = mask[(None,) * (4 - mask.ndim)].expand(-1, -1, *shape[-2:])
    return mask, False


def _is_autocast(x: Tensor) -> bool:
    return (x.is_cpu or x.is_cuda) and torch.is_autocast_enabled(x.device.type)


def _fits(x: Tensor, shape: tuple[int, ...]) -> bool:
    """Whether `x` broadcasts to the shape."""
    return x.ndim <= len(shape) and all(
        size in (1, full) for size, full in zip(x.shape[::-1], shape[::-1], strict=False)
    )


def _differentiable(result: Tensor, spelled: Callable[..., Tensor], *operands: Tensor | None) -> Tensor:
    if not result.requires_grad or torch.compiler.is_compiling():
        return result
    given = (None if each is None else usable(each) for each in operands)
    found: Tensor = _AnyOrder.apply(result, spelled, *given)  # type: ignore[no-untyped-call]
    return found


class _AnyOrder(torch.autograd.Function):
    """A backward pass that is itself differentiated goes through the spelled form, and any other through the kernel.

    The attention kernels have no second derivative, and the layer norm's third is wrong.
    """

    @staticmethod
    def forward(ctx: Any, result: Tensor, spelled: Callable[..., Tensor], *operands: Tensor | None) -> Tensor:
        ctx.spelled = spelled
        ctx.save_for_backward(*operands)
        return result.detach()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        are_wanted = ctx.needs_input_grad[2:]
        if not torch.is_grad_enabled():
            return gradient, None, *(None for _ in are_wanted)
        # Each gets a node of its own, since one operand may be another, or be computed from it.
        operands: list[Any] = [None if x is None else x.view_as(x).to(gradient.dtype) for x in ctx.saved_tensors]
        wanted = [x for x, is_wanted in zip(operands, are_wanted, strict=True) if is_wanted]
        found = iter(torch.autograd.grad(ctx.spelled(*operands), wanted, gradient, create_graph=True))
        return None, None, *(next(found) if is_wanted else None for is_wanted in are_wanted)

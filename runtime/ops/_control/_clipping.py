"""Gradient clipping by norm. The norm of a sharded tensor is that of the whole tensor."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

from ..._state.shards import is_distributed, local, whole
from ..._state.tensors import leaves
from ._functional import HyperMap
from ._layout import norms, settled, spread_like, widen

__all__ = ["clip_by_global_norm", "clip_by_norm"]


def _is_differentiated_in_parts(x: torch.Tensor) -> bool:
    """Scaling each part by itself would give a norm's gradient only this rank's share."""
    return is_distributed(x) and x.requires_grad and torch.is_grad_enabled()


def _total_norm(x: Any, order: float) -> torch.Tensor:
    tensors = [settled(leaf) for leaf in leaves(x)]
    if any(map(_is_differentiated_in_parts, tensors)):
        tensors = [whole(leaf) for leaf in tensors]
    total: torch.Tensor = torch.linalg.vector_norm(norms([local(leaf) for leaf in tensors], tensors, order), order)
    return total


def _map_parts(function: Callable[[torch.Tensor], torch.Tensor], x: Any) -> Any:
    def apply(leaf: torch.Tensor) -> torch.Tensor:
        return function(leaf) if _is_differentiated_in_parts(leaf) else spread_like(function(local(leaf)), leaf)

    return HyperMap()(apply, x)


def clip_by_global_norm(x: Any, clip_norm: float = 1.0, use_norm: None = None) -> Any:
    if use_norm is not None:
        raise ValueError("`use_norm` must be None")
    if clip_norm <= 0:
        raise ValueError(f"`clip_norm` must be positive, not {clip_norm}")
    total = _total_norm(x, 2)
    # A NaN norm fails the comparison, so it leaves the finite gradients as they are.
    factor = clip_norm / torch.where(total >= clip_norm, total, clip_norm)
    clipped = _map_parts(lambda part: (widen(part) * factor).to(part.dtype), x)
    return HyperMap()(lambda leaf: leaf if leaf.ndim else leaf.reshape(1), clipped)


def clip_by_norm(x: Any, max_norm: float, norm_type: float = 2.0, error_if_nonfinite: bool = False) -> Any:
    total = _total_norm(x, float(norm_type))
    if error_if_nonfinite and not total.isfinite():
        raise RuntimeError(f"The total norm of order {norm_type} is not finite, so the tensors cannot be clipped")
    ratio = max_norm / (total + 1e-6)
    factor = torch.where(ratio < 1, ratio, 1)
    return _map_parts(lambda part: (widen(part) * factor).to(part.dtype), x)


def clip_along(x: torch.Tensor, clip_norm: torch.Tensor, axis: int | tuple[int, ...]) -> torch.Tensor:
    """Scale each slice along `axis` down to a norm of at most `clip_norm`. No axes means the whole tensor."""
    x = widen(settled(x))
    limit = clip_norm.reshape(()) if clip_norm.numel() == 1 else clip_norm
    if is_distributed(x) and axis == () and limit.ndim == 0 and not _is_differentiated_in_parts(x):
        return spread_like(local(x) * limit / torch.maximum(_total_norm(x, 2), limit), x)
    return x * limit / torch.maximum(torch.linalg.vector_norm(x, dim=axis if axis != () else None, keepdim=True), limit)

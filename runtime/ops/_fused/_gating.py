"""Choosing the experts of each token. Of equal scores, the first wins."""

from __future__ import annotations

import torch
from torch import Tensor

from ..._base.unsupported import reject
from ..._state.parameters import write
from .._primitive import primitive

__all__ = ["FusedAddTopKDiv", "GroupTopk", "MoeGatingTopKSoftmax"]


def _best(scores: Tensor, k: int) -> Tensor:
    if not 0 <= k <= scores.shape[-1]:
        raise ValueError(f"Cannot choose {k} of {scores.shape[-1]} experts or groups")
    return scores.argsort(dim=-1, descending=True, stable=True)[..., :k]


def _within_best_groups(scores: Tensor, groups: int, chosen: int, counted: int) -> Tensor:
    """Zero in the other groups. A group is as good as the sum of its `counted` best scores."""
    grouped = scores.unflatten(-1, (groups, -1))
    best = _best(grouped.float().topk(counted).values.sum(-1), chosen)
    is_chosen = (best.unsqueeze(-2) == torch.arange(groups, device=scores.device)[:, None]).any(-1, keepdim=True)
    return torch.where(is_chosen, grouped, 0).flatten(-2)


def _group_topk(token: Tensor, idx_arr: Tensor, group_num: int, k: int, k_inner: int = 1) -> Tensor:
    return write(token, _within_best_groups(token, group_num, k, k_inner))


def _fused_add_topk_div(
    x: Tensor, add_num: Tensor, group_num: int, group_topk: int, n: int, k: int, activate_type: int = 0,
    is_norm: bool = True, scale: float = 2.5, mapping_num: Tensor | None = None, mapping_table: Tensor | None = None,
    enable_expert_mapping: bool = False,
) -> tuple[Tensor, Tensor]:  # fmt: skip
    if activate_type or enable_expert_mapping:
        reject(f"ops.FusedAddTopKDiv(activate_type={activate_type}, enable_expert_mapping={enable_expert_mapping})")
    scores = x.float().sigmoid()
    experts = _best(_within_best_groups(scores + add_num, group_num, group_topk, n), k)
    weights = scores.gather(-1, experts)
    return weights / weights.sum(-1, keepdim=True) * scale if is_norm else weights, experts.int()


def _gating_softmax(x: Tensor, finished: Tensor | None = None, k: int = 1) -> tuple[Tensor, Tensor, Tensor]:
    """The third result counts the choices: first the best of every token, then the second best."""
    shares = x.softmax(-1, dtype=torch.float32)
    best = _best(shares, k)
    experts = best if finished is None else torch.where(finished.unsqueeze(-1), x.shape[-1], best)
    rows = torch.arange(best.numel(), dtype=torch.int32, device=x.device).reshape(k, *x.shape[:-1]).movedim(0, -1)
    return shares.gather(-1, best).to(x.dtype), experts.int(), rows


GroupTopk = primitive("GroupTopk", _group_topk)
FusedAddTopKDiv = primitive("FusedAddTopKDiv", _fused_add_topk_div)
MoeGatingTopKSoftmax = primitive("MoeGatingTopKSoftmax", _gating_softmax)

"""Sorting tokens by their experts, and putting the experts' results back. An expert's tokens keep their order."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from .._primitive import primitive

__all__ = [
    "MoeComputeExpertTokens", "MoeFinalizeRouting", "MoeInitRouting", "MoeInitRoutingV2", "MoeTokenPermute",
    "MoeTokenUnpermute", "TopKRouter", "moe_init_routing_v2", "moe_token_permute", "moe_token_unpermute",
]  # fmt: skip

_ENDS, _COUNTS = 1, 2


def _sorted(experts: Tensor) -> tuple[Tensor, Tensor]:
    """Along the last axis: the choice at each sorted place, and the sorted place of each choice."""
    order = experts.argsort(dim=-1, stable=True)
    return order, order.argsort(dim=-1)


def _counts(experts: Tensor, expert_num: int) -> Tensor:
    return (experts.unsqueeze(-2) == torch.arange(expert_num, device=experts.device)[:, None]).sum(-1)


def _seated(experts: Tensor, expert_num: int, capacity: int) -> tuple[Tensor, Tensor]:
    """The choice in each seat of each expert, and the seat that each choice has with its expert. -1 is none."""
    (order, places), counts = _sorted(experts), _counts(experts, expert_num)
    starts, seats = counts.cumsum(-1) - counts, torch.arange(capacity, device=experts.device)
    wanted = (starts.unsqueeze(-1) + seats).clamp(max=experts.shape[-1] - 1)
    choices = order.gather(-1, wanted.flatten(-2)).reshape(wanted.shape)
    own = places - starts.gather(-1, experts.long())
    return torch.where(seats < counts.unsqueeze(-1), choices, -1), torch.where(own < capacity, own, -1)


def _rows(x: Tensor, places: Tensor) -> Tensor:
    """Zeros where there is no such row, as for a token that was dropped."""
    found = x.index_select(0, places.clamp(0, len(x) - 1))
    return torch.where(((places >= 0) & (places < len(x))).unsqueeze(-1), found, 0)


def _weighted(choices: Tensor, weights: Tensor) -> Tensor:
    """The sum over each token's choices, in float32 at least."""
    return (choices * weights.unsqueeze(-1).to(torch.promote_types(choices.dtype, torch.float32))).sum(1)


def _check_unpadded(padded_mode: bool) -> None:
    if padded_mode:
        raise ValueError("`padded_mode` can only be False")


def moe_token_permute(
    tokens: Tensor, indices: Tensor, num_out_tokens: int | None = None, padded_mode: bool = False
) -> tuple[Tensor, Tensor]:
    _check_unpadded(padded_mode)
    if tokens.ndim != 2 or indices.ndim not in (1, 2) or len(tokens) != len(indices):
        raise ValueError(f"Tokens of shape {tuple(tokens.shape)} do not fit indices of shape {tuple(indices.shape)}")
    order, places = _sorted(indices.reshape(-1))
    kept = order[:num_out_tokens] if num_out_tokens else order
    return tokens.index_select(0, kept // indices.shape[1:].numel()), places.int()


def moe_token_unpermute(
    permuted_tokens: Tensor,
    sorted_indices: Tensor,
    probs: Tensor | None = None,
    padded_mode: bool = False,
    restore_shape: Any = None,
) -> Tensor:
    _check_unpadded(padded_mode)
    rows = _rows(permuted_tokens, sorted_indices)
    return rows if probs is None else _weighted(rows.unflatten(0, probs.shape), probs).to(rows.dtype)


def _init_routing(x: Tensor, row_idx: Tensor, expert_idx: Tensor, active_num: int) -> tuple[Tensor, Tensor, Tensor]:
    experts, order = expert_idx.reshape(-1).sort(stable=True)
    sources = row_idx.reshape(-1)[order]
    return x.index_select(0, sources[: active_num * expert_idx.shape[1]] % len(x)), sources.argsort().int(), experts


def _init_routing_v2(
    x: Tensor, expert_idx: Tensor, active_num: int, expert_capacity: int, expert_num: int, drop_pad_mode: int,
    expert_tokens_count_or_cumsum_flag: int, expert_tokens_before_capacity_flag: bool,
) -> tuple[Tensor, ...]:  # fmt: skip
    experts = expert_idx.reshape(-1)
    if drop_pad_mode:
        choices, seats = _seated(experts, expert_num, expert_capacity)
        expanded = _rows(x, choices.flatten() // expert_idx.shape[1]).unflatten(0, choices.shape)
        places = torch.where(seats < 0, -1, experts * expert_capacity + seats).int()
    else:
        expanded, places = moe_token_permute(x, expert_idx, active_num)
    counts = _counts(experts, expert_num)
    return (
        expanded,
        places,
        (counts.cumsum(0) if expert_tokens_count_or_cumsum_flag == _ENDS else counts).int(),
        counts.int(),
    )


def moe_init_routing_v2(
    x: Tensor, expert_idx: Tensor, active_num: int, expert_capacity: int, expert_num: int, drop_pad_mode: int,
    expert_tokens_count_or_cumsum_flag: int, expert_tokens_before_capacity_flag: bool,
) -> tuple[Tensor, ...]:  # fmt: skip
    flags = expert_tokens_count_or_cumsum_flag, expert_tokens_before_capacity_flag
    results = _init_routing_v2(x, expert_idx, active_num, expert_capacity, expert_num, drop_pad_mode, *flags)
    if drop_pad_mode:
        return (*results[:2], results[3]) if flags[1] else results[:2]
    return results[: 3 if flags[0] in (_ENDS, _COUNTS) else 2]


def _finalize_routing(
    expanded_x: Tensor, x1: Tensor, x2: Tensor | None = None, bias: Tensor | None = None, scales: Tensor | None = None,
    expanded_row_idx: Tensor | None = None, expanded_expert_idx: Tensor | None = None,
) -> Tensor:  # fmt: skip
    if expanded_row_idx is None or (bias is not None and expanded_expert_idx is None):
        raise ValueError("MoeFinalizeRouting needs `expanded_row_idx`, and `expanded_expert_idx` with `bias`")
    choices = _rows(expanded_x, expanded_row_idx).unflatten(0, (-1, len(x1))).transpose(0, 1)
    if bias is not None:
        choices = choices + bias[expanded_expert_idx]
    total = x1 + (choices.sum(1) if scales is None else _weighted(choices, scales))
    return (total if x2 is None else total + x2).to(expanded_x.dtype)


def _expert_ends(sorted_experts: Tensor, num_expert: int) -> Tensor:
    return _counts(sorted_experts, num_expert).cumsum(0).to(sorted_experts.dtype)


def _topk_router(input: Tensor, capacity: int, expert_num: int, drop_type: int = 0) -> tuple[Tensor, Tensor]:
    """Both results count from one, and leave zero for no token and no seat. Drop type 1 seats first choices first."""
    (_, tokens, k), capacity = input.shape, int(capacity)
    queue = input.mT if drop_type else input
    choices, seats = _seated(queue.flatten(1), expert_num, capacity)
    dispatch = torch.where(choices < 0, 0, (choices % tokens if drop_type else choices // k) + 1)
    combine = queue * (capacity + 1) + seats.reshape(queue.shape) + 1
    return dispatch.to(input.dtype), (combine.mT if drop_type else combine).to(input.dtype)


MoeComputeExpertTokens = primitive("MoeComputeExpertTokens", _expert_ends)
MoeFinalizeRouting = primitive("MoeFinalizeRouting", _finalize_routing)
MoeInitRouting = primitive("MoeInitRouting", _init_routing)
MoeInitRoutingV2 = primitive("MoeInitRoutingV2", _init_routing_v2)
MoeTokenPermute = primitive("MoeTokenPermute", moe_token_permute)
MoeTokenUnpermute = primitive("MoeTokenUnpermute", moe_token_unpermute)
TopKRouter = primitive("TopKRouter", _topk_router)

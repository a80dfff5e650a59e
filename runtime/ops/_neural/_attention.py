"""Multi-head attention as a function."""

from __future__ import annotations

import torch
import torch.nn.functional as F

from ..._base.unsupported import reject

__all__ = ["multi_head_attention_forward"]

_Optional = torch.Tensor | None


def additive_mask(mask: _Optional, dtype: torch.dtype) -> _Optional:
    """torch wants both masks in the query's dtype. A nonzero entry of a boolean or uint8 mask hides a position."""
    if mask is None:
        return None
    if mask.is_floating_point():
        return mask.to(dtype)
    return torch.zeros_like(mask, dtype=dtype).masked_fill(mask.bool(), -torch.inf)


def multi_head_attention_forward(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    embed_dim_to_check: int,
    num_heads: int,
    in_proj_weight: _Optional,
    in_proj_bias: _Optional,
    bias_k: _Optional,
    bias_v: _Optional,
    add_zero_attn: bool,
    dropout_p: float,
    out_proj_weight: torch.Tensor,
    out_proj_bias: _Optional,
    training: bool = True,
    key_padding_mask: _Optional = None,
    attn_mask: _Optional = None,
    use_separate_proj_weight: bool = False,
    q_proj_weight: _Optional = None,
    k_proj_weight: _Optional = None,
    v_proj_weight: _Optional = None,
    static_k: _Optional = None,
    static_v: _Optional = None,
    average_attn_weights: bool = True,
    is_causal: bool = False,
    k_is_v: bool = False,
    q_is_k: bool = False,
    dtype: torch.dtype = torch.float32,
) -> tuple[torch.Tensor, _Optional]:
    if is_causal:
        reject("multi_head_attention_forward(is_causal=True)")
    if k_is_v and not use_separate_proj_weight:  # MindSpore takes these flags on trust
        key = value = query if q_is_k else key
    return F.multi_head_attention_forward(
        query, key, value, embed_dim_to_check, num_heads, in_proj_weight, in_proj_bias, bias_k, bias_v, add_zero_attn,
        dropout_p, out_proj_weight, out_proj_bias, training, additive_mask(key_padding_mask, query.dtype), True,
        additive_mask(attn_mask, query.dtype), use_separate_proj_weight, q_proj_weight, k_proj_weight, v_proj_weight,
        static_k, static_v, average_attn_weights,
    )  # fmt: skip

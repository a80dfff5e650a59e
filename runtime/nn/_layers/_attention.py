"""Multi-head attention."""

from __future__ import annotations

from typing import Any

import torch
import torch.nn.functional as F

from ..._cell.module import Module
from ...ops._neural._attention import additive_mask
from ._linear import Dense

__all__ = ["MultiheadAttention"]


class MultiheadAttention(torch.nn.MultiheadAttention, Module):
    out_proj: Any

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        has_bias: bool = True,
        add_bias_kv: bool = False,
        add_zero_attn: bool = False,
        kdim: int | None = None,
        vdim: int | None = None,
        batch_first: bool = False,
        dtype: torch.dtype | None = torch.float32,
    ) -> None:
        if embed_dim % num_heads:
            raise ValueError(f"{num_heads} heads do not divide embed_dim={embed_dim}")
        self.dtype = dtype = dtype or torch.float32
        extras = add_bias_kv, add_zero_attn
        super().__init__(embed_dim, num_heads, dropout, has_bias, *extras, kdim, vdim, batch_first, dtype=dtype)
        self.out_proj = Dense(embed_dim, embed_dim, has_bias=has_bias, dtype=dtype)  # torch zeroes this bias

    def forward(  # type: ignore[override]
        self,
        query: torch.Tensor,
        key: torch.Tensor,
        value: torch.Tensor,
        key_padding_mask: torch.Tensor | None = None,
        need_weights: bool = True,
        attn_mask: torch.Tensor | None = None,
        average_attn_weights: bool = True,
    ) -> tuple[torch.Tensor, ...]:
        swapped = self.batch_first and query.ndim == 3
        if swapped:
            query, key, value = (each.transpose(0, 1) for each in (query, key, value))
        # `to_float` casts a cell's own parameters only while that cell runs, and `out_proj` never does.
        out_weight = self.out_proj.weight.to(query.dtype)
        out_bias = self.out_proj.bias.to(query.dtype) if self.out_proj.has_bias else None
        output, weights = F.multi_head_attention_forward(
            query, key, value, self.embed_dim, self.num_heads, self.in_proj_weight, self.in_proj_bias, self.bias_k,
            self.bias_v, self.add_zero_attn, self.dropout, out_weight, out_bias, self.training,
            key_padding_mask=additive_mask(key_padding_mask, query.dtype),
            attn_mask=additive_mask(attn_mask, query.dtype),
            need_weights=need_weights,
            average_attn_weights=average_attn_weights,
            use_separate_proj_weight=self.in_proj_weight is None,
            q_proj_weight=self.q_proj_weight,
            k_proj_weight=self.k_proj_weight,
            v_proj_weight=self.v_proj_weight,
        )  # fmt: skip
        output = output.transpose(0, 1) if swapped else output
        return (output,) if weights is None else (output, weights)

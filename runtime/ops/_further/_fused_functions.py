"""The function forms of Ascend's fused operators."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from .._fused import IncreFlashAttention, PromptFlashAttention

__all__ = ["add_layer_norm", "incre_flash_attention", "prompt_flash_attention"]


def add_layer_norm(
    x1: Tensor, x2: Tensor, gamma: Tensor, beta: Tensor, epsilon: float = 1e-5, additional_output: bool = False
) -> tuple[Tensor, ...]:
    """Also gives the mean, the reciprocal deviation and the sum."""
    total = x1 + x2
    return *torch.native_layer_norm(total, gamma.shape, gamma, beta, epsilon), total


def prompt_flash_attention(
    query: Tensor, key: Tensor, value: Tensor, attn_mask: Any = None, actual_seq_lengths: Any = None,
    actual_seq_lengths_kv: Any = None, pse_shift: Any = None, deq_scale1: Any = None, quant_scale1: Any = None,
    deq_scale2: Any = None, quant_scale2: Any = None, quant_offset2: Any = None, *settings: Any, **named_settings: Any,
) -> Any:  # fmt: skip
    inputs = query, key, value, attn_mask, actual_seq_lengths, actual_seq_lengths_kv, pse_shift
    quantisation = deq_scale1, quant_scale1, deq_scale2, quant_scale2, quant_offset2
    return PromptFlashAttention(*settings, **named_settings)(*inputs, *quantisation)


def incre_flash_attention(
    query: Tensor, key: Any, value: Any, attn_mask: Any = None, actual_seq_lengths: Any = None, pse_shift: Any = None,
    dequant_scale1: Any = None, quant_scale1: Any = None, dequant_scale2: Any = None, quant_scale2: Any = None,
    quant_offset2: Any = None, antiquant_scale: Any = None, antiquant_offset: Any = None, block_table: Any = None,
    num_heads: int = 1, input_layout: str = "BSH", scale_value: float = 1.0, num_key_value_heads: int = 0,
    block_size: int = 0, inner_precise: int = 1, kv_padding_size: Any = None,
) -> Any:  # fmt: skip
    attend = IncreFlashAttention(num_heads, input_layout, scale_value, num_key_value_heads, block_size, inner_precise)
    quantisation = dequant_scale1, quant_scale1, dequant_scale2, quant_scale2, quant_offset2
    caching = antiquant_scale, antiquant_offset, block_table, kv_padding_size
    return attend(query, key, value, attn_mask, actual_seq_lengths, pse_shift, *quantisation, *caching)

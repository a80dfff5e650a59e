"""Attention for prompts and for decoding, on `scaled_dot_product_attention`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ..._base.unsupported import reject
from ..._state.tensors import as_tensor
from .._primitive import Primitive
from ._arguments import reject_given
from ._flash_attention import LAYOUTS, UNLIMITED

__all__ = ["FusedInferAttentionScore", "IncreFlashAttention", "PromptFlashAttention"]

Lengths = Tensor | Sequence[int] | None
Cache = Tensor | Sequence[Tensor]

_BANDED_MASK, _FULL_MASK, _CAUSAL_FROM_TOP_LEFT, _CAUSAL_FROM_BOTTOM_RIGHT, _BAND = range(5)


class _Attention(Primitive):
    num_heads: int
    num_key_value_heads: int
    scale_value: float
    input_layout: str
    sparse_mode = _FULL_MASK
    pre_tokens = next_tokens = UNLIMITED

    def _attend(
        self,
        inputs: Sequence[Tensor],
        hidden: Tensor | None,
        shift: Tensor | None,
        lengths: Sequence[Lengths],
        mode: int,
    ) -> Tensor:
        """`lengths` has those of the queries and those of the keys."""
        if self.input_layout not in ("BSH", "BNSD", "BSND"):
            reject(f"ops.{self.name}(input_layout={self.input_layout!r})")
        (to_heads_first, back), has_joined_heads = LAYOUTS[self.input_layout], self.input_layout == "BSH"
        if has_joined_heads:
            head_size = inputs[0].shape[-1] // self.num_heads
            inputs = [x.unflatten(-1, (-1, head_size)) for x in inputs]
        query, key, value = (x.permute(to_heads_first) for x in inputs)
        heads = self.num_heads, self.num_key_value_heads or self.num_heads
        if (query.shape[1], key.shape[1]) != heads:
            raise ValueError(f"{self.name} is set to {heads} heads, but has {query.shape[1]} and {key.shape[1]}")
        rows, columns = query.shape[2], key.shape[2]
        is_causal = mode == _CAUSAL_FROM_TOP_LEFT and shift is None and all(each is None for each in lengths)
        mask = None if is_causal else self._visible(query, columns, hidden, lengths, mode)
        if shift is not None:
            shift = shift[..., :rows, :columns]
            mask = shift if mask is None else torch.where(mask, shift, -torch.inf)
        output = F.scaled_dot_product_attention(
            query, key, value, mask, is_causal=is_causal, scale=self.scale_value, enable_gqa=heads[0] != heads[1]
        ).permute(back)
        return output.flatten(2) if has_joined_heads else output

    def _visible(
        self, query: Tensor, columns: int, hidden: Tensor | None, lengths: Sequence[Lengths], mode: int
    ) -> Tensor | None:
        if mode not in range(5) or (hidden is None and mode > _FULL_MASK):
            raise ValueError(f"{self.name} has the sparse modes 0 to 4, and those above 1 need an `attn_mask`")
        rows = query.shape[2]
        row, column = torch.arange(rows, device=query.device)[:, None], torch.arange(columns, device=query.device)
        ends = [None if each is None else as_tensor(each, query).reshape(-1, 1, 1, 1) for each in lengths]
        conditions = [place < end for place, end in zip((row, column), ends, strict=True) if end is not None]
        ahead: Any = column - row
        if mode >= _CAUSAL_FROM_BOTTOM_RIGHT:
            ahead = ahead - (columns if ends[1] is None else ends[1]) + (rows if ends[0] is None else ends[0])
        if mode in (_CAUSAL_FROM_TOP_LEFT, _CAUSAL_FROM_BOTTOM_RIGHT):
            conditions.append(ahead <= 0)
        elif hidden is not None and mode != _FULL_MASK:
            conditions.append((ahead <= self.next_tokens) & (ahead >= -self.pre_tokens))
        if hidden is not None and mode <= _FULL_MASK:
            is_by_batch = hidden.ndim == 3 or (hidden.ndim == 2 and rows == 1)
            hidden = hidden.reshape(len(hidden), 1, -1, hidden.shape[-1]) if is_by_batch else hidden
            conditions.append(hidden[..., :rows, :columns] == 0)
        visible = None
        for condition in conditions:
            visible = condition if visible is None else visible & condition
        return visible if visible is None else visible.expand(*visible.shape[:-2], rows, columns)

    def _cached(self, key: Cache, value: Cache, scale: Tensor | None, offset: Tensor | None) -> list[Tensor]:
        """The first axis of a quantised cache's scale and offset tells keys from values."""
        pair = [x if isinstance(x, Tensor) else x[0] if len(x) == 1 else torch.cat(list(x)) for x in (key, value)]
        if scale is None:
            return pair
        pair = [x.to(scale.dtype) if offset is None else x + offset[index] for index, x in enumerate(pair)]
        return [x * scale[index] for index, x in enumerate(pair)]


@dataclass(eq=False, repr=False)
class PromptFlashAttention(_Attention):
    num_heads: int = 1
    scale_value: float = 1.0
    pre_tokens: int = UNLIMITED
    next_tokens: int = 0
    input_layout: str = "BSH"
    num_key_value_heads: int = 0
    sparse_mode: int = 0
    inner_precise: int = 1

    def forward(
        self, query: Tensor, key: Tensor, value: Tensor, attn_mask: Tensor | None = None,
        actual_seq_lengths: Lengths = None, actual_seq_lengths_kv: Lengths = None, pse_shift: Tensor | None = None,
        *quantisation: Any, **named_quantisation: Any,
    ) -> Tensor:  # fmt: skip
        reject_given(f"ops.{self.name}", **named_quantisation, quant_scale=_any_given(quantisation))
        lengths = actual_seq_lengths, actual_seq_lengths_kv
        return self._attend((query, key, value), attn_mask, pse_shift, lengths, self.sparse_mode)


@dataclass(eq=False, repr=False)
class IncreFlashAttention(_Attention):
    num_heads: int = 1
    input_layout: str = "BSH"
    scale_value: float = 1.0
    num_key_value_heads: int = 0
    block_size: int = 0
    inner_precise: int = 1

    def forward(
        self, query: Tensor, key: Cache, value: Cache, attn_mask: Tensor | None = None,
        actual_seq_lengths: Lengths = None, pse_shift: Tensor | None = None, dequant_scale1: Any = None,
        quant_scale1: Any = None, dequant_scale2: Any = None, quant_scale2: Any = None, quant_offset2: Any = None,
        antiquant_scale: Tensor | None = None, antiquant_offset: Tensor | None = None, block_table: Any = None,
        kv_padding_size: Any = None,
    ) -> Tensor:  # fmt: skip
        quantisation = _any_given((dequant_scale1, quant_scale1, dequant_scale2, quant_scale2, quant_offset2))
        reject_given(
            f"ops.{self.name}", quant_scale=quantisation, block_table=block_table, kv_padding_size=kv_padding_size
        )
        inputs = query, *self._cached(key, value, antiquant_scale, antiquant_offset)
        return self._attend(inputs, attn_mask, pse_shift, (None, actual_seq_lengths), _FULL_MASK)


@dataclass(eq=False, repr=False)
class FusedInferAttentionScore(_Attention):
    num_heads: int = 1
    scale_value: float = 1.0
    pre_tokens: int = UNLIMITED
    next_tokens: int = UNLIMITED
    input_layout: str = "BSH"
    num_key_value_heads: int = 0
    sparse_mode: int = 0
    inner_precise: int = 1
    block_size: int = 0
    antiquant_mode: int = 0
    softmax_lse_flag: bool = False
    key_antiquant_mode: int = 0
    value_antiquant_mode: int = 0

    def forward(
        self, query: Tensor, key: Cache, value: Cache, pse_shift: Tensor | None = None, attn_mask: Tensor | None = None,
        actual_seq_lengths: Lengths = None, actual_seq_lengths_kv: Lengths = None, *others: Any, **named: Any,
    ) -> tuple[Tensor, Tensor]:  # fmt: skip
        if self.softmax_lse_flag or _any_given((*others, *named.values())) is not None:
            reject(f"ops.{self.name} with quantisation, pages, padding sizes, a shared prefix or `softmax_lse_flag`")
        is_decoding = query.shape[self.input_layout.index("S")] == 1
        lengths = None if is_decoding else actual_seq_lengths, actual_seq_lengths_kv
        inputs, mode = (query, *self._cached(key, value, None, None)), _FULL_MASK if is_decoding else self.sparse_mode
        return self._attend(inputs, attn_mask, pse_shift, lengths, mode), query.new_zeros(1, dtype=torch.float32)


def _any_given(values: Sequence[Any]) -> Any:
    return next((value for value in values if value is not None), None)

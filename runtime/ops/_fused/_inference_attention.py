"""Attention for prompts and for decoding."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from ..._base.unsupported import reject
from ..._state.tensors import as_tensor
from .._primitive import Primitive
from ._arguments import reject_given
from ._attend import UNLIMITED, banded_attention, heads_first, in_layout
from ._flash_attention import BAND, BANDED_MASK, CAUSAL_FROM_BOTTOM_RIGHT, FULL_MASK, band_of

__all__ = ["FusedInferAttentionScore", "IncreFlashAttention", "PromptFlashAttention"]

Lengths = Tensor | Sequence[int] | None
Cache = Tensor | Sequence[Tensor]


class _Attention(Primitive):
    num_heads: int
    num_key_value_heads: int
    scale_value: float
    input_layout: str
    sparse_mode = FULL_MASK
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
        if not BANDED_MASK <= mode <= BAND or (hidden is None and mode > FULL_MASK):
            raise ValueError(f"{self.name} has the sparse modes 0 to 4, and those above 1 need an `attn_mask`")
        query, key, value = heads_first(inputs, self.input_layout, self.num_heads)
        heads = self.num_heads, self.num_key_value_heads or self.num_heads
        if (query.shape[1], key.shape[1]) != heads:
            raise ValueError(f"{self.name} is set to {heads} heads, but has {query.shape[1]} and {key.shape[1]}")
        rows, columns = query.shape[2], key.shape[2]
        query_ends, key_ends = (None if x is None else as_tensor(x, query).reshape(-1, 1, 1, 1) for x in lengths)
        surplus = (columns if key_ends is None else key_ends) - (rows if query_ends is None else query_ends)
        sight: dict[str, Any] = {"query_ends": query_ends, "key_ends": key_ends}
        if isinstance(surplus, Tensor):
            sight["lead"], surplus = surplus if mode >= CAUSAL_FROM_BOTTOM_RIGHT else None, 0
        if hidden is not None:
            sight |= band_of(mode, self.pre_tokens, self.next_tokens, surplus)
        if hidden is not None and mode <= FULL_MASK:
            is_by_batch = hidden.ndim == 3 or (hidden.ndim == 2 and rows == 1)
            hidden = hidden.reshape(len(hidden), 1, -1, hidden.shape[-1]) if is_by_batch else hidden
            sight["hidden"] = _corner(hidden, rows, columns)
        if shift is not None:
            sight["bias"] = _corner(shift, rows, columns)
        return in_layout(banded_attention(query, key, value, self.scale_value, **sight), self.input_layout)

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
        return self._attend(inputs, attn_mask, pse_shift, (None, actual_seq_lengths), FULL_MASK)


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
        inputs, mode = (query, *self._cached(key, value, None, None)), FULL_MASK if is_decoding else self.sparse_mode
        return self._attend(inputs, attn_mask, pse_shift, lengths, mode), query.new_zeros(1, dtype=torch.float32)


def _any_given(values: Sequence[Any]) -> Any:
    return next((value for value in values if value is not None), None)


def _corner(x: Tensor, rows: int, columns: int) -> Tensor:
    return x if x.shape[-2] <= rows and x.shape[-1] == columns else x[..., :rows, :columns]

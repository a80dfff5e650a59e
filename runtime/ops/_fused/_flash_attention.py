"""`FlashAttentionScore`, on `scaled_dot_product_attention`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ..._base.unsupported import reject, unsupported
from .._primitive import Primitive
from ._arguments import reject_given

__all__ = ["FlashAttentionScore", "flash_attention_score"]

_API = "ops.FlashAttentionScore"
UNLIMITED = 2**31 - 1
_BANDED, _FULL_MASK, _CAUSAL_FROM_TOP_LEFT, _CAUSAL_FROM_BOTTOM_RIGHT = range(4)
_COMPRESSED_MASK_SHAPE = (2048, 2048)
# For each layout, with H split into heads: the permutation to BNSD, and the one back.
LAYOUTS = {
    "BNSD": ((0, 1, 2, 3), (0, 1, 2, 3)),
    "BSND": ((0, 2, 1, 3), (0, 2, 1, 3)),
    "BSH": ((0, 2, 1, 3), (0, 2, 1, 3)),
    "SBH": ((1, 2, 0, 3), (2, 0, 1, 3)),
}
_BY_PRODUCTS = tuple(unsupported(f"mindspore.{_API}.softmax_{name}") for name in ("max", "sum", "out"))


@dataclass(eq=False, repr=False)
class FlashAttentionScore(Primitive):
    head_num: int
    keep_prob: float = 1.0
    scale_value: float = 1.0
    pre_tokens: int = UNLIMITED
    next_tokens: int = UNLIMITED
    inner_precise: int = 0
    input_layout: str = "BSH"
    sparse_mode: int = 0

    def forward(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        real_shift: Tensor | None = None,
        drop_mask: Tensor | None = None,
        padding_mask: Tensor | None = None,
        attn_mask: Tensor | None = None,
        prefix: Any = None,
        actual_seq_qlen: Any = None,
        actual_seq_kvlen: Any = None,
    ) -> tuple[Any, ...]:
        if self.input_layout not in LAYOUTS:
            reject(f"{_API}(input_layout={self.input_layout!r})")
        if self.keep_prob != 1:
            reject(f"{_API}(keep_prob={self.keep_prob})")
        reject_given(_API, drop_mask=drop_mask, padding_mask=padding_mask)
        reject_given(_API, actual_seq_qlen=actual_seq_qlen, actual_seq_kvlen=actual_seq_kvlen)

        to_heads_first, back = LAYOUTS[self.input_layout]
        has_joined_heads = self.input_layout.endswith("H")
        if has_joined_heads:
            head_size = query.shape[-1] // self.head_num
            query, key, value = (x.unflatten(-1, (-1, head_size)) for x in (query, key, value))
        query, key, value = (x.permute(to_heads_first) for x in (query, key, value))
        if query.shape[1] != self.head_num:
            raise ValueError(f"`head_num` is {self.head_num}, but the query has {query.shape[1]} heads")

        output = self._attend(query, key, value, real_shift, attn_mask).permute(back)
        return *_BY_PRODUCTS, output.flatten(2) if has_joined_heads else output

    def _attend(self, query: Tensor, key: Tensor, value: Tensor, shift: Tensor | None, hidden: Tensor | None) -> Tensor:
        rows, columns = query.shape[2], key.shape[2]
        self._check_mask(hidden, rows, columns)
        # Without an explicit mask, torch can use its fastest kernels.
        is_causal = shift is None and self._last_causal_diagonal(rows, columns) == 0
        mask = None if hidden is None or is_causal else self._visible(hidden, rows, columns)
        if shift is not None:
            if shift.shape[-2:] != (rows, columns):
                reject(f"{_API} with a compressed `real_shift`")
            shift = shift * self.scale_value
            mask = shift if mask is None else torch.where(mask, shift, -torch.inf)
        is_grouped = key.shape[1] != query.shape[1]
        return F.scaled_dot_product_attention(
            query, key, value, mask, is_causal=is_causal, scale=self.scale_value, enable_gqa=is_grouped
        )

    def _last_causal_diagonal(self, rows: int, columns: int) -> int | None:
        return {_CAUSAL_FROM_TOP_LEFT: 0, _CAUSAL_FROM_BOTTOM_RIGHT: columns - rows}.get(self.sparse_mode)

    def _check_mask(self, hidden: Tensor | None, rows: int, columns: int) -> None:
        form = f"{_API}(sparse_mode={self.sparse_mode})"
        diagonal = self._last_causal_diagonal(rows, columns)
        if diagonal is None and self.sparse_mode not in (_BANDED, _FULL_MASK):
            reject(form)
        if diagonal is not None and diagonal < 0:
            reject(f"{form} with more queries than keys")
        if hidden is None:
            if self.sparse_mode != _BANDED:
                reject(f"{form} without `attn_mask`")
        elif hidden.dtype not in (torch.bool, torch.uint8):
            reject(f"{_API} with an `attn_mask` of {hidden.dtype}")
        elif hidden.ndim == 3 or hidden.shape[-2:] != ((rows, columns) if diagonal is None else _COMPRESSED_MASK_SHAPE):
            reject(f"{form} with an `attn_mask` of shape {tuple(hidden.shape)}")

    def _visible(self, hidden: Tensor, rows: int, columns: int) -> Tensor:
        if (diagonal := self._last_causal_diagonal(rows, columns)) is not None:
            return hidden.new_ones((rows, columns), dtype=torch.bool).tril(diagonal)
        visible = ~hidden.bool()
        if self.sparse_mode == _FULL_MASK or (self.pre_tokens >= rows - 1 and self.next_tokens >= columns - 1):
            return visible
        if rows != columns:
            reject(f"{_API} with a band of `pre_tokens` and `next_tokens` on queries and keys of different lengths")
        return visible.tril(min(self.next_tokens, columns)).triu(-min(self.pre_tokens, rows))


def flash_attention_score(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    head_num: int,
    real_shift: Tensor | None = None,
    drop_mask: Tensor | None = None,
    padding_mask: Tensor | None = None,
    attn_mask: Tensor | None = None,
    prefix: Any = None,
    actual_seq_qlen: Any = None,
    actual_seq_kvlen: Any = None,
    keep_prob: float = 1.0,
    scalar_value: float = 1.0,
    pre_tokens: int = UNLIMITED,
    next_tokens: int = UNLIMITED,
    inner_precise: int = 0,
    input_layout: str = "BSH",
    sparse_mode: int = 0,
) -> Tensor:
    attend = FlashAttentionScore(
        head_num, keep_prob, scalar_value, pre_tokens, next_tokens, inner_precise, input_layout, sparse_mode
    )
    output: Tensor = attend(
        query, key, value, real_shift, drop_mask, padding_mask, attn_mask, prefix, actual_seq_qlen, actual_seq_kvlen
    )[-1]
    return output

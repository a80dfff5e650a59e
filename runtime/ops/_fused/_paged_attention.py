"""Decoding with a key-value cache of shape (blocks, block size, heads, head size), whose last two may be joined."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from ..._base.internals import is_faking
from ..._base.unsupported import reject
from ..._state.shards import whole
from .._primitive import Primitive
from ._arguments import on_host, reject_given
from ._attend import banded_attention
from ._caches import check_pages

__all__ = ["PagedAttention", "PagedAttentionMask"]


@dataclass(eq=False, repr=False)
class _Decoding(Primitive):
    head_num: int
    scale_value: float
    kv_head_num: int
    kv_cache_quant_mode: str = "DEFAULT"

    def _with_heads(self, cache: Tensor) -> Tensor:
        """Under a strategy, the counts of heads are those of one rank."""
        check_pages(f"ops.{self.name}", cache)
        entry = self._in_strategy[1] if self._in_strategy else None
        own_heads = self.kv_head_num * (entry[2] if isinstance(entry, tuple) else 1)
        if cache.ndim == 3:
            return torch.unflatten(cache, 2, (own_heads, -1))
        if cache.shape[2] not in (self.kv_head_num, own_heads):
            raise ValueError(f"`kv_head_num` is {self.kv_head_num}, but the cache has {cache.shape[2]} heads")
        return cache

    def _queries(self, query: Tensor, cache: Tensor) -> Tensor:
        """As (tokens, heads, head size)."""
        return query.reshape(-1, cache.shape[2] * self.head_num // self.kv_head_num, cache.shape[3])

    def _attend(self, query: Tensor, caches: list[Tensor], tables: Tensor, lengths: Tensor, **sight: Any) -> Tensor:
        """The queries of each sequence, in BNSD, see the first `lengths` tokens of the blocks in its table."""
        block_size, masks = caches[0].shape[1], {name: x for name, x in sight.items() if isinstance(x, Tensor)}
        widest = min([tables.shape[1] * block_size, *(x.shape[-1] for x in masks.values())])
        # Tables are as wide as the longest sequence may get. Elsewhere, reading the lengths would stall the device.
        is_at_hand = lengths.device.type == "cpu" and not (is_faking() or torch.compiler.is_compiling())
        width = max(int(whole(lengths).max()), 1) if is_at_hand else widest
        if width > widest:
            raise ValueError(f"{self.name} has a context of {width} tokens, but tables or masks for {widest}")
        ends, blocks = lengths.reshape(-1, 1, 1, 1), tables[:, : -(-width // block_size)].clamp(min=0)
        is_written = torch.arange(width, device=query.device)[:, None] < ends
        # Tables are padded with -1, and a slot that was never written may hold NaN.
        keys, values = (torch.where(is_written, x[blocks].flatten(1, 2)[:, :width].transpose(1, 2), 0) for x in caches)
        sight |= {name: x[..., :width] for name, x in masks.items()}
        return banded_attention(query, keys, values, self.scale_value, key_ends=ends, **sight)

    def _one_each(self, queries: Tensor, caches: list[Tensor], tables: Tensor, lengths: Tensor, **masks: Any) -> Tensor:
        if len(queries) != len(tables):
            raise ValueError(f"{self.name} has {len(queries)} queries for the {len(tables)} rows of `block_tables`")
        by_sequence = {name: x.reshape(len(x), -1, 1, x.shape[-1]) for name, x in masks.items() if x is not None}
        return self._attend(queries[:, :, None], caches, tables, lengths, **by_sequence)


@dataclass(eq=False, repr=False)
class PagedAttention(_Decoding):
    mask_mode: str = "MASK_DEFAULT"
    mla_v_dim: int = 0

    def forward(
        self,
        query: Tensor,
        key_cache: Tensor,
        value_cache: Tensor | None = None,
        block_tables: Tensor | None = None,
        context_lens: Tensor | None = None,
        antiquant_scale: Tensor | None = None,
        antiquant_offset: Tensor | None = None,
        attn_mask: Tensor | None = None,
        q_seq_lens: Tensor | None = None,
        alibi_mask: Tensor | None = None,
    ) -> Tensor:
        reject_given("ops.PagedAttention", antiquant_scale=antiquant_scale, antiquant_offset=antiquant_offset)
        if self.mask_mode not in ("MASK_DEFAULT", "TRAPEZOIDAL"):
            raise ValueError(f"`mask_mode` must be MASK_DEFAULT or TRAPEZOIDAL, not {self.mask_mode!r}")
        keys = self._with_heads(key_cache)
        values = keys[..., : self.mla_v_dim] if self.mla_v_dim else None if value_cache is None else value_cache
        if values is None or block_tables is None or context_lens is None:
            raise ValueError("PagedAttention needs `block_tables`, `context_lens`, and `value_cache` or `mla_v_dim`")
        caches, queries = [keys, self._with_heads(values)], self._queries(query, keys)
        # One element stands in where a compiled graph needs a mask and there is none.
        hidden = None if attn_mask is None or attn_mask.numel() == 1 or self.mask_mode == "TRAPEZOIDAL" else attn_mask
        if hidden is not None and hidden.shape[:-1].numel() != len(queries):
            reject(f"ops.PagedAttention with an `attn_mask` of shape {tuple(hidden.shape)} for {len(queries)} queries")
        hidden, counts = None if hidden is None else hidden.flatten(0, -2), _counts(q_seq_lens, queries, block_tables)
        if set(counts) == {1}:
            output = self._one_each(queries, caches, block_tables, context_lens, hidden=hidden, bias=alibi_mask)
        else:
            output = self._several_each(queries, counts, caches, block_tables, context_lens, hidden, alibi_mask)
        return output.reshape(*query.shape[:-1], -1)

    def _several_each(
        self, queries: Tensor, counts: list[int], caches: list[Tensor], tables: Tensor, lengths: Tensor,
        hidden: Tensor | None, bias: Tensor | None,
    ) -> Tensor:  # fmt: skip
        """The queries of a sequence are its last tokens."""
        if bias is not None and bias.ndim not in (2, 4):
            reject(f"ops.PagedAttention with an `alibi_mask` of shape {tuple(bias.shape)}")
        outputs, stop = [], 0
        for index, (count, length) in enumerate(zip(counts, on_host(lengths), strict=True)):
            own, rows, stop = slice(index, index + 1), slice(stop, stop + count), stop + count
            sight: dict[str, Any] = {"highest": length - count} if self.mask_mode == "TRAPEZOIDAL" else {}
            if hidden is not None:
                sight["hidden"] = hidden[rows]
            if bias is not None:
                sight["bias"] = bias[rows] if bias.ndim == 2 else bias[index % len(bias), None, :, :count]
            if count:
                output = self._attend(queries[rows].transpose(0, 1)[None], caches, tables[own], lengths[own], **sight)
                outputs.append(output[0].transpose(0, 1))
        return torch.cat(outputs)


def _counts(given: Tensor | None, queries: Tensor, tables: Tensor) -> list[int]:
    """How many queries each sequence has."""
    tokens, sequences = len(queries), len(tables)
    if given is None:
        return [1]
    if is_faking():
        return [tokens - sequences + 1, *[1] * (sequences - 1)]
    counts = on_host(given)
    if sum(counts) != tokens or len(counts) != sequences:
        raise ValueError(f"`q_seq_lens` must divide {tokens} queries among {sequences} sequences, but is {counts}")
    return counts


class PagedAttentionMask(_Decoding):
    def forward(
        self,
        query: Tensor,
        key_cache: Tensor,
        value_cache: Tensor,
        block_tables: Tensor,
        context_lens: Tensor,
        antiquant_scale: Tensor | None = None,
        antiquant_offset: Tensor | None = None,
        alibi_mask: Tensor | None = None,
    ) -> Tensor:
        reject_given("ops.PagedAttentionMask", antiquant_scale=antiquant_scale, antiquant_offset=antiquant_offset)
        caches = [self._with_heads(key_cache), self._with_heads(value_cache)]
        output = self._one_each(self._queries(query, caches[0]), caches, block_tables, context_lens, bias=alibi_mask)
        return output.reshape(*query.shape[:-1], -1)

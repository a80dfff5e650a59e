"""Decoding with a key-value cache of shape (blocks, block size, heads, head size)."""

from __future__ import annotations

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from ..._base.unsupported import reject
from ..._state.journal import note_write
from ..._state.parameters import CAST_FROM
from ..._state.records import current
from ..._state.shards import is_distributed
from .._primitive import Primitive, primitive
from ._arguments import reject_given

__all__ = ["PagedAttention", "PagedAttentionMask", "ReshapeAndCache"]


def _check_cache(api: str, cache: Tensor) -> None:
    if cache.ndim != 4 or not cache.is_floating_point():
        reject(f"{api} with a {cache.ndim}-dimensional cache of {cache.dtype}")
    if is_distributed(cache):
        reject(f"{api} with a sharded cache")


def _store(cache: Tensor, slots: Tensor, tokens: Tensor) -> None:
    """Unlike `write`, this touches only the given slots, since a cache may fill most of the device."""
    cache = current(cache)
    _check_cache("ops.ReshapeAndCache", cache)
    note_write(cache)
    block_size, is_token = cache.shape[1], slots >= 0
    kept, rows = slots[is_token], tokens.detach().reshape(len(slots), *cache.shape[2:])[is_token]
    with torch.no_grad():
        cache[kept // block_size, kept % block_size] = rows.to(cache.dtype)
    if (master := getattr(cache, CAST_FROM, None)) is not None:
        _store(master, slots, tokens)


def _reshape_and_cache(
    key: Tensor,
    value: Tensor | None = None,
    key_cache: Tensor | None = None,
    value_cache: Tensor | None = None,
    slot_mapping: Tensor | None = None,
) -> Tensor:
    if key_cache is None or slot_mapping is None or (value is None) != (value_cache is None):
        raise ValueError("ReshapeAndCache needs `key_cache` and `slot_mapping`, and `value` with `value_cache`")
    slots = slot_mapping.reshape(-1)
    _store(key_cache, slots, key)
    if value is not None and value_cache is not None:
        _store(value_cache, slots, value)
    return key


ReshapeAndCache = primitive("ReshapeAndCache", _reshape_and_cache)


@dataclass(eq=False, repr=False)
class _Decoding(Primitive):
    head_num: int
    scale_value: float
    kv_head_num: int
    kv_cache_quant_mode: str = "DEFAULT"

    def _attend(
        self, query: Tensor, caches: tuple[Tensor, Tensor], tables: Tensor, lengths: Tensor, bias: Tensor | None = None
    ) -> Tensor:
        """Each sequence has one query, which sees the first `lengths` tokens of the blocks in its table."""
        api, sequences = f"ops.{self.name}", len(tables)
        for cache in caches:
            _check_cache(api, cache)
        _, block_size, heads, head_size = caches[0].shape
        if heads != self.kv_head_num:
            raise ValueError(f"`kv_head_num` is {self.kv_head_num}, but the cache has {heads} heads")
        if query.numel() != sequences * self.head_num * head_size:
            reject(f"{api} with other than one query for each row of `block_tables`")
        width = tables.shape[1] * block_size
        if bias is not None:
            if bias.ndim != 4:
                reject(f"{api} with an `alibi_mask` of shape {tuple(bias.shape)}")
            width = min(width, bias.shape[-1])

        visible = (torch.arange(width, device=query.device) < lengths.reshape(sequences, 1))[:, None, None]
        # Tables are padded with -1, and a slot that was never written may hold NaN.
        keys, values = (
            torch.where(visible.mT, cache[tables.clamp(min=0)].flatten(1, 2)[:, :width].transpose(1, 2), 0)
            for cache in caches
        )
        output = F.scaled_dot_product_attention(
            query.reshape(sequences, self.head_num, 1, head_size),
            keys,
            values,
            visible if bias is None else torch.where(visible, bias[..., :width].to(query.dtype), -torch.inf),
            scale=self.scale_value,
            enable_gqa=heads != self.head_num,
        )
        return output.reshape(*query.shape[:-1], -1)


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
        api = "ops.PagedAttention"
        reject_given(api, antiquant_scale=antiquant_scale, antiquant_offset=antiquant_offset)
        reject_given(api, attn_mask=attn_mask, q_seq_lens=q_seq_lens, alibi_mask=alibi_mask)
        if self.mask_mode != "MASK_DEFAULT" or self.mla_v_dim:
            reject(f"{api}(mask_mode={self.mask_mode!r}, mla_v_dim={self.mla_v_dim})")
        if value_cache is None or block_tables is None or context_lens is None:
            reject(f"{api} without `value_cache`, `block_tables` or `context_lens`")
        return self._attend(query, (key_cache, value_cache), block_tables, context_lens)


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
        return self._attend(query, (key_cache, value_cache), block_tables, context_lens, alibi_mask)

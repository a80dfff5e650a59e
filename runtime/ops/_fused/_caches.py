"""Writing keys and values into a cache. Only the given slots are touched, since a cache may fill most of the device."""

from __future__ import annotations

import torch
from torch import Tensor

from ..._base.internals import is_faking
from ..._base.unsupported import reject
from ..._state.journal import note_write
from ..._state.parameters import CAST_FROM
from ..._state.records import current
from ..._state.shards import is_distributed, is_part, local, region_of, whole
from .._primitive import primitive
from ._arguments import on_host

__all__ = ["DecoderKVCache", "PromptKVCache", "ReshapeAndCache", "reshape_and_cache"]


def check_pages(api: str, cache: Tensor) -> None:
    if cache.ndim not in (3, 4) or not cache.is_floating_point():
        reject(f"{api} with a {cache.ndim}-dimensional cache of {cache.dtype}")


def _store(cache: Tensor, places: tuple[Tensor, Tensor], tokens: Tensor, axis: int = 1, length: int = 0) -> None:
    """Put each token at its two places, along the first axis and `axis`, unless one is negative.

    With a `length`, the cache's memory is read as having that size along `axis`.
    """
    cache = current(cache)
    is_reshaped = length not in (0, cache.shape[axis])
    if is_part(cache) or (is_distributed(cache) and is_reshaped):
        reject("A key-value cache that is split in this way")
    note_write(cache)
    with torch.no_grad():
        target, (first, second), rows = local(cache), map(whole, places), whole(tokens.detach())
        if is_reshaped:
            target = target.view(-1, *cache.shape[1:axis], length, *cache.shape[axis + 1 :])
        is_mine = (first >= 0) & (second >= 0)
        if is_distributed(cache):
            region = list(region_of(cache.shape, cache.device_mesh, cache.placements))
            inner, outer = region.pop(axis), region.pop(0)
            for place, bounds in ((first, outer), (second, inner)):
                is_mine &= (place >= bounds.start) & (place < bounds.stop)
            first, second, rows = first - outer.start, second - inner.start, rows[(slice(None), *region)]
        target.movedim(axis, 1)[first[is_mine], second[is_mine]] = rows[is_mine].to(cache.dtype)
    if (master := getattr(cache, CAST_FROM, None)) is not None:
        _store(master, places, tokens, axis, length)


def reshape_and_cache(
    key: Tensor,
    value: Tensor | None = None,
    key_cache: Tensor | None = None,
    value_cache: Tensor | None = None,
    slot_mapping: Tensor | None = None,
) -> Tensor:
    if key_cache is None or slot_mapping is None or (value is None) != (value_cache is None):
        raise ValueError("ReshapeAndCache needs `key_cache` and `slot_mapping`, and `value` with `value_cache`")
    slots = slot_mapping.reshape(-1)
    for tokens, cache in ((key, key_cache), (value, value_cache)):
        if tokens is not None and cache is not None:
            check_pages("ops.ReshapeAndCache", cache)
            rows, block_size = tokens.reshape(len(slots), *cache.shape[2:]), cache.shape[1]
            if not is_faking():
                _store(cache, (slots // block_size, slots % block_size), rows)
    return key


def _continue(cache: Tensor, update: Tensor, starts: Tensor, members: Tensor, *settings: Tensor) -> Tensor:
    """Each sequence of `update` goes into one member of the cache's batch. Lists of numbers may be padded."""
    if is_faking():
        return cache
    axis, new_length, length = (on_host(each)[0] for each in settings)
    if new_length != length:
        reject("A key-value cache whose `new_max_seq_len` is not its `cur_max_seq_len`")
    batch, count = len(update), update.shape[axis]
    starts, members = starts.reshape(-1, 1)[:batch], members.reshape(-1, 1)[:batch]
    steps = torch.where(starts < 0, -1, starts + torch.arange(count, device=starts.device))
    places = members.expand(batch, count).flatten(), steps.flatten()
    _store(cache, places, update.movedim(axis, 1).flatten(0, 1), axis, length)
    return cache


def _prompt(
    cache: Tensor, update: Tensor, valid_seq_len: Tensor, batch_index: Tensor, seq_len_axis: Tensor,
    new_max_seq_len: Tensor, cur_max_seq_len: Tensor,
) -> Tensor:  # fmt: skip
    return _continue(cache, update, valid_seq_len, batch_index, seq_len_axis, new_max_seq_len, cur_max_seq_len)


def _decoder(
    cache: Tensor, update: Tensor, valid_seq_len: Tensor, batch_index: Tensor, seq_len_axis: Tensor,
    new_max_seq_len: Tensor, cur_max_seq_len: Tensor,
) -> Tensor:  # fmt: skip
    members = torch.arange(len(update), device=valid_seq_len.device)
    return _continue(cache, update, valid_seq_len, members, seq_len_axis, new_max_seq_len, cur_max_seq_len)


ReshapeAndCache = primitive("ReshapeAndCache", reshape_and_cache)
PromptKVCache = primitive("PromptKVCache", _prompt)
DecoderKVCache = primitive("DecoderKVCache", _decoder)

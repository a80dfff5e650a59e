"""What all attention primitives share: `scaled_dot_product_attention` within a band, which is never made whole."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.overrides import handle_torch_function, has_torch_function

from ..._base.running import running

UNLIMITED = 2**31 - 1
QUERIES_PER_BLOCK = 512
# For each layout, with H split into heads: the permutation to BNSD, and the one back.
LAYOUTS = {
    "BNSD": ((0, 1, 2, 3), (0, 1, 2, 3)),
    "BSND": ((0, 2, 1, 3), (0, 2, 1, 3)),
    "BSH": ((0, 2, 1, 3), (0, 2, 1, 3)),
    "SBH": ((1, 2, 0, 3), (2, 0, 1, 3)),
}


def split_heads(inputs: Sequence[Tensor], heads: int) -> list[Tensor]:
    """Of a query, a key and a value. The value's heads may have another size."""
    query, key, value = inputs
    shared = key.shape[-1] * heads // query.shape[-1]
    return [query.unflatten(-1, (heads, -1)), key.unflatten(-1, (shared, -1)), value.unflatten(-1, (shared, -1))]


def heads_first(inputs: Sequence[Tensor], layout: str, heads: int) -> list[Tensor]:
    inputs = split_heads(inputs, heads) if layout.endswith("H") else inputs
    return [x if layout == "BNSD" else x.permute(LAYOUTS[layout][0]) for x in inputs]


def in_layout(output: Tensor, layout: str) -> Tensor:
    output = output if layout == "BNSD" else output.permute(LAYOUTS[layout][1])
    return output.flatten(2) if layout.endswith("H") else output


@dataclass
class Sight:
    """What each query sees. The tensors broadcast to (batch, heads, queries, keys)."""

    # The band: query `i` sees key `j` if `lowest <= j - i - lead <= highest`, or if `j < prefix`.
    lowest: int = -UNLIMITED
    highest: int = UNLIMITED
    lead: Tensor | None = None
    prefix: Tensor | None = None
    query_ends: Tensor | None = None
    key_ends: Tensor | None = None
    hidden: Tensor | None = None  # where it is not zero
    bias: Tensor | None = None  # added to the scaled scores
    bias_by_distance: Tensor | None = None  # the same, as one row that ends at the band's highest diagonal
    keep_prob: float = 1.0
    kept: Tensor | None = None  # by dropout, which otherwise draws
    first_query: int = 0  # the place of the first of these queries, if they are a part of a sequence

    @property
    def is_band_fixed(self) -> bool:
        return self.lead is None and self.prefix is None

    def cuts(self, queries: int, keys: int) -> bool:
        """Whether the band may hide anything."""
        if self.lead is not None:
            return self.lowest > -UNLIMITED or self.highest < UNLIMITED
        return self.highest + self.first_query < keys - 1 or self.lowest + self.first_query > 1 - queries

    def is_only_causal(self, queries: int) -> bool:
        others = self.query_ends, self.key_ends, self.hidden, self.bias, self.bias_by_distance, self.kept
        is_band_alone = self.is_band_fixed and all(each is None for each in others)
        return is_band_alone and self.highest + self.first_query == 0 and self.lowest + self.first_query <= 1 - queries

    def reach(self, rows: slice, keys: int) -> slice:
        """The keys that these queries may see, and at least one."""
        if not self.is_band_fixed:
            return slice(0, keys)
        start = min(max(rows.start + self.first_query + self.lowest, 0), keys - 1)
        return slice(start, min(max(rows.stop + self.first_query + self.highest, start + 1), keys))


def banded_attention(query: Tensor, key: Tensor, value: Tensor, scale: float, **described: Any) -> Tensor:
    """In the layout BNSD. The keywords describe a `Sight`. A query that sees nothing gives zeros."""
    if running.guard and has_torch_function((query,)):  # one call of a global program, with its own signature
        whole: Tensor = handle_torch_function(banded_attention, (query,), query, key, value, scale, **described)
        return whole
    sight, queries, keys = Sight(**described), query.shape[2], key.shape[2]
    if sight.is_only_causal(queries):
        return _fused(query, key, value, None, scale, sight.keep_prob, is_causal=True)
    masks = _Masks(sight, query, keys, is_fused=sight.kept is None)
    parts = query.split(QUERIES_PER_BLOCK, 2) if len(masks.blocks) > 1 else [query]
    outputs = []
    for part, (rows, columns) in zip(parts, masks.blocks, strict=True):
        seen = [x if columns == slice(0, keys) else x[:, :, columns] for x in (key, value)]
        mask = masks.of(rows, columns)
        if sight.kept is None:
            outputs.append(_fused(part, seen[0], seen[1], mask, scale, sight.keep_prob))
        else:
            weights = _scores(part, seen[0], mask, scale).softmax(-1).nan_to_num() * sight.kept[..., rows, columns]
            outputs.append((weights / sight.keep_prob).to(query.dtype) @ for_each_head(seen[1], query))
    return outputs[0] if len(outputs) == 1 else torch.cat(outputs, 2)


def scores_by_block(query: Tensor, key: Tensor, scale: float, sight: Sight) -> Iterator[tuple[slice, slice, Tensor]]:
    """Each block's queries, its keys, and its scores in float32 at least."""
    masks = _Masks(sight, query, key.shape[2], is_fused=False)
    for rows, columns in masks.blocks:
        yield rows, columns, _scores(query[:, :, rows], key[:, :, columns], masks.of(rows, columns), scale)


def for_each_head(shared: Tensor, query: Tensor) -> Tensor:
    return shared.repeat_interleave(query.shape[1] // shared.shape[1], 1)


def _fused(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, scale: float, keep: float, is_causal: bool = False
) -> Tensor:
    is_grouped = key.shape[1] != query.shape[1]
    return F.scaled_dot_product_attention(
        query, key, value, mask, 1 - keep, is_causal, scale=scale, enable_gqa=is_grouped
    )


def _scores(query: Tensor, key: Tensor, mask: Tensor | None, scale: float) -> Tensor:
    precise = torch.promote_types(query.dtype, torch.float32)
    scores = query.to(precise) @ for_each_head(key, query).to(precise).mT * scale
    # Filling, unlike adding, stops the NaN in the gradient of a query that sees nothing.
    return scores if mask is None else (scores + mask).masked_fill(mask == -torch.inf, -torch.inf)


class _Masks:
    """Divides the queries into blocks, and makes what is added to the scores of each."""

    def __init__(self, sight: Sight, query: Tensor, keys: int, is_fused: bool) -> None:
        queries = query.shape[2]
        self.sight, self.like, self.cuts = sight, query, sight.cuts(queries, keys)
        is_whole = is_fused and not self.cuts and sight.query_ends is None
        size = max(queries, 1) if is_whole else QUERIES_PER_BLOCK
        spans = [slice(start, min(start + size, queries)) for start in range(0, max(queries, 1), size)]
        self.blocks = [(rows, sight.reach(rows, keys)) for rows in spans]
        if self.cuts and sight.is_band_fixed:
            # A band looks the same from each block, so all of them keep views of one strip for the backward pass.
            self.origin = min(columns.start - rows.start for rows, columns in self.blocks)
            width = max(columns.stop - rows.start for rows, columns in self.blocks) - self.origin
            height, offset = spans[0].stop, sight.first_query - self.origin
            self.strip = query.new_full((height, width), -torch.inf).triu_(min(sight.highest + offset + 1, width))
            if sight.lowest + offset > 1 - height:
                self.strip += torch.full_like(self.strip, -torch.inf).tril_(sight.lowest + offset - 1)

    def of(self, rows: slice, columns: slice) -> Tensor | None:
        sight, added = self.sight, []
        if self.cuts and sight.is_band_fixed:
            start = columns.start - rows.start - self.origin
            added.append(self.strip[: rows.stop - rows.start, start : start + columns.stop - columns.start])
        if sight.bias is not None:
            added.append(_block_of(sight.bias, rows, columns).to(self.like.dtype))
        if (by_distance := sight.bias_by_distance) is not None:
            row, column = self._places(rows, columns)
            places = (column - row - sight.highest + by_distance.shape[-1] - 1).clamp(0, by_distance.shape[-1] - 1)
            added.append(by_distance[:, :, 0, places].to(self.like.dtype))
        mask = functools.reduce(torch.add, added) if added else None
        if hidden := self._hidden(rows, columns):
            shown = self.like.new_zeros(()) if mask is None else mask
            mask = torch.where(functools.reduce(torch.logical_or, hidden), -torch.inf, shown)
        return (
            mask
            if mask is None
            else mask.expand(*mask.shape[:-2], rows.stop - rows.start, columns.stop - columns.start)
        )

    def _places(self, rows: slice, columns: slice) -> tuple[Tensor, Tensor]:
        row, column = (torch.arange(each.start, each.stop, device=self.like.device) for each in (rows, columns))
        return row[:, None] + self.sight.first_query, column

    def _hidden(self, rows: slice, columns: slice) -> list[Tensor]:
        sight = self.sight
        found = [] if sight.hidden is None else [_block_of(sight.hidden, rows, columns).bool()]
        if sight.is_band_fixed and sight.query_ends is None and sight.key_ends is None:
            return found
        row, column = self._places(rows, columns)
        found += [place >= end for place, end in ((row, sight.query_ends), (column, sight.key_ends)) if end is not None]
        if self.cuts and not sight.is_band_fixed:
            diagonal = row if sight.lead is None else row + sight.lead
            outside = (column < diagonal + sight.lowest) | (column > diagonal + sight.highest)
            found.append(outside if sight.prefix is None else outside & (column >= sight.prefix))
        return found


def _block_of(x: Tensor, rows: slice, columns: slice) -> Tensor:
    return x[..., rows if x.shape[-2] > 1 else slice(None), columns]

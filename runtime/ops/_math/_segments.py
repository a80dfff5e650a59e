"""Reductions over the rows that share a segment number."""

from __future__ import annotations

import torch
from torch import Tensor

from .._primitive import primitive

__all__ = [
    "UnsortedSegmentMax", "UnsortedSegmentMin", "UnsortedSegmentProd", "UnsortedSegmentSum", "unsorted_segment_max",
    "unsorted_segment_min", "unsorted_segment_prod", "unsorted_segment_sum",
]  # fmt: skip


def _reduce(x: Tensor, segment_ids: Tensor, num_segments: int | Tensor, how: str, empty: float) -> Tensor:
    """A negative number drops its row, so row 0 of the buffer collects those and is cut off."""
    rows = x.flatten(0, segment_ids.ndim - 1)
    index = (segment_ids.flatten().long() + 1).clamp_min(0)
    buffer = rows.new_full((int(num_segments) + 1, *rows.shape[1:]), empty)
    if how == "sum":
        return buffer.index_add(0, index, rows)[1:]
    return buffer.scatter_reduce(0, index.reshape(-1, *[1] * (rows.ndim - 1)).expand_as(rows), rows, how)[1:]


def _limits(x: Tensor) -> torch.finfo | torch.iinfo:
    return torch.finfo(x.dtype) if x.is_floating_point() else torch.iinfo(x.dtype)


def unsorted_segment_sum(input_x: Tensor, segment_ids: Tensor, num_segments: int | Tensor) -> Tensor:
    return _reduce(input_x, segment_ids, num_segments, "sum", 0)


def unsorted_segment_prod(x: Tensor, segment_ids: Tensor, num_segments: int | Tensor) -> Tensor:
    return _reduce(x, segment_ids, num_segments, "prod", 1)


def unsorted_segment_max(x: Tensor, segment_ids: Tensor, num_segments: int | Tensor) -> Tensor:
    return _reduce(x, segment_ids, num_segments, "amax", _limits(x).min)


def unsorted_segment_min(x: Tensor, segment_ids: Tensor, num_segments: int | Tensor) -> Tensor:
    return _reduce(x, segment_ids, num_segments, "amin", _limits(x).max)


UnsortedSegmentMax = primitive("UnsortedSegmentMax", unsorted_segment_max)
UnsortedSegmentMin = primitive("UnsortedSegmentMin", unsorted_segment_min)
UnsortedSegmentProd = primitive("UnsortedSegmentProd", unsorted_segment_prod)
UnsortedSegmentSum = primitive("UnsortedSegmentSum", unsorted_segment_sum)

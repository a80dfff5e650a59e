"""Arithmetic on parameters and gradients that may be spread over ranks."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import torch

from ..._state.shards import Splitting, is_distributed, is_part, is_split, local, local_like, whole


def same_layout(x: torch.Tensor, y: torch.Tensor) -> bool:
    if is_distributed(x) and is_distributed(y):
        return (x.device_mesh, x.placements) == (y.device_mesh, y.placements)
    return not is_distributed(x) and not is_distributed(y) and x.device == y.device


def aligned(value: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
    """`local_like`, without its cost when the layouts already agree."""
    return local(value) if same_layout(value, target) else local_like(value, target)


def spread_like(part: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
    """The tensor with the layout of `target`, of which this rank holds `part`."""
    if not is_distributed(target):
        return part
    if is_part(target):
        return Splitting.access.derived(part, target)  # type: ignore[no-any-return]
    return type(target).from_local(
        part, target.device_mesh, target.placements, shape=target.shape, stride=target.stride()
    )


def settled(x: torch.Tensor) -> torch.Tensor:
    """`x` with any pending sum over ranks carried out, so that its local part holds final values."""
    return whole(x) if is_distributed(x) and any(place.is_partial() for place in x.placements) else x


def reduce_over_ranks(values: torch.Tensor, likes: Sequence[torch.Tensor], operation: str = "sum") -> torch.Tensor:
    """Combine `values[i]`, worked out on this rank's part of `likes[i]`, with one collective for each layout."""
    by_layout: dict[Any, list[int]] = defaultdict(list)
    for index, like in enumerate(likes):
        if is_distributed(like) and is_split(like):
            by_layout[like.device_mesh, like.placements].append(index)
    if not by_layout:
        return values
    from torch.distributed.tensor import DTensor, Partial

    results = list(values.unbind())
    for (mesh, placements), indices in by_layout.items():
        pending = [place if place.is_replicate() else Partial(operation) for place in placements]
        own = torch.stack([results[index] for index in indices])
        totals = whole(DTensor.from_local(own, mesh, pending, shape=own.shape, stride=own.stride()))
        for index, total in zip(indices, totals.unbind(), strict=True):
            results[index] = total
    return torch.stack(results)


def norms(parts: Sequence[torch.Tensor], likes: Sequence[torch.Tensor], order: float = 2) -> torch.Tensor:
    """A vector of the norms of whole tensors, given this rank's `parts` of tensors laid out as `likes`."""
    widened = [widen(part) if part.numel() else widen(part.new_zeros(1)) for part in parts]
    values = torch.stack(torch._foreach_norm(widened, order))
    if not any(map(is_split, likes)):
        return values
    if order == float("inf"):
        return reduce_over_ranks(values, likes, "max")
    return reduce_over_ranks(values**order, likes) ** (1 / order)


def widen(x: torch.Tensor) -> torch.Tensor:
    return x.float() if x.dtype in (torch.float16, torch.bfloat16) else x

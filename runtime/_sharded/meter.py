"""Count the collectives of a stretch of code, and the bytes that this rank sends in them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

import torch
import torch.distributed as dist
from torch.distributed.tensor import DTensor

from .fakes import DispatchMode, group_behind, tree_leaves

# By part of an operator's name, its kind.
_KINDS = {
    "all_gather": "all-gather", "allgather": "all-gather", "reduce_scatter": "reduce-scatter",
    "all_reduce": "all-reduce", "allreduce": "all-reduce", "all_to_all": "all-to-all", "alltoall": "all-to-all",
    "broadcast": "broadcast", "send": "send",
}  # fmt: skip
_NAMESPACES = ("c10d", "_c10d_functional", "_dtensor")


def bytes_sent(kind: str, size: float, ranks: int) -> float:
    """By each rank of a ring, for a tensor whose largest form on one rank has `size` bytes."""
    if kind in ("broadcast", "send"):
        return size
    return size * (ranks - 1) / ranks * (2 if kind == "all-reduce" else 1)


class Meter(DispatchMode):
    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.calls: Counter[str] = Counter()
        self.sent: Counter[str] = Counter()

    def __torch_dispatch__(self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        if DTensor in types:
            return NotImplemented  # DTensor goes first, and its collectives come back here
        result = func(*args, **(kwargs or {}))
        is_collective = getattr(func, "namespace", None) in _NAMESPACES
        kind = next((kind for part, kind in _KINDS.items() if part in func.__name__), None) if is_collective else None
        if kind and (ranks := dist.get_world_size(group_behind(args))) > 1:
            size = max(x.numel() * x.element_size() for x in tree_leaves((args, result)) if isinstance(x, torch.Tensor))
            self.calls[kind] += 1
            self.sent[kind] += round(bytes_sent(kind, size, ranks))
        return result

"""Count the collectives of a stretch of code, the bytes that this rank sends, and those that it holds."""

from __future__ import annotations

import weakref
from collections import Counter
from collections.abc import Sequence
from typing import Any

import torch
import torch.distributed as dist
from torch.distributed.tensor import DTensor

from .fakes import DispatchMode, group_behind, is_in_backward, tree_leaves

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
        self.largest_gather = self.held_for_backward = 0
        self._made: weakref.WeakSet[torch.UntypedStorage] | None = weakref.WeakSet()

    def _note_memory(self, func: Any, result: Any) -> None:
        """What the forward pass has made and still holds when the first backward pass starts."""
        if self._made is not None and is_in_backward():
            self.held_for_backward, self._made = sum(storage.nbytes() for storage in self._made), None
        if self._made is not None and not any(each.alias_info for each in func._schema.returns):
            self._made.update(x.untyped_storage() for x in tree_leaves(result) if isinstance(x, torch.Tensor))

    def __torch_dispatch__(self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        if DTensor in types:
            return NotImplemented  # DTensor goes first, and its collectives come back here
        result = func(*args, **(kwargs or {}))
        if hasattr(func, "_schema"):
            self._note_memory(func, result)
        is_collective = getattr(func, "namespace", None) in _NAMESPACES
        kind = next((kind for part, kind in _KINDS.items() if part in func.__name__), None) if is_collective else None
        if kind and (ranks := dist.get_world_size(group_behind(args))) > 1:
            size = max(x.numel() * x.element_size() for x in tree_leaves((args, result)) if isinstance(x, torch.Tensor))
            self.calls[kind] += 1
            self.largest_gather = max(self.largest_gather, size if kind == "all-gather" else 0)
            self.sent[kind] += round(bytes_sent(kind, size, ranks))
        return result

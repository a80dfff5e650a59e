"""The part of a primitive that holds and applies a shard strategy."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

_Self = TypeVar("_Self", bound="Shardable")


class Shardable:
    forward: Callable[..., Any]
    in_strategy: Any = None
    out_strategy: Any = None

    def shard(self: _Self, in_strategy: Any = None, out_strategy: Any = None) -> _Self:
        """Keep the strategy. As in MindSpore, it has no effect on one device or under data parallelism."""
        self.in_strategy, self.out_strategy = in_strategy, out_strategy
        return self

    def _compute(self, *args: Any, **kwargs: Any) -> Any:
        return self.forward(*args, **kwargs)

"""The part of a primitive that holds and applies a shard strategy."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import torch

from .layout import Layout
from .running import running

_Self = TypeVar("_Self", bound="Shardable")


def check_strategy_type(name: str, strategy: Any, *, nested: bool = False) -> None:
    """All that can be checked before the shapes are known. A `nested` one may hold a tuple for a list of inputs."""

    def is_entry(entry: Any, may_nest: bool) -> bool:
        if not isinstance(entry, tuple):
            return isinstance(entry, Layout)
        return all(isinstance(item, int) or (may_nest and is_entry(item, False)) for item in entry)

    if not (isinstance(strategy, tuple) and all(is_entry(entry, nested) for entry in strategy)):
        raise TypeError(f"`{name}` must be a tuple with one tuple of ints or one Layout for each tensor: {strategy!r}")


class Shardable:
    forward: Callable[..., Any]
    in_strategy: Any  # as in MindSpore, these two exist only once they are given
    out_strategy: Any
    _attribute_names: tuple[str, ...] = ()  # torch 2.11's compiler cannot list `vars`

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if not torch.compiler.is_compiling():
            super().__setattr__("_attribute_names", tuple(vars(self)))

    def shard(self: _Self, in_strategy: Any = None, out_strategy: Any = None) -> _Self:
        """Keep the strategy. As in MindSpore, it has no effect on one device or under data parallelism."""
        for name, strategy in (("in_strategy", in_strategy), ("out_strategy", out_strategy)):
            if strategy is not None:
                check_strategy_type(name, strategy, nested=self._takes_lists())
        if out_strategy is not None and in_strategy is None:
            raise ValueError(f"{type(self).__name__} cannot have an `out_strategy` without an `in_strategy`")
        if in_strategy is not None:
            self.in_strategy = in_strategy
        if out_strategy:
            self.out_strategy = out_strategy
        return self

    @property
    def _in_strategy(self) -> Any:
        return getattr(self, "in_strategy", None)

    @property
    def _out_strategy(self) -> Any:
        return getattr(self, "out_strategy", None)

    def _takes_lists(self) -> bool:
        return type(self).__name__ in _LIST_TAKERS or getattr(self, "self_define_shard", False)

    @property
    def sees_parts(self) -> bool:
        """Whether it runs on this rank's parts as if they were the whole."""
        return self._in_strategy is not None and getattr(self, "self_define_shard", False)

    def _compute(self, *args: Any, **kwargs: Any) -> Any:
        if running.guard and (self._in_strategy or self.sees_parts):
            return running.guard.call_sharded(self, args, kwargs)
        return self.forward(*args, **kwargs)


_LIST_TAKERS = frozenset(
    {"Concat", "FusedInferAttentionScore", "GroupedMatmul", "GroupedMatmulV4", "IncreFlashAttention", "StackExt"}
)

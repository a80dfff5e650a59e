"""What a gradient reducer does. Until it has, a gradient is this rank's own."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch

from .._fsdp import access
from .._state import mixing
from .._state.records import all_current, record_of
from .._state.shards import any_distributed, is_distributed, is_part
from ..communication._groups import get_group_size, is_world, private_group, process_group
from . import buckets

Tensors = Sequence[torch.Tensor]


@dataclass(frozen=True, eq=False)
class Reduction:
    """`scale` times the sum of each weight's gradient over the ranks of `group`."""

    reducer: object
    weights: Tensors
    scale: float
    group: str

    def process_group(self) -> Any:
        return private_group("gradients") if is_world(self.group) else process_group(self.group)

    def __call__(self, grads: Tensors) -> tuple[torch.Tensor, ...]:
        if isinstance(grads, Reduced) and grads.reducer is self.reducer:
            return tuple(grads)
        return tuple(self.completed(grads, ()))

    def completed(self, grads: Tensors, done: Sequence[int]) -> Reduced:
        """Those at the indices `done` are reduced already."""
        if len(done) == len(self.weights):
            return Reduced.by(self.reducer, grads)
        weights, results = all_current(self.weights), list(grads)
        if len(results) != len(weights):
            raise ValueError(f"The reducer has {len(weights)} parameters, but got {len(results)} gradients")
        if not is_world(self.group) and any_distributed(weights):
            raise RuntimeError(f"FSDP2 holds these weights over all ranks, so the group {self.group!r} cannot reduce")
        pending = sorted({index for index, weight in enumerate(weights) if is_shared(weight)}.difference(done))
        for index in pending:
            if is_distributed(results[index]):  # it stands for one tensor, which all ranks have
                results[index] = results[index] * (get_group_size() * self.scale)
        own = [index for index in pending if not is_distributed(results[index])]
        if own:
            if is_world(self.group):
                access.announce_reduction([results[index] for index in own])
            totals = buckets.summed([results[index] for index in own], self.scale, self.process_group())
            for index, total in zip(own, totals, strict=True):
                results[index] = total
        with mixing.suspended():
            for index in own:
                if is_part(weight := weights[index]) and results[index].shape == weight.shape:
                    results[index] = access.own_part(results[index], weight)
        return Reduced.by(self.reducer, results)


class Reduced(tuple[torch.Tensor, ...]):
    """Gradients on their way from a gradient function to the reducer whose work it has done."""

    reducer: object = None

    @classmethod
    def by(cls, reducer: object, grads: Tensors) -> Reduced:
        result = cls(grads)
        result.reducer = reducer
        return result


def is_shared(weight: torch.Tensor) -> bool:
    record = record_of(weight)
    return not (record and record.layerwise_parallel)

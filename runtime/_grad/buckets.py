"""Sum gradients over ranks in flat buckets, each sent as soon as it is full."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
import torch.distributed as dist

from .._base.autograd import gradients, running_backward

Tensors = Sequence[torch.Tensor]

BUCKET_BYTES = 25 * 2**20  # as in DistributedDataParallel
_FIRST_BUCKET_BYTES = 2**20


@dataclass(eq=False)
class _Bucket:
    members: list[int] = field(default_factory=list)
    size: int = 0
    filled: int = 0
    flat: torch.Tensor | None = None
    work: Any = None


def _planned(likes: Tensors) -> list[_Bucket]:
    """The last weights come first, as their gradients mostly do. The bucket that nothing can overlap is small."""
    buckets: list[_Bucket] = []
    latest: dict[object, _Bucket] = {}
    for index, like in enumerate(likes):
        kind = like.dtype, like.device
        bucket = latest.get(kind)
        limit = _FIRST_BUCKET_BYTES if buckets and bucket is buckets[0] else BUCKET_BYTES
        if bucket is None or bucket.size * like.element_size() >= limit:
            bucket = latest[kind] = _Bucket()
            buckets.append(bucket)
        bucket.members.append(index)
        bucket.size += like.numel()
    return buckets[::-1]


class Sum:
    """The plan depends only on the shapes, and buckets are sent in its order. So ranks may fill them in any order."""

    def __init__(self, likes: Tensors, group: Any) -> None:
        self._likes, self._group, self._buckets = likes, group, _planned(likes)
        self._bucket_of = {index: bucket for bucket in self._buckets for index in bucket.members}
        self._places: dict[int, torch.Tensor] = {}
        self._missing = set(range(len(likes)))
        self._sent = 0

    def add(self, index: int, grad: torch.Tensor | None) -> torch.Tensor:
        """Returns the place of the sum."""
        bucket = self._bucket_of[index]
        if bucket.flat is None:
            likes = [self._likes[member] for member in bucket.members]
            bucket.flat = likes[0].new_empty(bucket.size)
            pieces = bucket.flat.split([like.numel() for like in likes])
            self._places.update(zip(bucket.members, map(_shaped_like, pieces, likes), strict=True))
        place = self._places[index]
        if grad is None:
            place.zero_()
        else:
            place.copy_(grad.detach())
        self._missing.remove(index)
        bucket.filled += 1
        self._send_full()
        return place

    def _send_full(self) -> None:
        for bucket in self._buckets[self._sent :]:
            if bucket.filled < len(bucket.members):
                return
            if bucket.flat is not None and not bucket.flat.is_meta:
                bucket.work = dist.all_reduce(bucket.flat, group=self._group, async_op=True)
            self._sent += 1

    def finish(self, scale: float) -> list[torch.Tensor]:
        """`scale` times the sums. A gradient that was not added is zero."""
        for index in sorted(self._missing):
            self.add(index, None)
        for bucket in self._buckets:
            if bucket.work is not None:
                bucket.work.wait()
            if scale != 1 and (flat := bucket.flat) is not None:
                flat.mul_(scale) if flat.is_floating_point() or flat.is_complex() else flat.copy_(flat * scale)
        return [self._places[index] for index in range(len(self._likes))]


def _shaped_like(piece: torch.Tensor, like: torch.Tensor) -> torch.Tensor:
    return piece.view(like.shape)


def summed(grads: Tensors, scale: float, group: Any) -> list[torch.Tensor]:
    total = Sum(grads, group)
    for index in reversed(range(len(grads))):
        total.add(index, grads[index])
    return total.finish(scale)


def summed_during_backward(
    roots: Tensors, seeds: Tensors, sources: Tensors, weights: Tensors, scale: float, group: Any
) -> tuple[list[torch.Tensor | None], list[torch.Tensor]]:
    """This rank's gradients of `sources`, and what `summed` would make of those of `weights`."""
    total = Sum(weights, group)
    tasks: list[int] = []

    def arrive(index: int, grad: torch.Tensor | None) -> torch.Tensor | None:
        # A `bprop` may run a backward pass of its own.
        return total.add(index, grad) if grad is not None and running_backward() == tasks[0] else None

    hooks: list[tuple[Any, Any]] = [(root, lambda _: tasks.append(running_backward())) for root in roots]
    hooks += [(x, functools.partial(arrive, index)) for index, x in enumerate(weights) if x.requires_grad]
    handles = [x.register_hook(hook) for x, hook in hooks]
    try:
        found = gradients(roots, seeds, [*sources, *weights], keep_graph=False)
    finally:
        for handle in handles:
            handle.remove()
    return found[: len(sources)], total.finish(scale)

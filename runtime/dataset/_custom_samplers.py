"""Samplers that user code defines, and the choice of a source's sampler."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sized
from typing import Any

import numpy as np
import torch

from ._samplers import (
    BuiltinSampler,
    DistributedSampler,
    Epochs,
    RandomSampler,
    SequentialSampler,
    Shuffle,
    SubsetSampler,
    check_shards,
    shuffles,
)

__all__ = ["Sampler"]


class Sampler(BuiltinSampler, torch.utils.data.Sampler[int]):
    """The base of samplers that define `__iter__`. `dataset_size` is set before each use."""

    dataset_size = 0

    def __init__(self, num_samples: int | None = None) -> None:
        super().__init__(len(self) if num_samples is None and hasattr(self, "__len__") else num_samples)

    def reset(self) -> None:
        """Called between epochs."""

    def _available(self, rows: int) -> int:
        self.dataset_size = rows
        return self.num_samples or sum(1 for _ in self)

    def _pick(self, rows: int) -> Epochs:
        self.dataset_size = rows
        while True:
            yield list(itertools.islice(self, self.num_samples or None))
            self.reset()


class IterSampler(Sampler):
    def __init__(self, sampler: Iterable[int], num_samples: int | None = None) -> None:
        super().__init__(len(sampler) if num_samples is None and isinstance(sampler, Sized) else num_samples)
        self.sampler = sampler

    def __iter__(self) -> Iterator[int]:
        return iter(self.sampler)


def select_sampler(
    sampler: Any, num_samples: int | None, shuffle: bool | Shuffle | None, num_shards: int | None, shard_id: int | None
) -> BuiltinSampler:
    """The sampler that a source's arguments ask for."""
    check_shards(num_shards, shard_id)
    if sampler is None:
        if num_shards is not None and shard_id is not None:
            return DistributedSampler(num_shards, shard_id, shuffles(shuffle), num_samples)
        if shuffles(shuffle):
            return RandomSampler(replacement=num_samples is not None, num_samples=num_samples)
        return SequentialSampler(num_samples=num_samples)
    if shuffle is not None or num_shards is not None:
        raise RuntimeError("A sampler cannot be combined with shuffle, num_shards or shard_id")
    if isinstance(sampler, BuiltinSampler):
        if num_samples is not None:
            raise ValueError("Give num_samples to the sampler, not to the dataset")
        return sampler
    is_fixed = isinstance(sampler, np.ndarray | list | tuple | int)
    return SubsetSampler(sampler, num_samples) if is_fixed else IterSampler(sampler, num_samples)

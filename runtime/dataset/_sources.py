"""The base of sources whose rows can be read by number."""

from __future__ import annotations

import collections
import copy
from collections.abc import Sequence
from typing import Any

from .._base.unsupported import reject
from . import config
from ._custom_samplers import select_sampler
from ._dataset import Dataset
from ._rows import Row
from ._samplers import BuiltinSampler, PKSampler, SequentialSampler, Shuffle, SubsetSampler
from ._shuffling import Twister
from ._stages import Pool, Stage

__all__ = ["MappableDataset"]


class MappableDataset(Dataset):
    """A subclass says how many rows it has, and reads one. Files are first opened when a row or the size is needed."""

    column_names: Sequence[str]

    def __init__(
        self,
        num_parallel_workers: int | None,
        sampler: Any,
        num_samples: int | None,
        shuffle: bool | Shuffle | None,
        num_shards: int | None,
        shard_id: int | None,
    ) -> None:
        super().__init__(None, num_parallel_workers)
        self.num_samples, self.num_shards, self.shard_id = num_samples or 0, num_shards or 1, shard_id or 0
        self.sampler = select_sampler(sampler, num_samples, shuffle, num_shards, shard_id)

    def _length(self) -> int:
        raise NotImplementedError

    def _read(self, index: int) -> Row:
        raise NotImplementedError

    def _labels(self, column: str) -> Sequence[Any]:
        """Each row's class."""
        reject(f"PKSampler on a {type(self).__name__}")

    def _pool(self) -> tuple[int, Pool]:
        return self._workers(), Pool.ANY

    def get_col_names(self) -> list[str]:
        return list(self.column_names)

    def add_sampler(self, new_sampler: BuiltinSampler) -> None:
        new_sampler.add_child(self.sampler)
        self.sampler, self.dataset_size = new_sampler, None

    def use_sampler(self, new_sampler: BuiltinSampler) -> None:
        if not isinstance(new_sampler, BuiltinSampler):
            raise TypeError(f"Expected a sampler, not {type(new_sampler).__name__}")
        new_sampler.add_child(self.sampler.child_sampler)
        self.sampler, self.dataset_size = new_sampler, None

    def is_shuffled(self) -> bool:
        return self.sampler.is_shuffled()

    def is_sharded(self) -> bool:
        return self.sampler.is_sharded()

    def _unsampled(self) -> Dataset:
        """A copy without the outermost sampler."""
        plain = copy.copy(self)
        plain.use_sampler(SequentialSampler())
        return plain

    def _part(self, start: int, stop: int, randomize: bool) -> Dataset:
        order = list(range(self.get_dataset_size()))
        part = copy.copy(self)
        part.add_sampler(SubsetSampler((Twister(config.get_seed()).shuffle(order) if randomize else order)[start:stop]))
        part.add_sampler(SequentialSampler())  # for `use_sampler` to replace
        return part

    def _ready_sampler(self) -> BuiltinSampler:
        sampler: BuiltinSampler | None = self.sampler
        while sampler is not None:
            if isinstance(sampler, PKSampler):
                members = collections.defaultdict(list)
                for index, label in enumerate(self._labels(sampler.class_column)):
                    members[label].append(index)
                sampler._members = [members[label] for label in sorted(members)]
            sampler = sampler.child_sampler
        return self.sampler

    def _size(self) -> int:
        return self._ready_sampler()._count(self._length())

    def _stage(self) -> Stage:
        rows = self._length()
        if rows == 0:
            raise RuntimeError(f"The {type(self).__name__} has no rows")
        epochs = self._ready_sampler()._epochs(rows)
        return Stage(lambda: next(epochs), self._read, indexed_rows=rows).run_by(*self._pool())

"""`MindDataset`, and saving a dataset as MindRecord files."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from . import config
from ._mapping import DatasetCache
from ._rows import Array, Row
from ._samplers import BuiltinSampler, Epochs, Shuffle, shuffles
from ._shuffling import Lehmer
from ._sources import MappableDataset

if TYPE_CHECKING:
    from ..mindrecord._reader import PathLike

__all__ = ["MindDataset"]


class _RecordSampler(BuiltinSampler):
    """MindSpore shuffles and shards records with other code than any other source, and so in another order."""

    def __init__(self, source: MindDataset, mode: bool | Shuffle | None, is_distributed: bool) -> None:
        super().__init__(source.num_samples or None)
        self._records, self._mode, self._in_blocks = source._records, mode, source._shards_in_blocks
        self._shard, self._shards = source.shard_id, source.num_shards
        self._shared_seed = config.get_seed() if is_distributed else None

    def is_shuffled(self) -> bool:
        return shuffles(self._mode)

    def is_sharded(self) -> bool:
        return self._shards > 1

    def _available(self, rows: int) -> int:
        return -(-rows // self._shards)

    def _pick(self, rows: int) -> Epochs:
        count, shard, shards = self._available(rows), self._shard, self._shards
        own = range(shard * count, (shard + 1) * count) if self._in_blocks else range(shard, count * shards, shards)
        orders: Epochs = self._orders(rows) if shuffles(self._mode) else itertools.repeat(range(rows))
        return ([order[position % rows] for position in own] for order in orders)

    def _orders(self, rows: int) -> Iterator[list[int]]:
        files = [range(*pair) for pair in itertools.pairwise([*self._records.starts, rows])]
        files, order = files if files[-1] else files[:-1], list(range(rows))
        for seed in itertools.count(1 + (config._seed_for_run() if self._shared_seed is None else self._shared_seed)):
            if self._mode == Shuffle.FILES:
                yield [row for file in Lehmer(seed).shuffle(list(files)) for row in file]
            elif self._mode == Shuffle.INFILE:
                yield [row for file in files for row in Lehmer(seed).shuffle(list(file))]
            else:
                yield Lehmer(seed).shuffle(order if self._shared_seed is None else list(range(rows)))


class MindDataset(MappableDataset):
    _shards_in_blocks = False

    def __init__(
        self,
        dataset_files: PathLike | Sequence[PathLike],
        columns_list: Sequence[str] | None = None,
        num_parallel_workers: int | None = None,
        shuffle: bool | Shuffle | None = None,
        num_shards: int | None = None,
        shard_id: int | None = None,
        sampler: BuiltinSampler | None = None,
        padded_sample: Mapping[str, Any] | None = None,
        num_padded: int | None = None,
        num_samples: int | None = None,
        cache: DatasetCache | None = None,
    ) -> None:
        from ..mindrecord._reader import Records

        super().__init__(num_parallel_workers, sampler, num_samples, shuffle, num_shards, shard_id)
        self.dataset_files, self._records = dataset_files, Records(dataset_files, columns_list)
        self.column_names, self.padded_sample, self.num_padded = self._records.columns, padded_sample or {}, num_padded
        if num_padded and (missing := [name for name in self.column_names if name not in self.padded_sample]):
            raise ValueError(f"padded_sample lacks the column {missing[0]!r}")
        if sampler is None and (num_shards is not None or num_samples is None):
            self.sampler = _RecordSampler(self, shuffle, num_shards is not None)

    def _length(self) -> int:
        rows = self._records.starts[-1] + (self.num_padded or 0)
        if self.num_padded and rows % self.num_shards:
            raise RuntimeError(f"With num_padded there are {rows} rows, which {self.num_shards} shards cannot share")
        return rows

    def _read(self, index: int) -> Row:
        is_stored = index < self._records.starts[-1]
        values = self._records.read(index, self.column_names) if is_stored else self.padded_sample
        return tuple(self._cell(values[name], self._records.schema[name]) for name in self.column_names)

    def _cell(self, value: Any, field: Mapping[str, Any]) -> Array:
        if field["type"] == "bytes":
            return self._bytes_cell(bytes(value))
        return np.array(value, str if field["type"] == "string" else field["type"]).reshape(field.get("shape", ()))

    def _bytes_cell(self, value: bytes) -> Array:
        return np.array([value])

    def _labels(self, column: str) -> Sequence[Any]:
        return [self._records.read(row, [column])[column] for row in range(self._records.starts[-1])]

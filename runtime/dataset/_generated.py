"""Sources made of Python objects."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from types import GeneratorType
from typing import Any

import numpy as np
import torch

from ..dtypes import dtype_to_nptype
from ._dataset import Dataset
from ._rows import Names, Row, as_cell, as_row, collate, distinct, listed
from ._samplers import Shuffle
from ._schema import Schema
from ._sources import MappableDataset
from ._stages import Pool, Stage
from ._workers import in_order

__all__ = ["GeneratorDataset", "NumpySlicesDataset", "PaddedDataset"]


class _Replayed:
    """A generator can be read only once, so its items are kept for later epochs."""

    def __init__(self, items: Iterator[Any]) -> None:
        self._unread = items

    def __iter__(self) -> Iterator[Any]:
        self._unread, reader = itertools.tee(self._unread)
        return reader


class GeneratorDataset(MappableDataset):
    """`source` has `__getitem__` and `__len__`, or is an iterable, or is a function that returns one."""

    def __init__(
        self,
        source: Any,
        column_names: Names = None,
        column_types: Sequence[torch.dtype] | None = None,
        schema: Schema | str | None = None,
        num_samples: int | None = None,
        num_parallel_workers: int | None = 1,
        shuffle: bool | Shuffle | None = None,
        sampler: Any = None,
        num_shards: int | None = None,
        shard_id: int | None = None,
        python_multiprocessing: bool = True,
        max_rowsize: int | None = None,
        batch_sampler: Iterable[Sequence[int]] | None = None,
        collate_fn: Callable[..., Any] | None = None,
    ) -> None:
        super().__init__(num_parallel_workers, sampler, num_samples, shuffle, num_shards, shard_id)
        if (column_names is None) == (schema is None):
            raise ValueError("GeneratorDataset needs either column_names or a schema")
        if isinstance(source, zip):
            source = list(source)
        self.source: Any = _Replayed(source) if isinstance(source, GeneratorType) else source
        self.source_len = len(source) if isinstance(source, Sized) else -1
        self.column_names = distinct(listed(column_names))
        self._dtypes = [np.dtype(dtype_to_nptype(each)) for each in column_types or ()]
        if schema is not None:
            self.column_names = list((schema if isinstance(schema, Schema) else Schema(schema))._columns)
        self.python_multiprocessing, self._batch_sampler, self._collate = (
            python_multiprocessing,
            batch_sampler,
            collate_fn,
        )
        self._is_indexed = hasattr(source, "__getitem__")
        if not self._is_indexed and any(each is not None for each in (sampler, num_shards, batch_sampler)):
            raise ValueError("Samplers and shards need a source with __getitem__")
        if batch_sampler is None and collate_fn is not None:
            raise ValueError("collate_fn needs a batch_sampler")
        if batch_sampler is not None and any(x is not None for x in (sampler, num_shards, shuffle, num_samples)):
            raise ValueError("batch_sampler cannot be combined with sampler, shards, shuffle or num_samples")

    def _length(self) -> int:
        if self.source_len < 0:
            raise RuntimeError("A source with __getitem__ needs __len__ too")
        return self.source_len

    def _row(self, item: Any) -> Row:
        row = as_row(item, self.column_names)
        for name, cell, dtype in zip(self.column_names, row, self._dtypes, strict=False):
            if cell.dtype != dtype:
                raise RuntimeError(f"Column {name!r} is {cell.dtype}, but column_types says {dtype}")
        return row

    def _read(self, index: int) -> Row:
        return self._row(self.source[np.int64(index)])

    def _pool(self) -> tuple[int, Pool]:
        return self._workers(), Pool.PROCESSES if self.python_multiprocessing else Pool.THREADS

    def __getitem__(self, index: int) -> Any:
        return self.source[next(self._ready_sampler()._epochs(self._length()))[index]]

    def is_shuffled(self) -> bool:
        return self._is_indexed and super().is_shuffled()

    def _part(self, start: int, stop: int, randomize: bool) -> Dataset:
        is_sampled = self._is_indexed and self._batch_sampler is None
        return (MappableDataset if is_sampled else Dataset)._part(self, start, stop, randomize)

    def _items(self) -> Iterator[Any]:
        items = self.source if isinstance(self.source, Iterable) else self.source()
        return itertools.islice(items, self.num_samples or None)

    def _size(self) -> int:
        if self._batch_sampler is not None:
            return len(self._batch_sampler if isinstance(self._batch_sampler, Sized) else list(self._batch_sampler))
        if self._is_indexed:
            return super()._size()
        if self.source_len >= 0:
            return min(self.source_len, self.num_samples or self.source_len)
        return sum(1 for _ in self._items())

    def _stage(self) -> Stage:
        if (batches := self._batch_sampler) is not None:
            return Stage(lambda: batches, self._read_batch, is_batched=True).run_by(*self._pool())
        return super()._stage() if self._is_indexed else Stage(lambda: in_order(self._row, self._items()))

    def _read_batch(self, indices: Sequence[int]) -> Row:
        rows = list(in_order(self._read, indices))
        if self._collate is None:
            return collate(rows, self.column_names)
        batch = self._collate(*map(list, zip(*rows, strict=True)))
        return tuple(map(as_cell, batch if isinstance(batch, tuple) else (batch,)))


@dataclasses.dataclass
class _Slices:
    columns: Sequence[Any]

    def __getitem__(self, index: int) -> tuple[Any, ...]:
        return tuple(column[index] for column in self.columns)

    def __len__(self) -> int:
        return len(self.columns[0])


class NumpySlicesDataset(GeneratorDataset):
    """A tuple or a dict holds columns; anything else is one column."""

    def __init__(
        self,
        data: Any,
        column_names: Names = None,
        num_samples: int | None = None,
        num_parallel_workers: int | None = 1,
        shuffle: bool | Shuffle | None = None,
        sampler: Any = None,
        num_shards: int | None = None,
        shard_id: int | None = None,
    ) -> None:
        if isinstance(data, dict):
            column_names = column_names or list(data)
            data = tuple(column.to_numpy() if hasattr(column, "to_numpy") else column for column in data.values())
        columns = data if isinstance(data, tuple) else (data,)
        if len(set(map(len, columns))) != 1:
            raise ValueError(f"The columns differ in length: {[len(column) for column in columns]}")
        names = column_names or [f"column_{index}" for index in range(len(columns))]
        super().__init__(
            _Slices(columns),
            names,
            None,
            None,
            num_samples,
            num_parallel_workers,
            shuffle,
            sampler,
            num_shards,
            shard_id,
        )

    def _pool(self) -> tuple[int, Pool]:
        """Slicing is too quick to be worth a process."""
        return 1, Pool.THREADS


class PaddedDataset(GeneratorDataset):
    """Filler rows to append, so that shards come out even."""

    def __init__(self, padded_samples: Sequence[Mapping[str, Any]]) -> None:
        names = list(padded_samples[0])
        super().__init__([[sample[name] for name in names] for sample in padded_samples], names, shuffle=False)

"""Operations that stack rows into batches."""

from __future__ import annotations

import bisect
import dataclasses
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from ._dataset import Dataset
from ._mapping import Replacement
from ._rows import Names, PadInfo, Row, as_cell, collate, listed, positions, stack
from ._stages import Pool, Stage
from ._workers import in_order

__all__ = ["BatchDataset", "BatchInfo"]


@dataclasses.dataclass(frozen=True)
class BatchInfo:
    """What `per_batch_map` and a callable `batch_size` are told. Both numbers count from 0."""

    _epoch: int
    _batch: int

    def get_epoch_num(self) -> int:
        return self._epoch

    def get_batch_num(self) -> int:
        return self._batch


class BatchDataset(Dataset):
    def __init__(
        self,
        input_dataset: Dataset,
        batch_size: int | Callable[[BatchInfo], int],
        drop_remainder: bool = False,
        num_parallel_workers: int | None = None,
        per_batch_map: Callable[..., Any] | None = None,
        input_columns: Names = None,
        output_columns: Names = None,
        python_multiprocessing: bool = False,
        max_rowsize: int | list[int] | None = None,
        *,
        pad_info: PadInfo | None = None,
    ) -> None:
        super().__init__(input_dataset, num_parallel_workers)
        if not callable(batch_size) and batch_size < 1:
            raise ValueError(f"batch_size must be positive, not {batch_size}")
        if per_batch_map is None and input_columns:
            raise ValueError("input_columns need a per_batch_map")
        self.batch_size, self.drop_remainder, self.pad_info = batch_size, drop_remainder, pad_info
        self.per_batch_map, self.python_multiprocessing = per_batch_map, python_multiprocessing
        # `output_columns` names what `per_batch_map` gives. Without one, MindSpore renames nothing.
        self.input_columns, self.output_columns = listed(input_columns), listed(per_batch_map and output_columns)

    def _replacement(self) -> Replacement:
        columns = self.children[0].get_col_names()
        return Replacement(columns, self.input_columns or columns, self.output_columns)

    def get_col_names(self) -> list[str]:
        return self._replacement().columns

    def get_batch_size(self) -> int:
        return -1 if callable(self.batch_size) else self.batch_size

    def _size(self) -> int:
        rows = self.children[0].get_dataset_size()
        if callable(self.batch_size):
            return sum(1 for _ in self._groups(range(rows), epoch=0))
        return rows // self.batch_size if self.drop_remainder else -(-rows // self.batch_size)

    def _groups(self, tickets: Iterable[Any], epoch: int) -> Iterator[tuple[BatchInfo, list[Any]]]:
        waiting = iter(tickets)
        for number in itertools.count():
            info = BatchInfo(epoch, number)
            size = self.batch_size(info) if callable(self.batch_size) else self.batch_size
            if size < 1:
                raise RuntimeError(f"The batch_size function returned {size}")
            group = list(itertools.islice(waiting, size))
            if len(group) == size or (group and not self.drop_remainder):
                yield info, group
            if len(group) < size:
                return

    def _stage(self) -> Stage:
        workers, pool = 1, Pool.ANY
        if self.per_batch_map is not None:
            workers = self._workers() if self.python_multiprocessing else self.num_parallel_workers or 1
            pool = Pool.PROCESSES if self.python_multiprocessing else Pool.THREADS
        base = self.children[0]._stage().accepting(workers, pool)
        columns, replacement, epochs = self.children[0].get_col_names(), self._replacement(), itertools.count()

        def work(ticket: tuple[BatchInfo, list[Any]]) -> Row:
            rows = list(in_order(base.work, ticket[1]))
            if self.per_batch_map is None:
                return collate(rows, columns, self.pad_info)
            return _mapped(self.per_batch_map, rows, ticket[0], replacement)

        grouped = base.reordered(lambda tickets: self._groups(tickets(), next(epochs)))
        return dataclasses.replace(grouped, work=work, is_batched=True).run_by(workers, pool)


def _mapped(function: Callable[..., Any], rows: list[Row], info: BatchInfo, replacement: Replacement) -> Row:
    """The function gets a list for each column, and returns lists to stack or arrays that are batches already."""
    lists = [list(cells) for cells in zip(*rows, strict=True)]
    results = function(*(lists[index] for index in replacement.inputs), info)
    merged = replacement.merge(lists, results if isinstance(results, tuple) else (results,))
    return tuple(
        stack([as_cell(cell) for cell in value], name) if isinstance(value, list) else as_cell(value)
        for name, value in zip(replacement.columns, merged, strict=True)
    )


class BucketBatchByLengthDataset(Dataset):
    def __init__(
        self,
        input_dataset: Dataset,
        column_names: Names,
        bucket_boundaries: Sequence[int],
        bucket_batch_sizes: Sequence[int],
        element_length_function: Callable[..., Any] | None = None,
        pad_info: PadInfo | None = None,
        pad_to_bucket_boundary: bool = False,
        drop_remainder: bool = False,
    ) -> None:
        super().__init__(input_dataset)
        if len(bucket_batch_sizes) != len(bucket_boundaries) + 1:
            raise ValueError("bucket_batch_sizes needs one more entry than bucket_boundaries")
        self._measured, self._length = listed(column_names), element_length_function or len
        self._boundaries, self._sizes, self._drop_remainder = bucket_boundaries, bucket_batch_sizes, drop_remainder
        self._pad_info, self._pad_to_boundary = pad_info or {}, pad_to_bucket_boundary

    def _padding(self, bucket: int) -> PadInfo:
        if not self._pad_to_boundary:
            return self._pad_info
        padding = {}
        for name, entry in self._pad_info.items():
            shape, value = entry or (None, None)
            if None in (shape or ()) and bucket == len(self._boundaries):
                raise RuntimeError("A row falls in the last bucket, which has no boundary to pad to")
            padding[name] = [self._boundaries[bucket] - 1 if size is None else size for size in shape or ()], value
        return padding

    def _stage(self) -> Stage:
        columns, rows = self.get_col_names(), self.children[0]._stage().passes()
        measured = positions(self._measured, columns)

        def batches() -> Iterator[Row]:
            buckets: list[list[Row]] = [[] for _ in self._sizes]
            for row in rows():
                index = bisect.bisect(self._boundaries, int(self._length(*(row[each] for each in measured))))
                buckets[index].append(row)
                if len(buckets[index]) == self._sizes[index]:
                    yield collate(buckets[index], columns, self._padding(index))
                    buckets[index].clear()
            for index, bucket in enumerate(buckets):
                if bucket and not self._drop_remainder:
                    yield collate(bucket, columns, self._padding(index))

        return Stage(batches)

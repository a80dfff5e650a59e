"""Operations on the columns of each row."""

from __future__ import annotations

import random
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._base.unsupported import reject
from . import config
from ._dataset import Dataset
from ._rows import Names, Row, as_cell, distinct, listed, positions
from ._stages import Pool, Stage
from .transforms._base import Chain, seeded

__all__ = ["DatasetCache", "MapDataset"]


class DatasetCache:
    """Names a session of MindSpore's cache server. There is none here: rows are read again instead."""

    def __init__(
        self,
        session_id: int,
        size: int = 0,
        spilling: bool = False,
        hostname: str | None = None,
        port: int | None = None,
        num_connections: int | None = None,
        prefetch_size: int | None = None,
    ) -> None:
        self.session_id, self.size, self.spilling = session_id, size, spilling


class Replacement:
    """Outputs take the places of as many inputs. If their numbers differ, they come first."""

    def __init__(self, columns: list[str], inputs: list[str], outputs: list[str]) -> None:
        self.inputs, self.outputs = positions(inputs, columns), outputs or inputs
        self.kept = [index for index in range(len(columns)) if index not in self.inputs]
        self.columns = distinct(list(self.merge(columns, self.outputs)))

    def merge(self, row: Sequence[Any], results: Sequence[Any]) -> Row:
        if len(results) != len(self.outputs):
            raise RuntimeError(f"The function returned {len(results)} values for the columns {self.outputs}")
        if len(results) != len(self.inputs):
            return (*results, *(row[index] for index in self.kept))
        merged = list(row)
        for index, result in zip(self.inputs, results, strict=True):
            merged[index] = result
        return tuple(merged)


class MapDataset(Dataset):
    def __init__(
        self,
        input_dataset: Dataset,
        operations: Any,
        input_columns: Names = None,
        output_columns: Names = None,
        num_parallel_workers: int | None = None,
        *,
        python_multiprocessing: bool = False,
        cache: DatasetCache | None = None,
        callbacks: Any = None,
        max_rowsize: int | list[int] | None = None,
        offload: bool | None = None,
        column_order: Names = None,
    ) -> None:
        super().__init__(input_dataset, num_parallel_workers)
        self.operations, self.python_multiprocessing = listed(operations), python_multiprocessing
        self.input_columns, self.output_columns = listed(input_columns), listed(output_columns)
        self._column_order = listed(column_order)  # before MindSpore 2.0
        self._chain = Chain(self.operations, eager=python_multiprocessing)
        if callbacks:
            reject("Dataset.map with callbacks")
        if cache is not None and (self._chain.has_user_code or self._chain.is_random):
            reject("Dataset.map with a cache of random or user-defined operations")

    def _replacement(self) -> Replacement:
        columns = self.children[0].get_col_names()
        return Replacement(columns, self.input_columns or columns[:1], self.output_columns)

    def get_col_names(self) -> list[str]:
        return self._column_order or self._replacement().columns

    def _size(self) -> int:
        return self.children[0].get_dataset_size()

    def _stage(self) -> Stage:
        chain, replacement = self._chain, self._replacement()
        finish = as_cell if chain.has_user_code else np.asarray

        def apply(seed: int, row: Row) -> Row:
            with seeded(seed):
                results = chain(*(row[index] for index in replacement.inputs))
            return replacement.merge(row, [finish(result) for result in results])

        # Each row has its own seed, so that random transforms do not depend on which worker gets it.
        seeds = random.Random(f"{config._seed_for_run()} {_depth(self)}")
        stage = self.children[0]._stage().then_with(apply, lambda: seeds.getrandbits(64), *self._pool())
        return _projected(stage, self._column_order, replacement.columns) if self._column_order else stage

    def _pool(self) -> tuple[int, Pool]:
        if not self._chain.has_user_code:
            return self._workers() if self._chain.is_costly else 1, Pool.ANY
        if self.python_multiprocessing:
            return self._workers(), Pool.PROCESSES
        return self.num_parallel_workers or 1, Pool.THREADS


def _depth(dataset: Dataset) -> int:
    return 1 + _depth(dataset.children[0]) if dataset.children else 0


def _projected(stage: Stage, wanted: list[str], columns: list[str]) -> Stage:
    indices = positions(wanted, columns)
    return stage.then(lambda row: tuple(row[index] for index in indices))


class ProjectDataset(Dataset):
    def __init__(self, input_dataset: Dataset, columns: Names) -> None:
        super().__init__(input_dataset)
        self.columns = distinct(listed(columns))

    def get_col_names(self) -> list[str]:
        return list(self.columns)

    def _size(self) -> int:
        return self.children[0].get_dataset_size()

    def _stage(self) -> Stage:
        return _projected(self.children[0]._stage(), self.columns, self.children[0].get_col_names())


class RenameDataset(Dataset):
    def __init__(self, input_dataset: Dataset, input_columns: Names, output_columns: Names) -> None:
        super().__init__(input_dataset)
        self._old, self._new = listed(input_columns), listed(output_columns)
        if len(self._old) != len(self._new):
            raise ValueError(f"Cannot rename the columns {self._old} to {self._new}")

    def get_col_names(self) -> list[str]:
        return Replacement(self.children[0].get_col_names(), self._old, self._new).columns

    def _size(self) -> int:
        return self.children[0].get_dataset_size()

    def _stage(self) -> Stage:
        return self.children[0]._stage()


class FilterDataset(Dataset):
    def __init__(self, input_dataset: Dataset, predicate: Callable[..., Any], input_columns: Names) -> None:
        super().__init__(input_dataset)
        self.predicate, self.input_columns = predicate, listed(input_columns)

    def _stage(self) -> Stage:
        columns, rows = self.get_col_names(), self.children[0]._stage().passes()
        indices = positions(self.input_columns or columns, columns)
        return Stage(lambda: (row for row in rows() if self.predicate(*(row[index] for index in indices))))

"""Sources of text: CSV files, and the corpora that are stored as such or as plain text."""

from __future__ import annotations

import csv
import functools
import io
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from ._files import FileSource
from ._images import _folder
from ._listed import ListedDataset, chosen
from ._mapping import DatasetCache
from ._rows import Row
from ._samplers import Shuffle

__all__ = [
    "AGNewsDataset", "AmazonReviewDataset", "CSVDataset", "DBpediaDataset", "IMDBDataset", "YahooAnswersDataset",
]  # fmt: skip

_TYPES: dict[type, Any] = {int: np.int32, float: np.float32, str: np.str_}


class CSVDataset(FileSource):
    def __init__(
        self,
        dataset_files: str | Sequence[str],
        field_delim: str = ",",
        column_defaults: Sequence[Any] | None = None,
        column_names: Sequence[str] | None = None,
        num_samples: int | None = None,
        num_parallel_workers: int | None = None,
        shuffle: bool | Shuffle = Shuffle.GLOBAL,
        num_shards: int | None = None,
        shard_id: int | None = None,
        cache: DatasetCache | None = None,
    ) -> None:
        super().__init__(dataset_files, num_samples, num_parallel_workers, shuffle, num_shards, shard_id, True)
        self.field_delim, self.column_defaults, self.column_names = field_delim or ",", column_defaults, column_names

    def _fields(self, file: BinaryIO) -> list[str]:
        """Read one record, which a quoted field may carry over several lines."""
        return next(csv.reader((line.decode("utf-8-sig") for line in file), delimiter=self.field_delim), [])

    @functools.cached_property
    def _names(self) -> list[str]:
        with open(self.dataset_files[0], "rb") as file:
            return list(self.column_names or self._fields(file))

    def get_col_names(self) -> list[str]:
        return list(self._names)

    def _find_records(self, file: BinaryIO) -> Iterator[int]:
        end = file.seek(0, io.SEEK_END)
        file.seek(0)
        if not self.column_names:
            self._fields(file)
        while (start := file.tell()) < end:
            if self._fields(file):
                yield start

    def _parse(self, file: BinaryIO) -> Row:
        fields, kinds = self._fields(file), [type(each) for each in self.column_defaults or [""] * len(self._names)]
        if not len(fields) == len(kinds) == len(self._names):
            raise ValueError(f"it has {len(fields)} fields for the columns {self._names}")
        return tuple(np.array(kind(field), _TYPES[kind]) for field, kind in zip(fields, kinds, strict=True))


class _CSVCorpus(CSVDataset):
    _columns: Sequence[str]

    def __init__(
        self,
        dataset_dir: str,
        usage: str | None = None,
        num_samples: int | None = None,
        num_parallel_workers: int | None = None,
        shuffle: bool | Shuffle = Shuffle.GLOBAL,
        num_shards: int | None = None,
        shard_id: int | None = None,
        cache: DatasetCache | None = None,
    ) -> None:
        files = [str(_folder(dataset_dir) / f"{part}.csv") for part in _parts(usage)]
        super().__init__(
            files, ",", None, self._columns, num_samples, num_parallel_workers, shuffle, num_shards, shard_id
        )


def _parts(usage: str | None) -> list[str]:
    return ["train", "test"] if chosen("usage", usage or "all", "train", "test", "all") == "all" else [str(usage)]


class AGNewsDataset(_CSVCorpus):
    _columns = ("index", "title", "description")


class AmazonReviewDataset(_CSVCorpus):
    _columns = ("label", "title", "content")


class DBpediaDataset(_CSVCorpus):
    _columns = ("class", "title", "content")


class YahooAnswersDataset(_CSVCorpus):
    _columns = ("class", "title", "content", "answer")


class IMDBDataset(ListedDataset):
    column_names = ("text", "label")

    def __init__(
        self,
        dataset_dir: str,
        usage: str | None = None,
        num_samples: int | None = None,
        num_parallel_workers: int | None = None,
        shuffle: bool | None = None,
        sampler: Any = None,
        num_shards: int | None = None,
        shard_id: int | None = None,
        cache: DatasetCache | None = None,
    ) -> None:
        super().__init__(num_parallel_workers, sampler, num_samples, shuffle, num_shards, shard_id)
        self.dataset_dir, self._parts = str(_folder(dataset_dir)), _parts(usage)

    def _list(self) -> list[tuple[Path, int]]:
        return [
            (path, label)
            for part in self._parts
            for name, label in (("pos", 1), ("neg", 0))
            for path in sorted(Path(self.dataset_dir, part, name).iterdir())
        ]

    def _read(self, index: int) -> Row:
        path, label = self._samples[index]
        return np.array(path.read_text("utf-8-sig").removesuffix("\n")), np.array(label, np.int32)

    def _labels(self, column: str) -> Sequence[Any]:
        return [label for _, label in self._samples]

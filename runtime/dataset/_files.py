"""The base of sources that MindSpore reads file by file, and the one for lines of text."""

from __future__ import annotations

import array
import functools
import glob
import itertools
import os
import random
from collections.abc import Iterator, Sequence
from typing import BinaryIO

import numpy as np

from . import config
from ._dataset import Dataset
from ._mapping import DatasetCache
from ._rows import Row, listed
from ._samplers import Shuffle, check_shards, shuffles
from ._stages import Pool, Stage

__all__ = ["TextFileDataset"]

# A file's number, and where some of its records start.
Run = tuple[int, Sequence[int]]


class FileSource(Dataset):
    """A subclass finds the records of a file, and parses one."""

    def __init__(
        self,
        dataset_files: str | Sequence[str],
        num_samples: int | None,
        num_parallel_workers: int | None,
        shuffle: bool | Shuffle | None,
        num_shards: int | None,
        shard_id: int | None,
        equal_rows: bool,
    ) -> None:
        super().__init__(None, num_parallel_workers)
        check_shards(num_shards, shard_id)
        self.dataset_files = sorted(path for pattern in listed(dataset_files) for path in _matches(pattern))
        self.num_samples, self.num_shards, self.shard_id = num_samples or 0, num_shards or 1, shard_id or 0
        self._shuffle, self._equal_rows = shuffle, equal_rows
        if not self.dataset_files or (not equal_rows and len(self.dataset_files) < self.num_shards):
            raise ValueError(f"{len(self.dataset_files)} files are too few for {self.num_shards} shards")
        self._starts = functools.cache(self._scan)

    def _find_records(self, file: BinaryIO) -> Iterator[int]:
        """The byte at which each record starts."""
        raise NotImplementedError

    def _parse(self, file: BinaryIO) -> Row:
        """The record that starts here. Raises `ValueError` for a corrupt one."""
        raise NotImplementedError

    def _scan(self, number: int) -> Sequence[int]:
        with open(self.dataset_files[number], "rb") as file:
            return array.array("q", self._find_records(file))

    def _read(self, place: tuple[int, int]) -> Row:
        path, start = self.dataset_files[place[0]], place[1]
        with open(path, "rb") as file:
            file.seek(start)
            try:
                return self._parse(file)
            except ValueError as error:
                raise RuntimeError(f"Cannot read the record at byte {start} of {path}: {error}") from None

    def _runs(self) -> list[Run]:
        """This shard's records: whole files in turn, or an equal stretch of all records, wrapping around."""
        numbers = range(len(self.dataset_files))
        if not self._equal_rows:
            return [(number, self._starts(number)) for number in numbers[self.shard_id :: self.num_shards]]
        count = -(-sum(len(self._starts(number)) for number in numbers) // self.num_shards)
        runs, files, skipped = [], itertools.cycle(numbers), count * self.shard_id
        while count:
            starts = self._starts(number := next(files))
            if own := starts[skipped : skipped + count]:
                runs.append((number, own))
            skipped, count = max(skipped - len(starts), 0), count - len(own)
        return runs

    def _size(self) -> int:
        count = sum(len(starts) for _, starts in self._runs())
        return min(count, self.num_samples or count)

    def is_shuffled(self) -> bool:
        return shuffles(self._shuffle)

    def is_sharded(self) -> bool:
        return self.num_shards > 1

    def _stage(self) -> Stage:
        runs, size, generator = self._runs(), self._size(), random.Random(config._seed_for_run())
        if not size:
            raise RuntimeError(f"There are no records in {self.dataset_files}")

        def places() -> Iterator[tuple[int, int]]:
            if self.is_shuffled():
                generator.shuffle(runs)
            chosen = itertools.islice(_interleaved(runs, self._workers()), size)
            if not self.is_shuffled() or self._shuffle == Shuffle.FILES:
                return chosen
            table = np.fromiter(chosen, np.dtype((np.int64, 2)), size)
            order = np.random.default_rng(generator.getrandbits(64)).permutation(size)
            return (tuple(table[index].tolist()) for index in order)

        return Stage(places, self._read, indexed_rows=size).run_by(self._workers(), Pool.ANY)


def _matches(pattern: str) -> list[str]:
    found = [path for path in glob.glob(os.fspath(pattern), recursive=True) if os.path.isfile(path)]
    if not found:
        raise ValueError(f"No file matches {pattern}")
    return found


def _interleaved(runs: Sequence[Run], lanes: int) -> Iterator[tuple[int, int]]:
    """MindSpore deals files out to its workers, and takes one record from each worker in turn."""

    def lane(own: Sequence[Run]) -> Iterator[tuple[int, int]]:
        return ((number, start) for number, starts in own for start in starts)

    rounds = itertools.zip_longest(*(lane(runs[first::lanes]) for first in range(lanes)))
    return filter(None, itertools.chain.from_iterable(rounds))


class TextFileDataset(FileSource):
    """Each line that is not empty, in the column `text`."""

    def __init__(
        self,
        dataset_files: str | Sequence[str],
        num_samples: int | None = None,
        num_parallel_workers: int | None = None,
        shuffle: bool | Shuffle = Shuffle.GLOBAL,
        num_shards: int | None = None,
        shard_id: int | None = None,
        cache: DatasetCache | None = None,
    ) -> None:
        super().__init__(dataset_files, num_samples, num_parallel_workers, shuffle, num_shards, shard_id, True)

    def get_col_names(self) -> list[str]:
        return ["text"]

    def _find_records(self, file: BinaryIO) -> Iterator[int]:
        start = 0
        for line in file:
            if line != b"\n":
                yield start
            start += len(line)

    def _parse(self, file: BinaryIO) -> Row:
        return (np.array(file.readline().removesuffix(b"\n").decode()),)

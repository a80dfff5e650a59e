"""Operations that choose and order rows without looking at them."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from . import config
from ._dataset import Dataset
from ._shuffling import through_buffer, wide_words
from ._stages import Stage

__all__ = ["RepeatDataset", "ShuffleDataset"]


class ShuffleDataset(Dataset):
    """With a `fixed_seed`, every epoch has the same order."""

    def __init__(self, input_dataset: Dataset, buffer_size: int, fixed_seed: int | None = None) -> None:
        super().__init__(input_dataset)
        if buffer_size < 2:
            raise ValueError(f"buffer_size must be at least 2, not {buffer_size}")
        self.buffer_size, self._fixed_seed = buffer_size, fixed_seed

    def is_shuffled(self) -> bool:
        return True

    def _size(self) -> int:
        return self.children[0].get_dataset_size()

    def _stage(self) -> Stage:
        running = wide_words(config._seed_for_run())

        def order(tickets: Callable[[], Iterable[Any]]) -> Iterator[Any]:
            words = running if self._fixed_seed is None else wide_words(self._fixed_seed)
            return through_buffer(tickets(), self.buffer_size, words)

        return self.children[0]._stage().reordered(order)


class RepeatDataset(Dataset):
    def __init__(self, input_dataset: Dataset, count: int | None) -> None:
        super().__init__(input_dataset)
        self.count = -1 if count is None else count
        if self.count < 1 and self.count != -1:
            raise ValueError(f"count is positive, or -1 for no end, not {count}")

    def get_repeat_count(self) -> int:
        return self.count

    def _size(self) -> int:
        """An endless dataset reports the length of one round."""
        return self.children[0].get_dataset_size() * abs(self.count)

    def _stage(self) -> Stage:
        return self.children[0]._stage().reordered(self._rounds)

    def _rounds(self, tickets: Callable[[], Iterable[Any]]) -> Iterator[Any]:
        for _ in itertools.count() if self.count == -1 else range(self.count):
            is_empty = True
            for ticket in tickets():
                is_empty = False
                yield ticket
            if is_empty:
                return


class SliceDataset(Dataset):
    """`skip` and `take`."""

    def __init__(self, input_dataset: Dataset, start: int, stop: int | None) -> None:
        super().__init__(input_dataset)
        if start < 0 or (stop is not None and stop < 1):
            raise ValueError(f"Cannot skip or take {start or stop} rows")
        self._start, self._stop = start, stop

    def _size(self) -> int:
        return len(range(self.children[0].get_dataset_size())[self._start : self._stop])

    def _stage(self) -> Stage:
        return self.children[0]._stage().reordered(lambda tickets: itertools.islice(tickets(), self._start, self._stop))


def split_bounds(sizes: Sequence[float], total: int) -> list[tuple[int, int]]:
    """Where each part starts and stops. `sizes` holds row counts, or fractions that add up to 1."""
    if all(isinstance(size, int) for size in sizes):
        counts = [int(size) for size in sizes]
    elif abs(sum(sizes) - 1) > 1e-5:
        raise ValueError(f"The fractions {list(sizes)} do not add up to 1")
    else:
        counts = [round(size * total) for size in sizes]
        spare = total - sum(counts)
        counts[next((index for index, count in enumerate(counts) if count + spare > 0), 0)] += spare
    if sum(counts) != total or min(counts) < 1:
        raise RuntimeError(f"Cannot split {total} rows into parts of {list(sizes)}")
    return list(itertools.pairwise(itertools.accumulate(counts, initial=0)))

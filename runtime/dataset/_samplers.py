"""Samplers: which rows of a random-access source each epoch reads, and in which order."""

from __future__ import annotations

import enum
import itertools
import numbers
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from .._base.unsupported import reject
from .._state.tensors import as_arrays
from . import config
from ._shuffling import Twister

__all__ = [
    "DistributedSampler", "PKSampler", "RandomSampler", "SequentialSampler", "Shuffle",
    "SubsetRandomSampler", "SubsetSampler", "WeightedRandomSampler",
]  # fmt: skip

Epochs = Iterator[Sequence[int]]


class Shuffle(str, enum.Enum):
    FALSE = "false"
    ADAPTIVE = "adaptive"
    GLOBAL = "global"
    PARTIAL = "partial"
    FILES = "files"
    INFILE = "infile"


def shuffles(shuffle: bool | Shuffle | None) -> bool:
    if not (shuffle is None or isinstance(shuffle, bool | Shuffle)):
        raise TypeError(f"shuffle is a bool or a Shuffle, not {shuffle!r}")
    return shuffle not in (False, Shuffle.FALSE)


def check_shards(num_shards: int | None, shard_id: int | None) -> None:
    if (num_shards is None) != (shard_id is None):
        raise RuntimeError("num_shards and shard_id must be given together")
    if num_shards is not None and shard_id not in range(num_shards):
        raise ValueError(f"shard_id must be in [0, {num_shards}), not {shard_id}")


class BuiltinSampler:
    """A sampler picks among the rows that its child picked, or among all of them."""

    # Defaults, since subclasses often skip `__init__`.
    child_sampler: BuiltinSampler | None = None
    num_samples: int | None = None

    def __init__(self, num_samples: int | None = None) -> None:
        if num_samples is not None and num_samples < 0:
            raise ValueError(f"num_samples cannot be negative, but is {num_samples}")
        self.num_samples = num_samples

    def add_child(self, sampler: BuiltinSampler | None) -> None:
        self.child_sampler = sampler

    def get_child(self) -> BuiltinSampler | None:
        return self.child_sampler

    def get_num_samples(self) -> int | None:
        limits = self.num_samples, self.child_sampler.get_num_samples() if self.child_sampler else None
        return min((limit for limit in limits if limit is not None), default=None)

    def is_shuffled(self) -> bool:
        return self.child_sampler is not None and self.child_sampler.is_shuffled()

    def is_sharded(self) -> bool:
        return self.child_sampler is not None and self.child_sampler.is_sharded()

    def _available(self, rows: int) -> int:
        """The length of an epoch before `num_samples` cuts it."""
        return rows

    def _pick(self, rows: int) -> Epochs:
        """Positions among `rows`, for one epoch after another."""
        raise NotImplementedError

    def _count(self, rows: int) -> int:
        available = self._available(rows if self.child_sampler is None else self.child_sampler._count(rows))
        return min(available, self.num_samples or available)

    def _epochs(self, rows: int) -> Epochs:
        child = self.child_sampler
        picks = (
            epoch[: self.num_samples or None] for epoch in self._pick(rows if child is None else child._count(rows))
        )
        if child is None:
            return picks
        return ([among[index] for index in epoch] for epoch, among in zip(picks, child._epochs(rows), strict=True))


class SequentialSampler(BuiltinSampler):
    def __init__(self, start_index: int | None = None, num_samples: int | None = None) -> None:
        super().__init__(num_samples)
        self.start_index = start_index or 0

    def _available(self, rows: int) -> int:
        return max(rows - self.start_index, 0)

    def _pick(self, rows: int) -> Epochs:
        return itertools.repeat(range(self.start_index, rows))


def _reshuffled(rows: int, seed: int) -> Iterator[list[int]]:
    order = list(range(rows))
    return (Twister(each).shuffle(order) for each in itertools.count(seed))


class RandomSampler(BuiltinSampler):
    def __init__(
        self, replacement: bool = False, num_samples: int | None = None, shuffle: Shuffle = Shuffle.GLOBAL
    ) -> None:
        super().__init__(num_samples)
        if shuffle not in (Shuffle.GLOBAL, Shuffle.ADAPTIVE):
            reject(f"RandomSampler with {shuffle}")
        self.replacement = replacement

    def is_shuffled(self) -> bool:
        return True

    def _pick(self, rows: int) -> Epochs:
        seed, count = config._seed_for_run(), min(rows, self.num_samples or rows)
        if not self.replacement:
            return _reshuffled(rows, seed)
        return ([twister.below(rows) for _ in range(count)] for twister in map(Twister, itertools.count(seed)))


class DistributedSampler(BuiltinSampler):
    """Every `num_shards`-th row. Shards wrap around to equal lengths, unless there is an `offset`."""

    def __init__(
        self,
        num_shards: int,
        shard_id: int,
        shuffle: bool | Shuffle = True,
        num_samples: int | None = None,
        offset: int = -1,
    ) -> None:
        super().__init__(num_samples)
        check_shards(num_shards, shard_id)
        self.num_shards, self.shard_id, self.shuffle, self.offset = num_shards, shard_id, shuffles(shuffle), offset
        # Never a fresh seed: all ranks must shuffle alike.
        self.seed = config.get_seed()

    def is_shuffled(self) -> bool:
        return self.shuffle or super().is_shuffled()

    def is_sharded(self) -> bool:
        return self.num_shards > 1 or super().is_sharded()

    def _positions(self, rows: int) -> range:
        if self.offset == -1:
            return range(self.shard_id, rows + -rows % self.num_shards, self.num_shards)
        return range((self.shard_id - self.offset) % self.num_shards, rows, self.num_shards)

    def _available(self, rows: int) -> int:
        return len(self._positions(rows))

    def _pick(self, rows: int) -> Epochs:
        orders: Epochs = _reshuffled(rows, self.seed + 1) if self.shuffle else itertools.repeat(range(rows))
        return ([order[position % rows] for position in self._positions(rows)] for order in orders)


class SubsetSampler(BuiltinSampler):
    def __init__(self, indices: Iterable[int] | int, num_samples: int | None = None) -> None:
        super().__init__(num_samples)
        listed = indices if isinstance(indices, Iterable) else [indices]
        self.indices = list(itertools.islice(listed, num_samples or None))
        if not all(isinstance(index, numbers.Integral) for index in self.indices):
            raise TypeError("A sampler's indices must be integers")

    def get_num_samples(self) -> int:
        return min(len(self.indices), super().get_num_samples() or len(self.indices))

    def _available(self, rows: int) -> int:
        return min(len(self.indices), rows)

    def _pick(self, rows: int) -> Epochs:
        return itertools.repeat(self.indices[:rows])


class SubsetRandomSampler(SubsetSampler):
    def is_shuffled(self) -> bool:
        return True

    def _pick(self, rows: int) -> Epochs:
        order = list(self.indices)
        return (Twister(config._seed_for_run()).shuffle(order)[:rows] for _ in itertools.count())


class WeightedRandomSampler(BuiltinSampler):
    def __init__(self, weights: Sequence[float], num_samples: int | None = None, replacement: bool = True) -> None:
        super().__init__(num_samples)
        self.weights, self.replacement = weights if isinstance(weights, Iterable) else [weights], replacement

    def is_shuffled(self) -> bool:
        return True

    def _pick(self, rows: int) -> Epochs:
        weights, count = np.asarray(as_arrays(self.weights), float), min(rows, self.num_samples or rows)
        if len(weights) > rows:
            raise ValueError(f"WeightedRandomSampler has {len(weights)} weights for {rows} rows")
        generator, chances = np.random.default_rng(config._seed_for_run()), weights / weights.sum()
        return (generator.choice(len(weights), count, self.replacement, chances).tolist() for _ in itertools.count())


class PKSampler(BuiltinSampler):
    """`num_val` random rows of each class, drawn with replacement."""

    _members: Sequence[Sequence[int]] = ()  # each class's rows, which the source fills in

    def __init__(
        self,
        num_val: int,
        num_class: int | None = None,
        shuffle: bool = False,
        class_column: str = "label",
        num_samples: int | None = None,
    ) -> None:
        super().__init__(num_samples)
        if num_class is not None:
            reject("PKSampler with num_class")
        self.num_val, self.shuffle, self.class_column = num_val, shuffle, class_column

    def _available(self, rows: int) -> int:
        return self.num_val * len(self._members)

    def _pick(self, rows: int) -> Epochs:
        seed = config._seed_for_run()
        first = Twister(seed)
        classes = first.shuffle(list(self._members)) if self.shuffle else self._members
        twisters = itertools.chain([first], map(Twister, itertools.count(seed + 1)))
        return ([own[each.below(len(own))] for own in classes for _ in range(self.num_val)] for each in twisters)

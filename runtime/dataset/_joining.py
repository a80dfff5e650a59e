"""Operations that make one dataset of several."""

from __future__ import annotations

import builtins
import itertools
import random
from collections.abc import Iterator, Sequence

from . import config
from ._dataset import Dataset
from ._rows import Row, distinct
from ._samplers import BuiltinSampler, DistributedSampler, RandomSampler
from ._stages import Stage

__all__ = ["ConcatDataset", "ZipDataset", "zip"]


class ZipDataset(Dataset):
    def get_col_names(self) -> list[str]:
        return distinct([name for child in self.children for name in child.get_col_names()])

    def _size(self) -> int:
        return min(child.get_dataset_size() for child in self.children)

    def _stage(self) -> Stage:
        sources = [child._stage().passes() for child in self.children]
        return Stage(lambda: (sum(rows, ()) for rows in builtins.zip(*(each() for each in sources), strict=False)))


def zip(datasets: Sequence[Dataset]) -> Dataset:
    if len(datasets) < 2:
        raise ValueError("zip needs at least two datasets")
    return ZipDataset(list(datasets))


class ConcatDataset(Dataset):
    _sampler: BuiltinSampler | None = None

    def get_col_names(self) -> list[str]:
        first, *others = (child.get_col_names() for child in self.children)
        if different := [names for names in others if names != first]:
            raise RuntimeError(f"Cannot concatenate datasets with the columns {first} and {different[0]}")
        return first

    def use_sampler(self, sampler: BuiltinSampler) -> None:
        """Deal the rows out to shards in turn, or mix the datasets at random."""
        if not isinstance(sampler, DistributedSampler | RandomSampler):
            raise TypeError("Concatenated datasets take a DistributedSampler or a RandomSampler")
        is_plain = not (sampler.replacement if isinstance(sampler, RandomSampler) else sampler.is_shuffled())
        if not is_plain or sampler.get_num_samples() is not None:
            raise ValueError("The sampler of concatenated datasets cannot have shuffle, replacement or num_samples")
        self._sampler, self.dataset_size = sampler, None

    def is_sharded(self) -> bool:
        return isinstance(self._sampler, DistributedSampler) or super().is_sharded()

    def _size(self) -> int:
        total = sum(child.get_dataset_size() for child in self.children)
        if isinstance(self._sampler, DistributedSampler):
            return len(range(self._sampler.shard_id, total, self._sampler.num_shards))
        return total

    def _parts(self) -> Iterator[Dataset]:
        for child in self.children:
            if isinstance(child, ConcatDataset) and child._sampler is None:
                yield from child._parts()
            else:
                yield child

    def _stage(self) -> Stage:
        parts = list(self._parts())
        if isinstance(self._sampler, DistributedSampler):
            starts = itertools.accumulate((part.get_dataset_size() for part in parts), initial=0)
            stages = [_shard(*pair, self._sampler) for pair in builtins.zip(parts, starts, strict=False)]
        else:
            stages = [part._stage() for part in parts]
        sources = [stage.passes() for stage in stages]
        if not isinstance(self._sampler, RandomSampler):
            return Stage(lambda: (row for source in sources for row in source()))
        generator = random.Random(config._seed_for_run())

        def mixed() -> Iterator[Row]:
            turns = [index for index, part in enumerate(parts) for _ in range(part.get_dataset_size())]
            generator.shuffle(turns)
            running = [source() for source in sources]
            return (next(running[index]) for index in turns)

        return Stage(mixed)


def _shard(part: Dataset, start: int, sampler: DistributedSampler) -> Stage:
    """The rows of one part that fall to this shard, when `start` rows come before it."""
    # A source is read in its own order, as in MindSpore: ranks that each shuffled it would miss rows.
    ordered = part._unsampled()
    first, step = (sampler.shard_id - start) % sampler.num_shards, sampler.num_shards
    return ordered._stage().reordered(lambda tickets: itertools.islice(tickets(), first, None, step))

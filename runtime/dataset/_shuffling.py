"""C++'s random engines, drawn from as MindSpore's Linux builds do, so that a seed gives its order of rows."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")

_MAX32 = 2**32 - 1
_MAX64 = 2**64 - 1
_PRIME = 2**31 - 1
_END: Any = object()


class _Engine:
    """The integer distribution and the shuffle of libstdc++ 9, over words from 0 to `_largest`."""

    _words: Iterator[int]
    _largest: int

    def below(self, limit: int) -> int:
        scale = self._largest // limit
        while (drawn := next(self._words) // scale) >= limit:
            pass
        return drawn

    def shuffle(self, items: list[T]) -> list[T]:
        """Shuffle in place."""
        for index, other in self._swaps(len(items)):
            items[index], items[other] = items[other], items[index]
        return items

    def _swaps(self, count: int) -> Iterator[tuple[int, int]]:
        if count * count > self._largest:
            yield from ((index, self.below(index + 1)) for index in range(1, count))
            return
        # Short sequences get two positions out of each draw.
        if count and count % 2 == 0:
            yield 1, self.below(2)
        for index in range(2 - count % 2, count, 2):
            yield from zip((index, index + 1), divmod(self.below((index + 1) * (index + 2)), index + 2), strict=True)


class Twister(_Engine):
    """`std::mt19937`."""

    _largest = _MAX32

    def __init__(self, seed: int) -> None:
        state = np.random.RandomState(seed & _MAX32)
        blocks = (state.randint(0, 2**32, 1024, dtype=np.uint32).tolist() for _ in itertools.count())
        self._words = itertools.chain.from_iterable(blocks)


class Lehmer(_Engine):
    """`std::minstd_rand0`, whose words start at 1."""

    _largest = _PRIME - 2

    def __init__(self, seed: int) -> None:
        states = itertools.accumulate(itertools.repeat(16807), lambda a, b: a * b % _PRIME, initial=seed % _PRIME or 1)
        self._words = (state - 1 for state in itertools.islice(states, 1, None))


def wide_words(seed: int) -> Iterator[int]:
    """The output of `std::mt19937_64`, which NumPy lacks."""
    state = [seed]
    for index in range(1, 312):
        state.append((6364136223846793005 * (state[-1] ^ state[-1] >> 62) + index) & _MAX64)
    for index in itertools.cycle(range(312)):
        mixed = state[index] & ~0x7FFFFFFF | state[(index + 1) % 312] & 0x7FFFFFFF
        word = state[index] = state[(index + 156) % 312] ^ mixed >> 1 ^ (mixed & 1) * 0xB5026F5AA96619E9
        word ^= word >> 29 & 0x5555555555555555
        word ^= word << 17 & 0x71D67FFFEDA60000
        word ^= word << 37 & 0xFFF7EEE000000000
        yield word ^ word >> 43


def through_buffer(items: Iterable[T], size: int, words: Iterator[int]) -> Iterator[T]:
    """Emit a random one of the next `size` items, again and again."""
    waiting = iter(items)
    buffer = list(itertools.islice(waiting, size))
    while buffer:
        slot = next(words) % len(buffer)
        buffer[slot], buffer[-1] = buffer[-1], buffer[slot]
        yield buffer.pop()
        if (item := next(waiting, _END)) is not _END:
            buffer.append(item)

"""Which slice of a weight a rank's operators use, in the terms of MindSpore's strategy files."""

from __future__ import annotations

import math
import weakref
from collections.abc import Sequence
from dataclasses import dataclass

import torch

from .._base import settings
from .._base.formulas import Region
from .records import Record, marked


@dataclass(frozen=True)
class Slicing:
    matrix: tuple[int, ...]  # of one pipeline stage's ranks, in row-major order
    axes: tuple[tuple[int, ...], ...]  # for each dimension, the axes of the matrix that split it
    stage: int | None  # None if every stage holds the weight

    @property
    def tensor_map(self) -> list[int | list[int]]:
        numbers = [[len(self.matrix) - 1 - axis for axis in group] or [-1] for group in self.axes]
        return [group if len(group) > 1 else group[0] for group in numbers]

    def is_held_by(self, rank: int) -> bool:
        return self.stage in (None, rank // math.prod(self.matrix))

    def region(self, shape: Sequence[int], rank: int) -> Region:
        bounds = []
        for size, group in zip(shape, self.axes, strict=True):
            start = 0
            for axis in group:
                size //= self.matrix[axis]
                start += rank // math.prod(self.matrix[axis + 1 :]) % self.matrix[axis] * size
            bounds.append(slice(start, start + size))
        return tuple(bounds)


slicings: weakref.WeakKeyDictionary[Record, Slicing] = weakref.WeakKeyDictionary()
# A clone, such as an optimizer's state, is sliced as its original is.
originals: weakref.WeakKeyDictionary[Record, Record] = weakref.WeakKeyDictionary()


def slicing_of(x: torch.Tensor) -> Slicing | None:
    record = marked(x)
    while record and record not in slicings:
        record = originals.get(record)
    found = record and slicings[record]
    return found if found and len(found.axes) == x.ndim else None


def own_rank() -> int:
    return int(settings.get_auto_parallel_context("global_rank"))

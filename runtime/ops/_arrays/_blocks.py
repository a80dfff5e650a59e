"""Put blocks into a larger tensor, and move them between space and the batch."""

from __future__ import annotations

from collections.abc import Sequence

import torch.nn.functional as F
from torch import Tensor

from .._math._operands import from_torch
from .._primitive import Primitive

_FUNCTIONS = from_torch(__name__, "block_diag cartesian_prod tril_indices triu_indices")
globals().update(_FUNCTIONS)

__all__ = [
    "BatchToSpace", "BatchToSpaceND", "SpaceToBatch", "SpaceToBatchND", "batch_to_space_nd", "select_scatter",
    "slice_scatter", "space_to_batch_nd",
]  # fmt: skip
__all__ += [*_FUNCTIONS]

Block = int | Sequence[int]
Margins = Sequence[Sequence[int]]


def slice_scatter(
    input: Tensor, src: Tensor, axis: int = 0, start: int | None = None, end: int | None = None, step: int = 1
) -> Tensor:
    return input.slice_scatter(src, axis, start, end, step)


def select_scatter(input: Tensor, src: Tensor, axis: int, index: int) -> Tensor:
    return input.select_scatter(src, axis, index)


def _sides(block: Block, margins: Margins) -> list[int]:
    return [block] * len(margins) if isinstance(block, int) else list(block)


def space_to_batch_nd(input_x: Tensor, block_size: Block, paddings: Margins) -> Tensor:
    """The blocks lie on the last axes. A position within the block varies more slowly than the batch."""
    x = F.pad(input_x, [width for pair in reversed(paddings) for width in pair])
    for axis, side in enumerate(reversed(_sides(block_size, paddings)), 1):
        x = x.unflatten(-axis, (-1, side)).movedim(-axis, 0).flatten(0, 1)
    return x


def batch_to_space_nd(input_x: Tensor, block_shape: Block, crops: Margins) -> Tensor:
    x = input_x
    for axis, side in enumerate(_sides(block_shape, crops), -len(crops)):
        x = x.unflatten(0, (side, -1)).movedim(0, axis).flatten(axis - 1, axis)
    return F.pad(x, [-width for pair in reversed(crops) for width in pair])


class SpaceToBatchND(Primitive):
    def __init__(self, block_shape: Block, paddings: Margins) -> None:
        self.block_shape, self.paddings = block_shape, paddings

    def forward(self, input_x: Tensor) -> Tensor:
        return space_to_batch_nd(input_x, self.block_shape, self.paddings)


class BatchToSpaceND(Primitive):
    def __init__(self, block_shape: Block, crops: Margins) -> None:
        self.block_shape, self.crops = block_shape, crops

    def forward(self, input_x: Tensor) -> Tensor:
        return batch_to_space_nd(input_x, self.block_shape, self.crops)


class SpaceToBatch(SpaceToBatchND):
    def __init__(self, block_size: int, paddings: Margins) -> None:
        super().__init__(block_size, paddings)
        self.block_size = block_size


class BatchToSpace(BatchToSpaceND):
    def __init__(self, block_size: int, crops: Margins) -> None:
        super().__init__(block_size, crops)
        self.block_size = block_size

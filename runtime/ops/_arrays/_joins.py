"""Join tensors, cut them into pieces, and repeat them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch

from ..._state.constants import constant
from .._primitive import Primitive, primitive
from ._arguments import Sizes, as_ints

__all__ = [
    "Concat", "Meshgrid", "Pack", "Split", "SplitV", "Stack", "Tile", "Unpack", "Unstack", "cat", "chunk",
    "column_stack", "concat", "dsplit", "dstack", "hsplit", "hstack", "meshgrid", "repeat_elements",
    "repeat_interleave", "row_stack", "split", "stack", "tensor_split", "tile", "unbind", "unstack", "vsplit", "vstack",
]  # fmt: skip

Pieces = tuple[torch.Tensor, ...]
Sections = int | Sequence[int]


def concat(tensors: Sequence[torch.Tensor], axis: int = 0) -> torch.Tensor:
    return torch.cat(_listed(tensors), axis)


def stack(tensors: Sequence[torch.Tensor], axis: int = 0) -> torch.Tensor:
    return torch.stack(_listed(tensors), axis)


def hstack(tensors: Sequence[torch.Tensor]) -> torch.Tensor:
    return torch.hstack(_listed(tensors))


def vstack(inputs: Sequence[torch.Tensor]) -> torch.Tensor:
    return torch.vstack(_listed(inputs))


def dstack(tensors: Sequence[torch.Tensor]) -> torch.Tensor:
    return torch.dstack(_listed(tensors))


def column_stack(tensors: Sequence[torch.Tensor]) -> torch.Tensor:
    return torch.column_stack(_listed(tensors))


def row_stack(tensors: Sequence[torch.Tensor]) -> torch.Tensor:
    return vstack(tensors)


def _listed(tensors: Sequence[torch.Tensor] | torch.Tensor) -> list[torch.Tensor]:
    """A lone tensor is one operand, not a sequence of rows."""
    return [tensors] if isinstance(tensors, torch.Tensor) else list(tensors)


def unstack(input_x: torch.Tensor, axis: int = 0) -> Pieces:
    return input_x.unbind(axis)


def unbind(input: torch.Tensor, dim: int = 0) -> Pieces:
    return input.unbind(dim)


def split(tensor: torch.Tensor, split_size_or_sections: Any = None, axis: int = 0, **older: int) -> Pieces:
    """Version 1 took `(x, axis, output_num)`. Programs look for `output_num` in the signature, so it is not named."""
    if older.keys() == {"output_num"}:
        return split_evenly(tensor, older["output_num"], split_size_or_sections or axis)
    if older:
        raise TypeError(f"split() got unexpected keyword arguments: {', '.join(older)}")
    pieces: Pieces = tensor.split(split_size_or_sections, axis)
    return pieces


def chunk(input: torch.Tensor, chunks: int, axis: int = 0) -> Pieces:
    return input.chunk(chunks, axis)


def split_evenly(x: torch.Tensor, count: int, axis: int) -> Pieces:
    if x.shape[axis] % count:
        raise ValueError(f"Cannot split an axis of length {x.shape[axis]} into {count} equal pieces")
    return x.chunk(count, axis)


def tensor_split(input: torch.Tensor, indices_or_sections: Sections, axis: int = 0) -> Pieces:
    return input.tensor_split(indices_or_sections, axis)


def vsplit(input: torch.Tensor, indices_or_sections: Sections) -> Pieces:
    return tensor_split(input, indices_or_sections, 0)


def hsplit(input: torch.Tensor, indices_or_sections: Sections) -> Pieces:
    return tensor_split(input, indices_or_sections, 1)


def dsplit(input: torch.Tensor, indices_or_sections: Sections) -> Pieces:
    return tensor_split(input, indices_or_sections, 2)


def tile(input: torch.Tensor, dims: Sizes | None = None, *, multiples: Sizes | None = None) -> torch.Tensor:
    """`multiples` is the older name of `dims`."""
    return input.tile(as_ints(multiples if dims is None else dims))


def repeat_elements(x: torch.Tensor, rep: int, axis: int = 0) -> torch.Tensor:
    return x.repeat_interleave(rep, axis)


def repeat_interleave(input: torch.Tensor, repeats: Sizes, axis: int | None = None) -> torch.Tensor:
    if isinstance(repeats, torch.Tensor):
        return input.repeat_interleave(repeats, axis)
    counts = as_ints(repeats)
    if len(counts) == 1:
        return input.repeat_interleave(counts[0], axis)
    return input.repeat_interleave(constant(counts, device=input.device), axis, output_size=sum(counts))


def meshgrid(*inputs: torch.Tensor, indexing: str = "xy") -> Pieces:
    # torch's grids are views in which a write to one element would reach a whole row.
    return tuple(grid.contiguous() for grid in torch.meshgrid(*inputs, indexing=indexing))


cat = concat
Tile = primitive("Tile", tile)


class Concat(Primitive):
    def __init__(self, axis: int = 0) -> None:
        self.axis = axis

    def forward(self, tensors: Sequence[torch.Tensor]) -> torch.Tensor:
        return concat(tensors, self.axis)


class Stack(Primitive):
    def __init__(self, axis: int = 0) -> None:
        self.axis = axis

    def forward(self, input_x: Sequence[torch.Tensor]) -> torch.Tensor:
        return stack(input_x, self.axis)


class Unstack(Primitive):
    def __init__(self, axis: int = 0, num: int | None = None) -> None:
        self.axis, self.num = axis, num

    def forward(self, input_x: torch.Tensor) -> Pieces:
        if self.num is not None and self.num != input_x.shape[self.axis]:
            raise ValueError(f"Cannot unstack an axis of length {input_x.shape[self.axis]} into {self.num} tensors")
        return unstack(input_x, self.axis)


class Split(Primitive):
    def __init__(self, axis: int = 0, output_num: int = 1) -> None:
        self.axis, self.output_num = axis, output_num

    def forward(self, input_x: torch.Tensor) -> Pieces:
        return split_evenly(input_x, self.output_num, self.axis)


class SplitV(Primitive):
    def __init__(self, size_splits: Sequence[int], split_dim: int, num_split: int) -> None:
        if len(size_splits) != num_split:
            raise ValueError(f"size_splits must have num_split={num_split} items, not {len(size_splits)}")
        self.size_splits, self.split_dim, self.num_split = size_splits, split_dim, num_split

    def forward(self, input_x: torch.Tensor) -> Pieces:
        rest = input_x.shape[self.split_dim] - sum(size for size in self.size_splits if size != -1)
        return split(input_x, [rest if size == -1 else size for size in self.size_splits], self.split_dim)


class Meshgrid(Primitive):
    def __init__(self, indexing: str = "xy") -> None:
        self.indexing = indexing

    def forward(self, inputs: Sequence[torch.Tensor]) -> Pieces:
        return meshgrid(*inputs, indexing=self.indexing)


Pack, Unpack = Stack, Unstack

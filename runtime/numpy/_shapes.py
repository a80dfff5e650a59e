"""Rearrange, join, split, repeat and pad tensors."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import torch

from ..ops import _arrays as ops
from ..ops._arrays._arguments import Axes, Sizes, as_ints, positive_axis
from ..ops._arrays._joins import Pieces, Sections, split_evenly
from ..ops._arrays._shapes import reverse_axes
from ._creation import as_operand
from ._dtypes import promoted

__all__ = [
    "append", "array_split", "atleast_1d", "atleast_2d", "atleast_3d", "broadcast_to", "column_stack", "concatenate",
    "dstack", "expand_dims", "flip", "fliplr", "flipud", "hstack", "moveaxis", "ravel", "repeat", "reshape",
    "roll", "rot90", "size", "split", "squeeze", "stack", "swapaxes", "tile", "transpose", "vstack",
]  # fmt: skip


def size(a: torch.Tensor, axis: int | None = None) -> int:
    return a.numel() if axis is None else a.shape[axis]


def reshape(x: torch.Tensor, new_shape: Sizes) -> torch.Tensor:
    return ops.reshape(x, new_shape)


def ravel(x: torch.Tensor) -> torch.Tensor:
    return x.flatten()


def transpose(a: torch.Tensor, axes: Axes | None = None) -> torch.Tensor:
    return reverse_axes(a) if axes is None else ops.permute(a, axes)


def swapaxes(x: torch.Tensor, axis1: int, axis2: int) -> torch.Tensor:
    return x.transpose(axis1, axis2)


def moveaxis(a: torch.Tensor, source: Axes, destination: Axes) -> torch.Tensor:
    return ops.movedim(a, source, destination)


def expand_dims(a: torch.Tensor, axis: Axes) -> torch.Tensor:
    axes = as_ints(axis)
    for position in sorted(positive_axis(each, a.ndim + len(axes)) for each in axes):
        a = a.unsqueeze(position)
    return a


def squeeze(a: torch.Tensor, axis: Axes | None = None) -> torch.Tensor:
    return ops.squeeze(a, axis)


def atleast_1d(*arys: torch.Tensor) -> Any:
    return torch.atleast_1d(*arys)


def atleast_2d(*arys: torch.Tensor) -> Any:
    return torch.atleast_2d(*arys)


def atleast_3d(*arys: torch.Tensor) -> Any:
    return torch.atleast_3d(*arys)


def broadcast_to(array: torch.Tensor, shape: Sizes) -> torch.Tensor:
    return ops.broadcast_to(array, shape)


def concatenate(arrays: Iterable[torch.Tensor], axis: int | None = 0) -> torch.Tensor:
    """As in NumPy, a tensor counts as the sequence of its rows."""
    parts = promoted(*arrays)
    return torch.cat([part.flatten() for part in parts]) if axis is None else torch.cat(parts, axis)


def append(arr: torch.Tensor, values: torch.Tensor, axis: int | None = None) -> torch.Tensor:
    return concatenate((arr, values), axis)


def stack(arrays: Iterable[torch.Tensor], axis: int = 0) -> torch.Tensor:
    return torch.stack(promoted(*arrays), axis)


def hstack(tup: Iterable[torch.Tensor]) -> torch.Tensor:
    return torch.hstack(promoted(*tup))


def vstack(tup: Iterable[torch.Tensor]) -> torch.Tensor:
    return torch.vstack(promoted(*tup))


def dstack(tup: Iterable[torch.Tensor]) -> torch.Tensor:
    return torch.dstack(promoted(*tup))


def column_stack(tup: Iterable[torch.Tensor]) -> torch.Tensor:
    return torch.column_stack(promoted(*tup))


def split(x: torch.Tensor, indices_or_sections: Sections, axis: int = 0) -> Pieces | list[torch.Tensor]:
    if isinstance(indices_or_sections, int):
        return split_evenly(x, indices_or_sections, axis)
    return array_split(x, indices_or_sections, axis)


def array_split(x: torch.Tensor, indices_or_sections: Sections, axis: int = 0) -> Pieces | list[torch.Tensor]:
    pieces = x.tensor_split(indices_or_sections, axis)
    return pieces if isinstance(indices_or_sections, int) else list(pieces)


def tile(a: torch.Tensor, reps: Sizes) -> torch.Tensor:
    return ops.tile(a, reps)


def repeat(a: torch.Tensor, repeats: Sizes, axis: int | None = None) -> torch.Tensor:
    return ops.repeat_interleave(as_operand(a), repeats, axis)


def flip(m: torch.Tensor, axis: Axes | None = None) -> torch.Tensor:
    return ops.flip(m, tuple(range(m.ndim)) if axis is None else axis)


def flipud(m: torch.Tensor) -> torch.Tensor:
    return m.flipud()


def fliplr(m: torch.Tensor) -> torch.Tensor:
    return m.fliplr()


def rot90(a: torch.Tensor, k: int = 1, axes: Axes = (0, 1)) -> torch.Tensor:
    return ops.rot90(a, k, axes)


def roll(a: torch.Tensor, shift: Axes, axis: Axes | None = None) -> torch.Tensor:
    """A single shift or a single axis goes with each of the other's."""
    shifts = as_ints(shift)
    if axis is None:
        return a.roll(sum(shifts))
    axes = as_ints(axis)
    return a.roll(shifts * len(axes) if len(shifts) == 1 else shifts, axes * len(shifts) if len(axes) == 1 else axes)

"""Give the same elements another shape or another order of axes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch

from .._primitive import Primitive, primitive
from ._arguments import Axes, Sizes, as_ints, as_number

__all__ = [
    "BroadcastTo", "DepthToSpace", "ExpandDims", "Flatten", "Reshape", "SpaceToDepth", "Squeeze", "Transpose",
    "atleast_1d", "atleast_2d", "atleast_3d", "broadcast_to", "expand", "expand_dims", "flatten", "moveaxis", "movedim",
    "permute", "ravel", "reshape", "squeeze", "swapaxes", "swapdims", "t", "transpose", "unsqueeze",
]  # fmt: skip


def reshape(input: torch.Tensor, shape: Sizes) -> torch.Tensor:
    return input.reshape(as_ints(shape))


def ravel(input: torch.Tensor) -> torch.Tensor:
    return input.flatten()


def flatten(input: torch.Tensor, order: str = "C", *, start_dim: int = 1, end_dim: int = -1) -> torch.Tensor:
    if order not in ("C", "F"):
        raise ValueError(f"order must be 'C' or 'F', not {order!r}")
    if input.ndim < 2:
        return input.flatten()
    return (reverse_axes(input) if order == "F" else input).flatten(start_dim, end_dim)


def _flatten_rows(input_x: torch.Tensor) -> torch.Tensor:
    return input_x.unsqueeze(-1).flatten(1)


def expand_dims(input_x: torch.Tensor, axis: int) -> torch.Tensor:
    return input_x.unsqueeze(as_number(axis))


def unsqueeze(input: torch.Tensor, dim: int) -> torch.Tensor:
    return input.unsqueeze(dim)


def squeeze(input: torch.Tensor, axis: Axes | None = None) -> torch.Tensor:
    axes = () if axis is None else as_ints(axis)
    return input.squeeze(axes) if axes else input.squeeze()


def atleast_1d(inputs: torch.Tensor | Sequence[torch.Tensor]) -> Any:
    return torch.atleast_1d(inputs)


def atleast_2d(inputs: torch.Tensor | Sequence[torch.Tensor]) -> Any:
    return torch.atleast_2d(inputs)


def atleast_3d(inputs: torch.Tensor | Sequence[torch.Tensor]) -> Any:
    return torch.atleast_3d(inputs)


def transpose(input: torch.Tensor, dims: Sizes | None = None, *, input_perm: Sizes | None = None) -> torch.Tensor:
    """`input_perm` is the older name of `dims`."""
    return input.permute(as_ints(input_perm if dims is None else dims))


def permute(input: torch.Tensor, axis: Axes) -> torch.Tensor:
    return input.permute(as_ints(axis))


def reverse_axes(x: torch.Tensor) -> torch.Tensor:
    return x.permute(tuple(reversed(range(x.ndim))))


def swapaxes(input: torch.Tensor, axis0: int, axis1: int) -> torch.Tensor:
    return input.transpose(axis0, axis1)


def swapdims(input: torch.Tensor, dim0: int, dim1: int) -> torch.Tensor:
    return input.transpose(dim0, dim1)


def movedim(x: torch.Tensor, source: Axes, destination: Axes) -> torch.Tensor:
    return x.movedim(as_ints(source), as_ints(destination))


def t(input: torch.Tensor) -> torch.Tensor:
    return input.t()


def broadcast_to(input: torch.Tensor, shape: Sizes) -> torch.Tensor:
    return input.expand(as_ints(shape))


def expand(input_x: torch.Tensor, size: Sizes) -> torch.Tensor:
    return broadcast_to(input_x, size)


moveaxis = movedim
Reshape = primitive("Reshape", reshape)
Flatten = primitive("Flatten", _flatten_rows)
ExpandDims = primitive("ExpandDims", expand_dims)
Transpose = primitive("Transpose", transpose)


class Squeeze(Primitive):
    def __init__(self, axis: Axes = ()) -> None:
        self.axis = axis

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        return squeeze(input, self.axis)


class BroadcastTo(Primitive):
    def __init__(self, shape: Sizes) -> None:
        self.shape = shape

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        return broadcast_to(input, self.shape)


class DepthToSpace(Primitive):
    """Channels are ordered by position in the block first, where `pixel_shuffle` has that last."""

    def __init__(self, block_size: int) -> None:
        self.block_size = block_size

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        blocks: torch.Tensor = x.unflatten(1, (self.block_size, self.block_size, -1))
        return blocks.permute(0, 3, 4, 1, 5, 2).flatten(4, 5).flatten(2, 3)


class SpaceToDepth(Primitive):
    def __init__(self, block_size: int) -> None:
        self.block_size = block_size

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        blocks: torch.Tensor = x.unflatten(3, (-1, self.block_size)).unflatten(2, (-1, self.block_size))
        return blocks.permute(0, 3, 5, 1, 2, 4).flatten(1, 3)

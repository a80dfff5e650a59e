"""Methods that rearrange, split or repeat a tensor. Many have two overloads, which name their arguments differently."""

from __future__ import annotations

import math
from typing import Any

import torch

from ...ops import _arrays as ops
from ...ops._arrays._arguments import Axes, Sizes, unpack_ints
from ...ops._arrays._joins import Pieces, Sections
from ...ops._arrays._shapes import reverse_axes
from .._dispatch import tensor_method
from ._shared import as_in_torch

__all__ = [
    "broadcast_to", "chunk", "diag", "diagflat", "diagonal", "dsplit", "expand", "expand_as", "expand_dims", "flatten",
    "flip", "fliplr", "flipud", "hsplit", "moveaxis", "movedim", "narrow", "permute", "ravel", "repeat",
    "repeat_interleave", "reshape", "reshape_as", "resize", "reverse", "reverse_sequence", "roll", "rot90", "split",
    "squeeze", "swapaxes", "swapdims", "t", "tensor_split", "tile", "transpose", "tril", "triu", "unbind", "unsqueeze",
    "view", "view_as", "vsplit",
]  # fmt: skip


def _either(first: Any, second: Any) -> Any:
    """The value of an argument that has two names."""
    return first if second is None else second


def _sizes(args: tuple[Any, ...], keyword: Any) -> tuple[int, ...]:
    return unpack_ints(args if keyword is None else (keyword,))


@tensor_method
def reshape(self: torch.Tensor, *sizes: Sizes, shape: Sizes | None = None) -> torch.Tensor:
    return self.reshape(_sizes(sizes, shape))


@tensor_method
def view(self: torch.Tensor, *shape: Any, dtype: torch.dtype | None = None) -> torch.Tensor:
    if len(shape) == 1 and isinstance(shape[0], torch.dtype):
        dtype = shape[0]
    return self.reshape(unpack_ints(shape)) if dtype is None else self.contiguous().view(dtype)


@tensor_method
def view_as(self: torch.Tensor, other: torch.Tensor) -> torch.Tensor:
    return self.reshape_as(other)


@tensor_method
def resize(self: torch.Tensor, *new_shape: Sizes) -> torch.Tensor:
    """A new tensor: the elements are cut off or padded with zeros."""
    if not new_shape:
        return self
    shape = unpack_ints(new_shape)
    return torch.nn.functional.pad(self.flatten(), (0, math.prod(shape) - self.numel())).reshape(shape)


@tensor_method
def flatten(self: torch.Tensor, *args: Any, **kwargs: Any) -> torch.Tensor:
    if "order" in kwargs or (args and isinstance(args[0], str)):
        return ops.flatten(self, *args, **{"start_dim": 0, **kwargs})
    return self.flatten(*args, **kwargs)


@tensor_method
def expand_dims(self: torch.Tensor, axis: int) -> torch.Tensor:
    return self.unsqueeze(axis)


@tensor_method
def transpose(self: torch.Tensor, *axes: Any, **dims: int) -> torch.Tensor:
    """Two axes are swapped, none reverses them all, and anything else is a permutation."""
    if len(axes) == 2 or dims:
        return self.transpose(*axes, **dims)
    return reverse_axes(self) if not axes or axes[0] is None else self.permute(unpack_ints(axes))


@tensor_method
def permute(self: torch.Tensor, *axis: Axes, dims: Axes | None = None) -> torch.Tensor:
    return self.permute(_sizes(axis, dims))


@tensor_method
def broadcast_to(self: torch.Tensor, *sizes: Sizes, shape: Sizes | None = None) -> torch.Tensor:
    return self.expand(_sizes(sizes, shape))


@tensor_method
def expand(self: torch.Tensor, *sizes: Sizes, size: Sizes | None = None) -> torch.Tensor:
    return self.expand(_sizes(sizes, size))


@tensor_method
def expand_as(self: torch.Tensor, other: torch.Tensor | None = None, *, x: torch.Tensor | None = None) -> torch.Tensor:
    return self.expand_as(_either(other, x))


@tensor_method
def split(
    self: torch.Tensor,
    split_size: Sections | None = None,
    dim: int = 0,
    *,
    split_size_or_sections: Sections | None = None,
    axis: int = 0,
) -> Pieces:
    return ops.split(self, _either(split_size, split_size_or_sections), dim or axis)


@tensor_method
def chunk(self: torch.Tensor, chunks: int, dim: int = 0, *, axis: int = 0) -> Pieces:
    return self.chunk(chunks, dim or axis)


@tensor_method
def narrow(
    self: torch.Tensor, dim: int | None = None, start: Any = None, length: Any = None, *, axis: int | None = None
) -> torch.Tensor:
    return self.narrow(_either(dim, axis), start, length)


@tensor_method
def tile(self: torch.Tensor, *counts: Sizes, dims: Sizes | None = None, reps: Sizes | None = None) -> torch.Tensor:
    return self.tile(_sizes(counts, _either(dims, reps)))


@tensor_method
def repeat(self: torch.Tensor, *counts: Sizes, repeats: Sizes | None = None, **older: int | None) -> torch.Tensor:
    """Tiles. Only the older form, which repeats each element, has `axis`."""
    if older:
        return ops.repeat_interleave(self, _sizes(counts, repeats), **older)
    return self.repeat(_sizes(counts, repeats))


@tensor_method
def repeat_interleave(
    self: torch.Tensor, repeats: Sizes, dim: int | None = None, *, output_size: int | None = None
) -> torch.Tensor:
    if isinstance(repeats, torch.Tensor):
        return self.repeat_interleave(repeats, dim, output_size=output_size)
    return ops.repeat_interleave(self, repeats, dim)


@tensor_method
def diag(self: torch.Tensor, diagonal: int | None = None) -> torch.Tensor:
    """Without an argument this is `ops.diag`, and with one it is torch's."""
    return ops.diag(self) if diagonal is None else self.diag(diagonal)


@tensor_method
def diagonal(self: torch.Tensor, offset: int = 0, axis1: int = 0, axis2: int = 1) -> torch.Tensor:
    return self.diagonal(offset, axis1, axis2)


squeeze = tensor_method(ops.squeeze)
movedim = tensor_method(ops.movedim)
moveaxis = tensor_method(ops.movedim, "moveaxis")
tensor_split = tensor_method(ops.tensor_split)
hsplit = tensor_method(ops.hsplit)
vsplit = tensor_method(ops.vsplit)
dsplit = tensor_method(ops.dsplit)
reverse_sequence = tensor_method(ops.reverse_sequence)
flip = tensor_method(ops.flip)
reverse = tensor_method(ops.reverse)
roll = tensor_method(ops.roll)

reshape_as = as_in_torch("reshape_as")
ravel = as_in_torch("ravel")
unsqueeze = as_in_torch("unsqueeze")
swapaxes = as_in_torch("swapaxes")
swapdims = as_in_torch("swapdims")
t = as_in_torch("t")
unbind = as_in_torch("unbind")
fliplr = as_in_torch("fliplr")
flipud = as_in_torch("flipud")
rot90 = as_in_torch("rot90")
tril = as_in_torch("tril")
triu = as_in_torch("triu")
diagflat = as_in_torch("diagflat")

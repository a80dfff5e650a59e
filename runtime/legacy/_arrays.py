"""Array operators and methods as older MindSpore versions define them."""

from __future__ import annotations

import functools
from typing import Any

import torch

from ..methods import _arrays as methods
from ..methods._arrays._casts import element
from ..methods._arrays._selection import starts_with_dim
from ..methods._dispatch import tensor_method
from ..ops import _arrays as ops
from ..ops._arrays._arguments import Axes, Scalar, Sizes, as_ints, as_number, positive_axis
from ..ops._arrays._joins import Pieces, split_evenly

__all__ = ["Gather", "Range", "gather", "gather_slices", "item", "range", "repeat", "split", "squeeze", "transpose"]


@tensor_method
def transpose(self: torch.Tensor, *axes: Any, **dims: int) -> Any:
    """Two axes of a matrix are a permutation too, so `transpose(0, 1)` changes nothing."""
    return self.permute(axes) if len(axes) == self.ndim == 2 else methods.transpose(self, *axes, **dims)


@tensor_method
def repeat(self: torch.Tensor, repeats: Sizes, axis: int | None = None) -> torch.Tensor:
    """Repeats each element, as NumPy does."""
    return ops.repeat_interleave(self, repeats, axis)


@tensor_method
def squeeze(self: torch.Tensor, axis: Axes | None = None) -> torch.Tensor:
    """An empty tuple names no axis."""
    return self.squeeze() if axis is None else self.squeeze(as_ints(axis))


@tensor_method
def item(self: torch.Tensor, index: Any = None) -> torch.Tensor:
    """The element as a tensor."""
    return element(self, index).clone()


def split(input_x: torch.Tensor, axis: int = 0, output_num: int = 1) -> Pieces:
    """`ops.split` of version 1, which counts pieces."""
    return split_evenly(input_x, output_num, axis)


def gather_slices(
    input_params: torch.Tensor, input_indices: torch.Tensor, axis: int, batch_dims: int = 0
) -> torch.Tensor:
    """`ops.gather`, where an index that is out of range gives zeros."""
    axis = positive_axis(as_number(axis), input_params.ndim)
    inside = (input_indices >= -input_params.shape[axis]) & (input_indices < input_params.shape[axis])
    picked = ops.gather(input_params, input_indices * inside, axis, batch_dims)
    batch, own = inside.shape[:batch_dims], inside.shape[batch_dims:]
    inside = inside.reshape((*batch, *[1] * (axis - len(batch)), *own, *[1] * (input_params.ndim - axis - 1)))
    return picked.masked_fill(~inside, 0)


@tensor_method
def gather(self: torch.Tensor, *args: Any, **kwargs: Any) -> torch.Tensor:
    if starts_with_dim(args, kwargs):
        return ops.gather_elements(self, *args, **kwargs)
    return gather_slices(self, *args, **kwargs)


class Gather(ops.Gather):
    def forward(self, input_params: torch.Tensor, input_indices: torch.Tensor, axis: int) -> torch.Tensor:
        return gather_slices(input_params, input_indices, axis, self.batch_dims)


def range(start: Scalar, end: Scalar, step: Scalar, maxlen: int = 1000000) -> torch.Tensor:
    """Keeps the dtype of its bounds."""
    dtypes = [bound.dtype for bound in (start, end, step) if isinstance(bound, torch.Tensor)]
    return ops.arange(start, end, step, dtype=functools.reduce(torch.promote_types, dtypes) if dtypes else None)


class Range(ops.Range):
    def forward(self, start: Scalar, end: Scalar, step: Scalar) -> torch.Tensor:
        return range(start, end, step)

"""Slices that are given as arguments."""

from __future__ import annotations

import builtins
from typing import Any

import torch

from ..._state.indexing import select_at
from .._primitive import Primitive, primitive
from ._arguments import Sizes, as_ints

__all__ = ["Slice", "StridedSlice", "narrow", "slice", "strided_slice"]


def narrow(input: torch.Tensor, axis: int, start: int, length: int) -> torch.Tensor:
    return input.narrow(axis, start, length)


def slice(input_x: torch.Tensor, begin: Sizes, size: Sizes) -> torch.Tensor:
    for axis, (start, length) in enumerate(zip(as_ints(begin), as_ints(size), strict=True)):
        input_x = input_x.narrow(axis, start, input_x.shape[axis] - start if length == -1 else length)
    return input_x


def strided_slice(
    input_x: torch.Tensor,
    begin: Sizes,
    end: Sizes,
    strides: Sizes,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
) -> torch.Tensor:
    key: list[Any] = []
    for position, (start, stop, step) in enumerate(zip(as_ints(begin), as_ints(end), as_ints(strides), strict=True)):
        bit = 1 << position
        if ellipsis_mask & bit:
            key.append(...)
        elif new_axis_mask & bit:
            key.append(None)
        elif shrink_axis_mask & bit:
            key.append(0 if begin_mask & bit else start)
        else:
            key.append(builtins.slice(None if begin_mask & bit else start, None if end_mask & bit else stop, step))
    return select_at(input_x, tuple(key))


Slice = primitive("Slice", slice)


class StridedSlice(Primitive):
    def __init__(
        self,
        begin_mask: int = 0,
        end_mask: int = 0,
        ellipsis_mask: int = 0,
        new_axis_mask: int = 0,
        shrink_axis_mask: int = 0,
    ) -> None:
        self.begin_mask, self.end_mask, self.ellipsis_mask = begin_mask, end_mask, ellipsis_mask
        self.new_axis_mask, self.shrink_axis_mask = new_axis_mask, shrink_axis_mask

    def forward(self, input_x: torch.Tensor, begin: Sizes, end: Sizes, strides: Sizes) -> torch.Tensor:
        masks = self.begin_mask, self.end_mask, self.ellipsis_mask, self.new_axis_mask, self.shrink_axis_mask
        return strided_slice(input_x, begin, end, strides, *masks)

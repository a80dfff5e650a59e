"""Layers that rearrange, resize or encode their input."""

from __future__ import annotations

from collections.abc import Sequence

import torch
import torch.nn.functional as F

from ... import ops
from ..._cell.module import Module, alias
from ...ops._arrays._arguments import as_dtype
from ...ops._neural._resize import resize_linear
from ...ops._neural._windows import checked_pad_mode, pad_last_axes, same_pads, spans

__all__ = [
    "ChannelShuffle", "Flatten", "Identity", "OneHot", "PixelShuffle", "PixelUnshuffle", "ResizeBilinear", "Unflatten",
    "Unfold", "Upsample",
]  # fmt: skip


class Identity(torch.nn.Identity, Module): ...


class Flatten(torch.nn.Flatten, Module): ...


class PixelShuffle(torch.nn.PixelShuffle, Module): ...


class PixelUnshuffle(torch.nn.PixelUnshuffle, Module): ...


class ChannelShuffle(torch.nn.ChannelShuffle, Module): ...


class Unflatten(torch.nn.Unflatten, Module):
    axis = alias("dim")

    def __init__(self, axis: int, unflattened_size: Sequence[int]) -> None:
        super().__init__(axis, tuple(unflattened_size))


class Upsample(torch.nn.Upsample, Module):
    def forward(self, input: torch.Tensor) -> torch.Tensor:
        settings = self.size, self.scale_factor, self.mode, self.align_corners, self.recompute_scale_factor
        return ops.interpolate(input, *settings)


class ResizeBilinear(Module):
    def __init__(self, half_pixel_centers: bool = False) -> None:
        super().__init__()
        self.half_pixel_centers = half_pixel_centers

    def forward(
        self,
        x: torch.Tensor,
        size: Sequence[int] | None = None,
        scale_factor: int | None = None,
        align_corners: bool = False,
    ) -> torch.Tensor:
        if (size is None) == (scale_factor is None):
            raise ValueError("ResizeBilinear needs either `size` or `scale_factor`")
        if size is None:
            size = [length * (scale_factor or 0) for length in x.shape[2:]]
        return resize_linear(x, size, align_corners, self.half_pixel_centers)


class Unfold(Module):
    """Each pixel of the result holds one patch, ordered by row, column and then channel."""

    def __init__(
        self, ksizes: Sequence[int], strides: Sequence[int], rates: Sequence[int], padding: str = "valid"
    ) -> None:
        super().__init__()
        if any(len(each) != 4 or each[0] != 1 or each[3] != 1 for each in (ksizes, strides, rates)):
            raise ValueError("ksizes, strides and rates each have the form [1, rows, columns, 1]")
        self.kernel_size, self.stride, self.dilation = (tuple(each[1:3]) for each in (ksizes, strides, rates))
        self.padding = checked_pad_mode(padding)

    def forward(self, input_x: torch.Tensor) -> torch.Tensor:
        span = spans(self.kernel_size, self.dilation)
        if self.padding == "same":
            input_x = pad_last_axes(input_x, same_pads(input_x.shape[2:], span, self.stride))
        batch, channels, height, _ = input_x.shape
        rows = (height - span[0]) // self.stride[0] + 1
        patches = F.unfold(input_x, self.kernel_size, self.dilation, 0, self.stride)
        return torch.unflatten(patches, 1, (channels, -1)).transpose(1, 2).reshape(batch, patches.shape[1], rows, -1)


class OneHot(Module):
    def __init__(
        self,
        axis: int = -1,
        depth: int = 1,
        on_value: float = 1.0,
        off_value: float = 0.0,
        dtype: torch.dtype = torch.float32,
    ) -> None:
        super().__init__()
        self.onehot, self.depth, self.dtype = ops.OneHot(axis), depth, dtype
        self.on_value, self.off_value = on_value, off_value

    def forward(self, indices: torch.Tensor) -> torch.Tensor:
        on, off = (as_dtype(each, self.dtype, indices.device) for each in (self.on_value, self.off_value))
        encoded: torch.Tensor = self.onehot(indices, self.depth, on, off)
        return encoded

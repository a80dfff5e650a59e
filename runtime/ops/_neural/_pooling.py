"""Maximum and average pooling over windows of a fixed size."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F

from .._primitive import Primitive
from ._windows import (
    Pads,
    Sizes,
    checked_pad_mode,
    pad_last_axes,
    per_axis,
    per_side,
    require_channels_first,
    same_pads,
)

__all__ = [
    "AvgPool", "AvgPool3D", "MaxPool", "MaxPool3D", "MaxPoolWithArgmax", "MaxPoolWithArgmaxV2", "avg_pool1d",
    "avg_pool2d", "avg_pool3d", "max_pool2d", "max_pool3d",
]  # fmt: skip

_MAXIMA: dict[int, Callable[..., Any]] = {1: F.max_pool1d, 2: F.max_pool2d, 3: F.max_pool3d}
_AVERAGES: dict[int, Callable[..., torch.Tensor]] = {1: F.avg_pool1d, 2: F.avg_pool2d, 3: F.avg_pool3d}


class Pooling:
    """How a window moves over `rank` spatial axes."""

    def __init__(
        self, rank: int, kernel: Sizes, stride: Sizes, pad_mode: str, padding: Sizes = 0, ceil_mode: bool = False
    ) -> None:
        self.rank, self.ceil_mode = rank, ceil_mode
        self.kernel, self.stride = per_axis(kernel, rank), per_axis(stride, rank)
        self.pads = per_side(padding, rank)
        self.pad_mode = checked_pad_mode(pad_mode, self.pads)

    def maximum(self, x: torch.Tensor, dilation: Sizes = 1, return_indices: bool = False) -> Any:
        """Indices count within one channel of one sample."""
        pool = _MAXIMA[self.rank]
        if self.pad_mode == "same":
            padding, crop = self._same_as_ceil_mode(x)
            result = pool(x, self.kernel, self.stride, padding, ceil_mode=True, return_indices=return_indices)
            return tuple(part[crop] for part in result) if return_indices else result[crop]
        dilation = per_axis(dilation, self.rank)
        if return_indices or self._torch_can_pad():
            padding = [before for before, _ in self.pads]
            return pool(x, self.kernel, self.stride, padding, dilation, self.ceil_mode, return_indices)
        y = pool(pad_last_axes(x, self.pads, -math.inf), self.kernel, self.stride, 0, dilation, self.ceil_mode)
        return self._without_windows_past(x, y)

    def average(self, x: torch.Tensor, count_include_pad: bool = True, divisor: int | None = None) -> torch.Tensor:
        if self.rank == 3 and x.is_cpu and x.itemsize == 2:  # torch's CPU has no such kernel
            return self.average(x.float(), count_include_pad, divisor).to(x.dtype)
        if self.rank == 3 or divisor:
            return self._padded_average(x, count_include_pad, divisor)
        pool = _AVERAGES[self.rank]
        if self.pad_mode == "same" and not count_include_pad:
            padding, crop = self._same_as_ceil_mode(x)
            return pool(x, self.kernel, self.stride, padding, True, False)[crop]
        if self.pad_mode != "same" and self._torch_can_pad():
            padding = [before for before, _ in self.pads]
            return pool(x, self.kernel, self.stride, padding, self.ceil_mode, count_include_pad)
        return self._padded_average(x, count_include_pad, divisor)

    def _padded_average(self, x: torch.Tensor, count_include_pad: bool, divisor: int | None) -> torch.Tensor:
        pads = self._pads_for(x)

        def pool(values: torch.Tensor, **options: Any) -> torch.Tensor:
            padded = pad_last_axes(values, pads) if any(map(any, pads)) else values
            y = _AVERAGES[self.rank](padded, self.kernel, self.stride, 0, self.ceil_mode, **options)
            return self._without_windows_past(x, y)

        if divisor:
            return pool(x, divisor_override=divisor)
        return pool(x) if count_include_pad else pool(x) / pool(x.new_ones(1, *x.shape[-self.rank :]))

    def _without_windows_past(self, x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
        """`ceil_mode` adds no window that starts after the end of `x`, which torch cannot see in a padded copy."""
        if not self.ceil_mode or self.pad_mode == "same":
            return y
        axes = zip(x.shape[-self.rank :], self.pads, self.stride, strict=True)
        kept: Any = (..., *(slice((size + before - 1) // step + 1) for size, (before, _), step in axes))
        return y[kept]

    def _pads_for(self, x: torch.Tensor) -> Pads:
        return same_pads(x.shape[-self.rank :], self.kernel, self.stride) if self.pad_mode == "same" else self.pads

    def _torch_can_pad(self) -> bool:
        return all(before == after <= size // 2 for (before, after), size in zip(self.pads, self.kernel, strict=True))

    def _same_as_ceil_mode(self, x: torch.Tensor) -> tuple[list[int], tuple[Any, ...]]:
        """Even padding and a crop that give the windows of 'same' without a padded copy of `x`.

        `ceil_mode` supplies the odd pixel, except at stride 1: there both sides get it, and the first window is cut.
        """
        pads = self._pads_for(x)
        cuts = [after - before if step == 1 else 0 for (before, after), step in zip(pads, self.stride, strict=True)]
        padding = [before + cut for (before, _), cut in zip(pads, cuts, strict=True)]
        return padding, (..., *(slice(cut, None) for cut in cuts))

    def __repr__(self) -> str:
        return f"kernel_size={self.kernel}, stride={self.stride}, pad_mode={self.pad_mode!r}, pads={self.pads}"


def avg_pool1d(
    input_x: torch.Tensor,
    kernel_size: Sizes = 1,
    stride: Sizes = 1,
    padding: Sizes = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> torch.Tensor:
    return Pooling(1, kernel_size, stride, "pad", padding, ceil_mode).average(input_x, count_include_pad)


def avg_pool2d(
    input_x: torch.Tensor,
    kernel_size: Sizes = 1,
    stride: Sizes = 1,
    padding: Sizes = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int = 0,
) -> torch.Tensor:
    pooling = Pooling(2, kernel_size, stride, "pad", padding, ceil_mode)
    return pooling.average(input_x, count_include_pad, divisor_override)


def avg_pool3d(
    input_x: torch.Tensor,
    kernel_size: Sizes = 1,
    stride: Sizes = 1,
    padding: Sizes = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int = 0,
) -> torch.Tensor:
    pooling = Pooling(3, kernel_size, stride, "pad", padding, ceil_mode)
    return pooling.average(input_x, count_include_pad, divisor_override)


def max_pool2d(
    x: torch.Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    return_indices: bool = False,
    ceil_mode: bool = False,
) -> Any:
    pooling = Pooling(2, kernel_size, stride or kernel_size, "pad", padding, ceil_mode)
    return pooling.maximum(x, dilation, return_indices)


def max_pool3d(
    x: torch.Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    pooling = Pooling(3, kernel_size, stride or kernel_size, "pad", padding, ceil_mode)
    return pooling.maximum(x, dilation, return_indices)


class _Pool2D(Primitive):
    def __init__(
        self,
        kernel_size: Sizes = 1,
        strides: Sizes = 1,
        pad_mode: str = "valid",
        data_format: str = "NCHW",
        *,
        ksize: Sizes | None = None,
        padding: str | None = None,
    ) -> None:
        """`ksize` and `padding` are the keywords of MindSpore 1.0."""
        self.kernel_size, self.strides, self.pad_mode = ksize or kernel_size, strides, padding or pad_mode
        self.data_format = require_channels_first(self, data_format)
        self._pooling = Pooling(2, self.kernel_size, strides, self.pad_mode)


class MaxPool(_Pool2D):
    def forward(self, x: torch.Tensor) -> Any:
        return self._pooling.maximum(x)


class MaxPoolWithArgmax(_Pool2D):
    def forward(self, x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        values, indices = self._pooling.maximum(x, return_indices=True)
        channel_starts = torch.arange(x.shape[1], device=x.device) * (x.shape[2] * x.shape[3])
        return values, (indices + channel_starts[:, None, None]).int()


class AvgPool(_Pool2D):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self._pooling.average(x, count_include_pad=False)


class MaxPoolWithArgmaxV2(Primitive):
    def __init__(
        self,
        kernel_size: Sizes,
        strides: Sizes | None = None,
        pads: Sizes = 0,
        dilation: Sizes = (1, 1),
        ceil_mode: bool = False,
        argmax_type: torch.dtype = torch.int64,
    ) -> None:
        self.kernel_size, self.strides, self.pads = kernel_size, strides, pads
        self.dilation, self.ceil_mode, self.argmax_type = dilation, ceil_mode, argmax_type

    def forward(self, x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        values, indices = max_pool2d(x, self.kernel_size, self.strides, self.pads, self.dilation, True, self.ceil_mode)
        return values, indices.to(self.argmax_type)


class MaxPool3D(Primitive):
    def __init__(
        self,
        kernel_size: Sizes = 1,
        strides: Sizes = 1,
        pad_mode: str = "VALID",
        pad_list: Sizes = 0,
        ceil_mode: bool | None = None,
        data_format: str = "NCDHW",
    ) -> None:
        self.kernel_size, self.strides, self.pad_mode = kernel_size, strides, pad_mode
        self.pad_list, self.ceil_mode = pad_list, ceil_mode
        self.data_format = require_channels_first(self, data_format)
        self._pooling = Pooling(3, kernel_size, strides, pad_mode, pad_list, bool(ceil_mode))

    def forward(self, x: torch.Tensor) -> Any:
        return self._pooling.maximum(x)


class AvgPool3D(Primitive):
    def __init__(
        self,
        kernel_size: Sizes = 1,
        strides: Sizes = 1,
        pad_mode: str = "valid",
        pad: Sizes = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int = 0,
        data_format: str = "NCDHW",
    ) -> None:
        self.kernel_size, self.strides, self.pad_mode, self.pad = kernel_size, strides, pad_mode, pad
        self.ceil_mode, self.count_include_pad, self.divisor_override = ceil_mode, count_include_pad, divisor_override
        self.data_format = require_channels_first(self, data_format)
        self._pooling = Pooling(3, kernel_size, strides, pad_mode, pad, ceil_mode)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self._pooling.average(x, self.count_include_pad, self.divisor_override)

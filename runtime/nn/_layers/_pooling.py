"""Pooling layers."""

from __future__ import annotations

from typing import Any

import torch

from ... import ops
from ..._cell.module import Module
from ...ops._neural._pooling import Pooling
from ...ops._neural._windows import Sizes, require_channels_first

__all__ = [
    "AdaptiveAvgPool1d", "AdaptiveAvgPool2d", "AdaptiveAvgPool3d", "AdaptiveMaxPool1d", "AdaptiveMaxPool2d",
    "AdaptiveMaxPool3d", "AvgPool1d", "AvgPool2d", "AvgPool3d", "LPPool1d", "LPPool2d", "MaxPool1d", "MaxPool2d",
    "MaxPool3d", "MaxUnpool2d",
]  # fmt: skip


class _Pool(Module):
    _rank: int

    def __init__(
        self, kernel_size: Any, stride: Any, pad_mode: str, padding: Any, ceil_mode: bool, data_format: str
    ) -> None:
        Module.__init__(self)
        self.kernel_size, self.stride, self.padding, self.ceil_mode = kernel_size, stride, padding, ceil_mode
        self.pad_mode, self.format = pad_mode.upper(), require_channels_first(self, data_format)
        self._pooling = Pooling(self._rank, kernel_size, stride, pad_mode, padding, ceil_mode)

    def extra_repr(self) -> str:
        return repr(self._pooling)


class _MaxPool(_Pool, torch.nn.modules.pooling._MaxPoolNd, Module):
    def __init__(
        self,
        kernel_size: Sizes = 1,
        stride: Sizes = 1,
        pad_mode: str = "valid",
        padding: Sizes = 0,
        dilation: Any = 1,
        return_indices: bool = False,
        ceil_mode: bool = False,
        data_format: str = "NCHW",
    ) -> None:
        super().__init__(kernel_size, stride, pad_mode, padding, ceil_mode, data_format)
        if self.pad_mode != "PAD" and (dilation != 1 or return_indices or ceil_mode):
            raise ValueError(f"dilation, return_indices and ceil_mode need pad_mode='pad', not {pad_mode!r}")
        self.dilation, self.return_indices = dilation, return_indices

    def forward(self, x: torch.Tensor) -> Any:
        return self._pooling.maximum(x, self.dilation, self.return_indices)


class _AvgPool(_Pool, torch.nn.modules.pooling._AvgPoolNd, Module):
    def __init__(
        self,
        kernel_size: Sizes = 1,
        stride: Sizes = 1,
        pad_mode: str = "valid",
        padding: Sizes = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
        data_format: str = "NCHW",
    ) -> None:
        super().__init__(kernel_size, stride, pad_mode, padding, ceil_mode, data_format)
        self.count_include_pad, self.divisor_override = count_include_pad, divisor_override

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        # 'same' padding is left out, except where MindSpore runs its 3-D kernel.
        counts_padding = self.pad_mode != "SAME" or self._rank == 3 or self.ceil_mode
        return self._pooling.average(x, self.count_include_pad and counts_padding, self.divisor_override)


class MaxPool1d(_MaxPool, torch.nn.MaxPool1d):
    _rank = 1


class MaxPool2d(_MaxPool, torch.nn.MaxPool2d):
    _rank = 2


class MaxPool3d(_MaxPool, torch.nn.MaxPool3d):
    _rank = 3


class AvgPool1d(_AvgPool, torch.nn.AvgPool1d):
    _rank = 1


class AvgPool2d(_AvgPool, torch.nn.AvgPool2d):
    _rank = 2


class AvgPool3d(_AvgPool, torch.nn.AvgPool3d):
    _rank = 3


class AdaptiveAvgPool1d(torch.nn.AdaptiveAvgPool1d, Module): ...


class AdaptiveAvgPool2d(torch.nn.AdaptiveAvgPool2d, Module): ...


class AdaptiveAvgPool3d(torch.nn.AdaptiveAvgPool3d, Module): ...


class AdaptiveMaxPool1d(torch.nn.AdaptiveMaxPool1d, Module): ...


class AdaptiveMaxPool2d(torch.nn.AdaptiveMaxPool2d, Module): ...


class AdaptiveMaxPool3d(torch.nn.AdaptiveMaxPool3d, Module):
    def forward(self, input: torch.Tensor) -> Any:
        return ops.adaptive_max_pool3d(input, self.output_size, self.return_indices)


class LPPool1d(torch.nn.LPPool1d, Module): ...


class LPPool2d(torch.nn.LPPool2d, Module): ...


class MaxUnpool2d(torch.nn.MaxUnpool2d, Module):
    def forward(self, input: torch.Tensor, indices: torch.Tensor, output_size: Any = None) -> torch.Tensor:
        return ops.max_unpool2d(input, indices, self.kernel_size, self.stride, self.padding, output_size)

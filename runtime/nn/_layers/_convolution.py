"""Convolution layers. Where torch and MindSpore give an attribute different forms, it has MindSpore's."""

from __future__ import annotations

import math
from typing import Any

import torch

from ... import ops
from ..._cell.module import Module, alias
from ...ops._neural._convolution import Convolution
from ...ops._neural._windows import Sizes, checked_pad_mode, pad_last_axes, per_axis, per_side, require_channels_first
from ._weights import Biased, initial, new_weight

__all__ = ["Conv1d", "Conv1dTranspose", "Conv2d", "Conv2dTranspose", "Conv3d", "Conv3dTranspose"]


class _Conv(torch.nn.modules.conv._ConvNd, Biased):
    _rank: int
    group = alias("groups")
    transposed = False
    padding_mode = "zeros"

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        pad_mode: str = "same",
        padding: Any = 0,
        dilation: Sizes = 1,
        group: int = 1,
        has_bias: bool = False,
        weight_init: Any = None,
        bias_init: Any = None,
        data_format: str = "NCHW",
        dtype: torch.dtype = torch.float32,
    ) -> None:
        Module.__init__(self)
        if in_channels % group or out_channels % group:
            raise ValueError(f"{group} groups do not divide {in_channels} input and {out_channels} output channels")
        self._convolution = Convolution(self._rank, stride, pad_mode, padding, dilation, group)
        self.in_channels, self.out_channels, self.groups = in_channels, out_channels, group
        height = (1,) * (self._rank == 1)  # MindSpore runs the 1-D layers as 2-D ones
        self.kernel_size = height + per_axis(kernel_size, self._rank)
        self.stride, self.dilation = height + self._convolution.stride, height + self._convolution.dilation
        self.pad_mode, self.has_bias = pad_mode, has_bias
        self.padding = (0, 0, *self._convolution.pads[0]) if height else padding
        self.output_padding = (0,) * self._rank
        self.data_format = self.format = require_channels_first(self, data_format)
        self._make_parameters(weight_init, bias_init, dtype)
        self._make_primitives()

    def _make_parameters(self, weight_init: Any, bias_init: Any, dtype: torch.dtype) -> None:
        first, second = (self.in_channels, self.out_channels)[:: 1 if self.transposed else -1]
        shape = (first, second // self.groups, *self.kernel_size)
        fan_in = math.prod(shape[1:])
        # Not through `setattr`, which would register a tensor as part of the layer.
        self.__dict__.update(weight_init=weight_init, bias_init=bias_init)
        if self._rank == 1 and isinstance(weight_init, torch.Tensor) and weight_init.ndim == 3:
            weight_init = weight_init.unsqueeze(2)
        kernel = initial(weight_init, shape, dtype, fan_in)
        self.weight = torch.nn.Parameter(kernel.squeeze(2) if self._rank == 1 else kernel)
        self.register_parameter("bias", None)
        if self.has_bias:
            self.bias = new_weight(bias_init, (self.out_channels,), dtype, fan_in)

    def _make_primitives(self) -> None:
        """Subclasses call these in a `forward` of their own, and parallel programs shard them."""
        self.bias_add, self.shape = ops.BiasAdd(), ops.Shape()
        if self._rank == 1:
            self.expand_dims, self.squeeze = ops.ExpandDims(), ops.Squeeze(2)
        if self.transposed and self._rank < 3:
            self.conv2d_transpose = ops.Conv2DTranspose(self.in_channels, **self._settings())
        elif self._rank < 3:
            self.conv2d = ops.Conv2D(self.out_channels, **self._settings())
        elif not self.transposed:
            self.conv3d = ops.Conv3D(self.out_channels, **self._settings())

    def _settings(self) -> dict[str, Any]:
        names = ("kernel_size", "pad_mode", "stride", "dilation", "group")
        return {"pad": self.padding, **{name: getattr(self, name) for name in names}}

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        bias = self.bias if self.has_bias else None
        if not self.transposed:
            return self._convolution.apply(x, self.weight, bias)
        return self._convolution.transpose(x, self.weight, bias, self._convolution.transposed_sizes(x, self.weight))

    def extra_repr(self) -> str:
        shape = f"{self.in_channels}, {self.out_channels}, kernel_size={self.kernel_size[-self._rank :]}"
        return f"{shape}, {self._convolution}, groups={self.groups}, bias={self.has_bias}"


class _Conv1d(_Conv):
    _rank = 1

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: int,
        stride: int = 1,
        pad_mode: str = "same",
        padding: int = 0,
        dilation: int = 1,
        group: int = 1,
        has_bias: bool = False,
        weight_init: Any = None,
        bias_init: Any = None,
        dtype: torch.dtype = torch.float32,
    ) -> None:
        window = kernel_size, stride, pad_mode, padding, dilation
        super().__init__(in_channels, out_channels, *window, group, has_bias, weight_init, bias_init, dtype=dtype)


class Conv1d(_Conv1d, torch.nn.Conv1d): ...


class Conv2d(_Conv, torch.nn.Conv2d):
    _rank = 2


class Conv3d(_Conv, torch.nn.Conv3d):
    _rank = 3


class Conv1dTranspose(_Conv1d, torch.nn.ConvTranspose1d):  # type: ignore[misc]
    transposed = True


class Conv2dTranspose(_Conv, torch.nn.ConvTranspose2d):
    _rank = 2
    transposed = True

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        pad_mode: str = "same",
        padding: Sizes = 0,
        output_padding: Sizes = 0,
        dilation: Sizes = 1,
        group: int = 1,
        has_bias: bool = False,
        weight_init: Any = None,
        bias_init: Any = None,
        dtype: torch.dtype = torch.float32,
    ) -> None:
        window = kernel_size, stride, pad_mode, padding, dilation
        super().__init__(in_channels, out_channels, *window, group, has_bias, weight_init, bias_init, dtype=dtype)
        self.output_padding = per_axis(output_padding, 2)
        checked_pad_mode(pad_mode, per_side(self.output_padding, 2))

    def forward(self, x: torch.Tensor) -> torch.Tensor:  # type: ignore[override]
        y = super().forward(x)
        # MindSpore appends zeros after the bias, where torch computes more pixels.
        return pad_last_axes(y, [(0, extra) for extra in self.output_padding]) if any(self.output_padding) else y


class Conv3dTranspose(_Conv, torch.nn.ConvTranspose3d):
    _rank = 3
    transposed = True

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        pad_mode: str = "same",
        padding: Sizes = 0,
        dilation: Sizes = 1,
        group: int = 1,
        output_padding: Sizes = 0,
        has_bias: bool = False,
        weight_init: Any = None,
        bias_init: Any = None,
        data_format: str = "NCDHW",
        dtype: torch.dtype = torch.float32,
    ) -> None:
        window = kernel_size, stride, pad_mode, padding, dilation
        super().__init__(
            in_channels, out_channels, *window, group, has_bias, weight_init, bias_init, data_format, dtype
        )
        self.output_padding = per_axis(output_padding, 3)
        self.conv3d_transpose = ops.Conv3DTranspose(
            in_channels, out_channels, output_padding=output_padding, **self._settings()
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:  # type: ignore[override]
        y: torch.Tensor = self.conv3d_transpose(x, self.weight)
        return ops.bias_add(y, self.bias) if self.has_bias and self.bias is not None else y

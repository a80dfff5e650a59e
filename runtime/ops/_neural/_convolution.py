"""Convolutions and transposed convolutions."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import torch
import torch.nn.functional as F

from ..._base.unsupported import reject
from .._primitive import Primitive
from ._linear import bias_add
from ._windows import (
    Pads,
    Sizes,
    checked_pad_mode,
    is_symmetric,
    pad_last_axes,
    per_axis,
    per_side,
    require_channels_first,
    same_pads,
    spans,
)

__all__ = [
    "Conv2D", "Conv2DBackpropInput", "Conv2DTranspose", "Conv3D", "Conv3DTranspose", "conv1d", "conv2d", "conv3d",
]  # fmt: skip

_ByRank = dict[int, Callable[..., torch.Tensor]]
_CONVOLUTIONS: _ByRank = {1: F.conv1d, 2: F.conv2d, 3: F.conv3d}
_TRANSPOSED: _ByRank = {1: F.conv_transpose1d, 2: F.conv_transpose2d, 3: F.conv_transpose3d}


class Convolution:
    """How a kernel moves over `rank` spatial axes. The kernel's size comes from the weight."""

    def __init__(self, rank: int, stride: Sizes, pad_mode: str, padding: Sizes, dilation: Sizes, groups: int) -> None:
        self.rank, self.groups = rank, groups
        self.stride, self.dilation = per_axis(stride, rank), per_axis(dilation, rank)
        self.pads = per_side(padding, rank)
        self.pad_mode = checked_pad_mode(pad_mode, self.pads)

    def apply(self, x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None = None) -> torch.Tensor:
        pads = self._pads_for(x.shape[-self.rank :], weight)
        if is_symmetric(pads):
            padding = [before for before, _ in pads]
        else:
            x, padding = pad_last_axes(x, pads), [0] * self.rank
        return _CONVOLUTIONS[self.rank](x, weight, bias, self.stride, padding, self.dilation, self.groups)

    def transpose(
        self, x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None, sizes: Sequence[int]
    ) -> torch.Tensor:
        """The gradient of `apply` for an input whose spatial axes have these sizes."""
        starts = [before for before, _ in self._pads_for(sizes, weight)]
        ends = [full - start - size for full, start, size in zip(self._full(x, weight), starts, sizes, strict=True)]
        extra = [start - end for start, end in zip(starts, ends, strict=True)]
        run = _TRANSPOSED[self.rank]
        if all(0 <= amount < step for amount, step in zip(extra, self.stride, strict=True)):
            return run(x, weight, bias, self.stride, starts, extra, self.groups, self.dilation)
        y = run(x, weight, None, self.stride, 0, 0, self.groups, self.dilation)
        y = pad_last_axes(y, [(-start, -end) for start, end in zip(starts, ends, strict=True)])
        return y if bias is None else bias_add(y, bias)

    def transposed_sizes(self, x: torch.Tensor, weight: torch.Tensor) -> list[int]:
        """The output sizes that the transposed layers choose."""
        scaled = [size * step for size, step in zip(x.shape[2:], self.stride, strict=True)]
        if self.pad_mode == "same":
            return scaled
        if self.pad_mode == "valid":
            return [max(pair) for pair in zip(self._full(x, weight), scaled, strict=True)]
        return [full - sum(pair) for full, pair in zip(self._full(x, weight), self.pads, strict=True)]

    def _pads_for(self, sizes: Sequence[int], weight: torch.Tensor) -> Pads:
        if self.pad_mode != "same":
            return self.pads
        return same_pads(sizes, spans(weight.shape[2:], self.dilation), self.stride)

    def _full(self, x: torch.Tensor, weight: torch.Tensor) -> list[int]:
        axes = zip(x.shape[2:], self.stride, spans(weight.shape[2:], self.dilation), strict=True)
        return [(size - 1) * step + reach for size, step, reach in axes]

    def __repr__(self) -> str:
        return f"stride={self.stride}, pad_mode={self.pad_mode!r}, pads={self.pads}, dilation={self.dilation}"


def _function(rank: int) -> Callable[..., torch.Tensor]:
    def convolve(
        input: torch.Tensor,
        weight: torch.Tensor,
        bias: torch.Tensor | None = None,
        stride: Sizes = 1,
        pad_mode: str = "valid",
        padding: Sizes = 0,
        dilation: Sizes = 1,
        groups: int = 1,
    ) -> torch.Tensor:
        return Convolution(rank, stride, pad_mode, padding, dilation, groups).apply(input, weight, bias)

    convolve.__name__ = convolve.__qualname__ = f"conv{rank}d"
    return convolve


conv1d, conv2d, conv3d = _function(1), _function(2), _function(3)


def _with_height(weight: torch.Tensor) -> torch.Tensor:
    """Subclasses of the 1-D layers pass their kernel to a 2-D primitive. Here it lacks MindSpore's unit height."""
    return weight.unsqueeze(2) if weight.ndim == 3 else weight


class _ConvPrimitive(Primitive):
    _rank = 2

    def __init__(
        self,
        out_channel: int,
        kernel_size: Sizes,
        mode: int = 1,
        pad_mode: str = "valid",
        pad: Sizes = 0,
        stride: Sizes = 1,
        dilation: Sizes = 1,
        group: int = 1,
        data_format: str = "NCHW",
    ) -> None:
        if mode != 1:
            raise ValueError(f"mode must be 1, not {mode}")
        self.out_channel, self.kernel_size, self.mode = out_channel, per_axis(kernel_size, self._rank), mode
        self.pad_mode, self.pad, self.stride, self.dilation, self.group = pad_mode, pad, stride, dilation, group
        self.data_format = require_channels_first(self, data_format)
        self._convolution = Convolution(self._rank, stride, pad_mode, pad, dilation, group)


class Conv2D(_ConvPrimitive):
    def forward(self, x: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
        return self._convolution.apply(x, _with_height(weight))


class Conv3D(_ConvPrimitive):
    _rank = 3

    def forward(self, x: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
        return self._convolution.apply(x, weight)


class Conv2DTranspose(_ConvPrimitive):
    def __init__(
        self,
        out_channel: int,
        kernel_size: Sizes,
        pad_mode: str = "valid",
        pad: Sizes = 0,
        pad_list: Sequence[int] | None = None,
        mode: int = 1,
        stride: Sizes = 1,
        dilation: Sizes = 1,
        group: int = 1,
        data_format: str = "NCHW",
    ) -> None:
        if pad_list:
            reject("ops.Conv2DTranspose(pad_list=...)")
        super().__init__(out_channel, kernel_size, mode, pad_mode, pad, stride, dilation, group, data_format)

    def forward(self, dout: torch.Tensor, weight: torch.Tensor, input_size: Sequence[int]) -> torch.Tensor:
        return self._convolution.transpose(dout, _with_height(weight), None, input_size[2:])


Conv2DBackpropInput = Conv2DTranspose


class Conv3DTranspose(_ConvPrimitive):
    _rank = 3

    def __init__(
        self,
        in_channel: int,
        out_channel: int,
        kernel_size: Sizes,
        mode: int = 1,
        pad_mode: str = "valid",
        pad: Sizes = 0,
        stride: Sizes = 1,
        dilation: Sizes = 1,
        group: int = 1,
        output_padding: Sizes = 0,
        data_format: str = "NCDHW",
    ) -> None:
        super().__init__(out_channel, kernel_size, mode, pad_mode, pad, stride, dilation, group, data_format)
        self.in_channel, self.output_padding = in_channel, per_axis(output_padding, 3)
        checked_pad_mode(pad_mode, per_side(self.output_padding, 3))

    def forward(self, dout: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
        sizes = zip(self._convolution.transposed_sizes(dout, weight), self.output_padding, strict=True)
        return self._convolution.transpose(dout, weight, None, [size + extra for size, extra in sizes])

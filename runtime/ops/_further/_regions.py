"""Operators that look at an image through windows: fixed, given or drawn at random."""

from __future__ import annotations

import abc
import itertools
import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._arrays._arguments import as_ints
from .._arrays._random import _Seeded
from .._arrays._streams import Stream
from .._neural._convolution import Convolution
from .._neural._windows import checked_pad_mode, pad_last_axes, per_axis, same_pads, spans
from ._configured import configured

__all__ = [
    "DepthwiseConv2dNative", "Dilation2D", "ExtractGlimpse", "ExtractImagePatches", "FractionalAvgPool",
    "FractionalMaxPool",
]  # fmt: skip


def _patches(x: Tensor, kernel: Any, stride: Any, dilation: Any, pad_mode: str, filler: float) -> Tensor:
    """The last two axes of `x` become four: the rows and columns of the windows, then those within one."""
    stride, dilation = per_axis(stride, 2), per_axis(dilation, 2)
    span = spans(per_axis(kernel, 2), dilation)
    if checked_pad_mode(pad_mode) == "same":
        x = pad_last_axes(x, same_pads(x.shape[2:], span, stride), filler)
    return x.unfold(2, span[0], stride[0]).unfold(3, span[1], stride[1])[..., :: dilation[0], :: dilation[1]]


@configured
def ExtractImagePatches(input_x: Tensor, *, ksizes: Any, strides: Any, rates: Any, padding: str = "VALID") -> Tensor:
    return _patches(input_x, ksizes, strides, rates, padding, 0).permute(0, 4, 5, 1, 2, 3).flatten(1, 3)


@configured
def Dilation2D(
    x: Tensor, filter: Tensor, *, stride: Any, dilation: Any, pad_mode: str = "SAME", data_format: str = "NCHW"
) -> Tensor:
    if data_format != "NCHW":
        raise ValueError("Dilation2D takes only data_format='NCHW'")
    lowest = -math.inf if x.is_floating_point() else -(2.0**62)
    windows = _patches(x if x.is_floating_point() else x.long(), filter.shape[1:], stride, dilation, pad_mode, lowest)
    return (windows + filter[:, None, None]).flatten(-2).max(-1).values.to(x.dtype)


@configured
def DepthwiseConv2dNative(
    x: Tensor, weight: Tensor, *, channel_multiplier: int, kernel_size: Any, mode: int = 3, pad_mode: str = "valid",
    pad: Any = 0, stride: Any = 1, dilation: Any = 1, group: int = 1,
) -> Tensor:  # fmt: skip
    """The weight has the multiplier first, and the channels second."""
    kernels = weight.transpose(0, 1).flatten(0, 1).unsqueeze(1)
    return Convolution(2, stride, pad_mode, pad, dilation, x.shape[1]).apply(x, kernels)


@configured
def ExtractGlimpse(
    x: Tensor, size: Tensor, offsets: Tensor, *,
    centered: bool = True, normalized: bool = True, uniform_noise: bool = True, noise: str = "uniform",
) -> Tensor:  # fmt: skip
    """What lies outside an image is noise like its values."""
    images, lines, fits = x.detach(), [], []
    for centre, length, count in zip(offsets.unbind(1), x.shape[1:3], as_ints(size), strict=True):
        centre = centre * length if normalized else centre
        start = ((centre + length) / 2 if centered else centre) - count / 2
        line = start.long()[:, None] + torch.arange(count, device=x.device)
        lines.append(line.clamp(0, length - 1))
        fits.append(line == lines[-1])
    seen = images[torch.arange(len(x), device=x.device)[:, None, None], lines[0][:, :, None], lines[1][:, None]]
    low, high = images.amin((1, 2), keepdim=True), images.amax((1, 2), keepdim=True)
    if uniform_noise or noise == "uniform":
        filler = torch.lerp(low, high, torch.rand_like(seen))
    elif noise == "gaussian":
        spread, mean = torch.std_mean(images, (1, 2), correction=0, keepdim=True)
        filler = (mean + spread * torch.randn_like(seen)).clamp(low, high)
    else:
        filler = torch.zeros_like(seen)
    return torch.where((fits[0][:, :, None] & fits[1][:, None])[..., None], seen, filler)


class _FractionalPool(_Seeded):
    """Channels come last. Gives the borders of the regions too."""

    @abc.abstractmethod
    def _reduce(self, region: Tensor) -> Tensor: ...

    def __init__(
        self, pooling_ratio: Sequence[float], pseudo_random: bool = False, overlapping: bool = False,
        deterministic: bool = False, seed: int = 0, seed2: int = 0,
    ) -> None:  # fmt: skip
        if len(pooling_ratio) != 4 or pooling_ratio[0] != 1 or pooling_ratio[3] != 1 or min(pooling_ratio) < 1:
            raise ValueError(f"pooling_ratio has the form [1.0, rows, columns, 1.0], not {pooling_ratio}")
        super().__init__(seed, seed2)
        self.pooling_ratio, self.pseudo_random = pooling_ratio, pseudo_random
        self.overlapping, self.deterministic = overlapping, deterministic

    def _borders(self, stream: Stream, length: int, ratio: float) -> list[int]:
        count = math.floor(length / ratio)
        width, mean = length // count, length / count
        if not self.pseudo_random:
            is_wider = stream.permutation(count, "cpu") < length % count
            return [0, *(is_wider + width).cumsum(0).tolist()]
        shift = float(stream.uniform((), "cpu")) * min((width + 2) / mean - 1, (length + 1 - width) / mean - count + 1)
        return [0, *(math.ceil(mean * (step + shift)) - 1 for step in range(1, count)), length]

    def forward(self, x: Tensor) -> tuple[Tensor, ...]:
        stream = Stream(self.seed, self.seed2) if self.deterministic else self._stream
        borders = [self._borders(stream, x.shape[axis], self.pooling_ratio[axis]) for axis in (1, 2)]
        pooled = x if x.is_floating_point() else x.double()
        for ends in borders:
            regions = (pooled[:, start : end + self.overlapping] for start, end in itertools.pairwise(ends))
            pooled = torch.stack(list(map(self._reduce, regions)), 2)  # the other axis now comes first
        return pooled.to(x.dtype), *(torch.tensor(ends, device=x.device) for ends in borders)


class FractionalAvgPool(_FractionalPool):
    def _reduce(self, region: Tensor) -> Tensor:
        return region.mean(1)


class FractionalMaxPool(_FractionalPool):
    def _reduce(self, region: Tensor) -> Tensor:
        return region.max(1).values

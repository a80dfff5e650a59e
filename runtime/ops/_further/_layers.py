"""Pooling, patches, resizing and losses."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ..._base.unsupported import reject
from .. import _control, _neural
from .._neural._padding import as_list
from .._neural._resize import _interpolate_before_2
from .._neural._windows import per_axis
from .._primitive import primitive
from ._configured import configured

__all__ = [
    "GLU", "AdaptiveMaxPool3D", "AffineGrid", "ChannelShuffle", "Col2Im", "FractionalMaxPool3DWithFixedKsize",
    "FractionalMaxPoolWithFixedKsize", "GridSampler3D", "Im2Col", "MaxPool3DWithArgmax", "MaxUnpool2D", "MaxUnpool3D",
    "MultiMarginLoss", "ResizeLinear1D", "TripletMarginLoss", "UpsampleNearest2D", "UpsampleNearest3D",
    "UpsampleTrilinear3D", "col2im", "conv3d_transpose", "fractional_max_pool2d", "fractional_max_pool3d",
"max_unpool1d", "max_unpool3d", "mirror_pad",
]  # fmt: skip

Pair = tuple[Tensor, Tensor]


def _require_format(data_format: str) -> None:
    if not data_format.startswith("NC"):
        reject(f"data_format={data_format!r}")


def max_unpool1d(
    x: Tensor, indices: Tensor, kernel_size: Any, stride: Any = None, padding: Any = 0, output_size: Any = None
) -> Tensor:
    return F.max_unpool1d(
        x, indices.long(), kernel_size, stride or None, padding, output_size[-1:] if output_size else None
    )


def max_unpool3d(
    x: Tensor, indices: Tensor, kernel_size: Any, stride: Any = None, padding: Any = 0, output_size: Any = None
) -> Tensor:
    return F.max_unpool3d(
        x, indices.long(), kernel_size, stride or None, padding, output_size[-3:] if output_size else None
    )


@configured
def MaxUnpool2D(
    x: Tensor, argmax: Tensor, *,
    ksize: Any, strides: Any = 0, pads: Any = 0, output_shape: Any = (), data_format: str = "NCHW",
) -> Tensor:  # fmt: skip
    _require_format(data_format)
    return _neural.max_unpool2d(x, argmax, ksize, strides if any(per_axis(strides, 2)) else None, pads, output_shape)


@configured
def MaxUnpool3D(
    x: Tensor, argmax: Tensor, *,
    ksize: Any, strides: Any = 0, pads: Any = 0, output_shape: Any = (), data_format: str = "NCDHW",
) -> Tensor:  # fmt: skip
    _require_format(data_format)
    return max_unpool3d(x, argmax, ksize, strides if any(per_axis(strides, 3)) else None, pads, output_shape)


@configured
def MaxPool3DWithArgmax(
    x: Tensor, *, ksize: Any, strides: Any, pads: Any, dilation: Any = (1, 1, 1), ceil_mode: bool = False,
    data_format: str = "NCDHW", argmax_type: torch.dtype = torch.int64,
) -> Pair:  # fmt: skip
    _require_format(data_format)
    values, indices = _neural.max_pool3d(x, ksize, strides, pads, dilation, ceil_mode, True)
    return values, indices.to(argmax_type)


@configured
def AdaptiveMaxPool3D(x: Tensor, output_size: Any) -> Pair:
    values, indices = F.adaptive_max_pool3d(x, as_list(output_size), return_indices=True)
    return values, indices.int()


def _fractional(rank: int, x: Tensor, sizes: tuple[Any, ...], return_indices: bool, samples: Tensor | None) -> Any:
    pool: Any = F.fractional_max_pool2d if rank == 2 else F.fractional_max_pool3d
    real = x if x.is_floating_point() else x.double()
    kernel, size, ratio = (each and per_axis(each, rank) for each in sizes)
    values, indices = pool(
        real, kernel, size, ratio, True, None if samples is None else samples.detach().to(real.dtype)
    )
    return (values.to(x.dtype), indices) if return_indices else values.to(x.dtype)


def fractional_max_pool2d(
    input: Tensor, kernel_size: Any, output_size: Any = None, output_ratio: Any = None, return_indices: bool = False,
    _random_samples: Tensor | None = None,
) -> Any:  # fmt: skip
    return _fractional(2, input, (kernel_size, output_size, output_ratio), return_indices, _random_samples)


def fractional_max_pool3d(
    input: Tensor, kernel_size: Any, output_size: Any = None, output_ratio: Any = None, return_indices: bool = False,
    _random_samples: Tensor | None = None,
) -> Any:  # fmt: skip
    return _fractional(3, input, (kernel_size, output_size, output_ratio), return_indices, _random_samples)


@configured
def FractionalMaxPoolWithFixedKsize(
    input_x: Tensor, random_samples: Tensor, *, ksize: Any, output_shape: Any, data_format: str = "NCHW"
) -> Any:
    _require_format(data_format)
    return fractional_max_pool2d(input_x, ksize, output_shape, None, True, random_samples)


@configured
def FractionalMaxPool3DWithFixedKsize(
    x: Tensor, random_samples: Tensor, *, ksize: Any, output_shape: Any, data_format: str = "NCDHW"
) -> Any:
    _require_format(data_format)
    return fractional_max_pool3d(x, tuple(map(int, per_axis(ksize, 3))), output_shape, None, True, random_samples)


def col2im(
    input_x: Tensor, output_size: Any, kernel_size: Any, dilation: Any, padding_value: Any, stride: Any
) -> Tensor:
    return _neural.fold(input_x.flatten(1, 2), output_size, kernel_size, dilation, padding_value, stride)


@configured
def Col2Im(
    x: Tensor, output_size: Any, *, kernel_size: Any, dilation: Any = 1, padding: Any = 0, stride: Any = 1
) -> Tensor:
    return col2im(x, output_size, kernel_size, dilation, padding, stride)


@configured
def Im2Col(x: Tensor, *, ksizes: Any, strides: Any = 1, dilations: Any = 1, pads: Any = 0) -> Tensor:
    columns = _neural.unfold(x if x.is_floating_point() else x.double(), ksizes, dilations, pads, strides)
    return torch.unflatten(columns, 1, (x.shape[1], -1)).to(x.dtype)


def conv3d_transpose(
    inputs: Tensor, weight: Tensor, pad_mode: str = "valid", padding: Any = 0, stride: Any = 1, dilation: Any = 1,
    group: int = 1, output_padding: Any = 0,
) -> Any:  # fmt: skip
    sizes = inputs.shape[1], weight.shape[1], tuple(weight.shape[2:])
    return _neural.Conv3DTranspose(*sizes, 1, pad_mode, padding, stride, dilation, group, output_padding)(
        inputs, weight
    )


def mirror_pad(input_x: Tensor, paddings: Any, mode: str) -> Any:
    return _neural.MirrorPad(mode)(input_x, paddings)


@configured
def AffineGrid(theta: Tensor, output_size: Sequence[int], *, align_corners: bool = False) -> Tensor:
    return _neural.affine_grid(theta, output_size, align_corners)


@configured
def GridSampler3D(
    input_x: Tensor, grid: Tensor, *,
    interpolation_mode: str = "bilinear", padding_mode: str = "zeros", align_corners: bool = False,
) -> Tensor:  # fmt: skip
    return _neural.grid_sample(input_x, grid, interpolation_mode, padding_mode, align_corners)


@configured
def ResizeLinear1D(x: Tensor, size: Any, *, coordinate_transformation_mode: str = "align_corners") -> Tensor:
    return _interpolate_before_2(x, "linear", None, None, size, coordinate_transformation_mode)


def _nearest(x: Tensor, output_size: Any = None, scales: Any = None) -> Tensor:
    return _neural.interpolate(x, output_size, scales)


UpsampleNearest2D, UpsampleNearest3D = (
    primitive("UpsampleNearest2D", _nearest),
    primitive("UpsampleNearest3D", _nearest),
)


@configured
def UpsampleTrilinear3D(
    x: Tensor, output_size: Any = None, scales: Any = None, *, align_corners: bool = False
) -> Tensor:
    return _neural.interpolate(x, output_size, scales, "trilinear", align_corners)


@configured
def ChannelShuffle(x: Tensor, *, group: int) -> Tensor:
    return _neural.channel_shuffle(x, group)


@configured
def GLU(x: Tensor, *, axis: int = -1) -> Tensor:
    return F.glu(x, axis)


@configured
def MultiMarginLoss(
    x: Tensor, target: Tensor, weight: Tensor | None = None, *, p: int = 1, margin: float = 1.0, reduction: str = "mean"
) -> Tensor:
    return _control.multi_margin_loss(x, target, p, margin, weight, reduction)


@configured
def TripletMarginLoss(
    x: Tensor, positive: Tensor, negative: Tensor, margin: Tensor, *,
    p: int = 2, swap: bool = False, eps: float = 1e-6, reduction: str = "mean",
) -> Tensor:  # fmt: skip
    return _control.triplet_margin_loss(x, positive, negative, margin, p, eps, swap, reduction)

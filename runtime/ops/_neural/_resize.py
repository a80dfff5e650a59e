"""Resizing of images, signals and volumes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F

from ..._base.unsupported import reject
from .._primitive import Primitive
from ._padding import as_list
from ._windows import per_axis

__all__ = [
    "ResizeBicubic", "ResizeBilinear", "ResizeBilinearV2", "ResizeNearestNeighbor", "ResizeNearestNeighborV2",
    "interpolate", "upsample",
]  # fmt: skip

Size = Sequence[int] | torch.Tensor
_LINEAR_MODES = {1: "linear", 2: "bilinear", 3: "trilinear"}


def _scaled_positions(x: torch.Tensor, axis: int, count: int, align_corners: bool) -> torch.Tensor:
    """Where each output pixel lies in the input, with pixel 0 on pixel 0."""
    size = x.shape[axis]
    scale = (size - 1) / (count - 1) if align_corners and count > 1 else size / count
    return torch.arange(count, dtype=torch.float32, device=x.device) * scale


def _take(x: torch.Tensor, axis: int, positions: torch.Tensor) -> torch.Tensor:
    return x.index_select(axis, positions.long().clamp(0, x.shape[axis] - 1))


def _along(values: torch.Tensor, x: torch.Tensor, axis: int) -> torch.Tensor:
    return values.to(x.dtype).reshape(-1, *[1] * (x.ndim - axis - 1))


def _check_alignment(align_corners: bool, half_pixel_centers: bool) -> None:
    if align_corners and half_pixel_centers:
        raise ValueError("align_corners and half_pixel_centers cannot both be True")


def resize_linear(x: torch.Tensor, size: Size, align_corners: bool, half_pixel_centers: bool) -> torch.Tensor:
    _check_alignment(align_corners, half_pixel_centers)
    sizes = as_list(size)
    if align_corners or half_pixel_centers:
        result: torch.Tensor = F.interpolate(x, sizes, mode=_LINEAR_MODES[len(sizes)], align_corners=align_corners)
        return result
    for axis, count in enumerate(sizes, 2):
        positions = _scaled_positions(x, axis, count, align_corners=False)
        x = torch.lerp(_take(x, axis, positions), _take(x, axis, positions + 1), _along(positions.frac(), x, axis))
    return x


def resize_nearest(x: torch.Tensor, size: Size, align_corners: bool, half_pixel_centers: bool) -> torch.Tensor:
    _check_alignment(align_corners, half_pixel_centers)
    sizes = as_list(size)
    if x.is_floating_point() and not align_corners:
        result: torch.Tensor = F.interpolate(x, sizes, mode="nearest-exact" if half_pixel_centers else "nearest")
        return result
    for axis, count in enumerate(sizes, 2):
        shift = 0.5 if align_corners else 0.5 * half_pixel_centers * x.shape[axis] / count
        x = _take(x, axis, _scaled_positions(x, axis, count, align_corners) + shift)
    return x


def _cubic_weight(distance: torch.Tensor, a: float) -> torch.Tensor:
    near = ((a + 2) * distance - (a + 3)) * distance.square() + 1
    return torch.where(distance <= 1, near, a * (((distance - 5) * distance + 8) * distance - 4))


def resize_cubic(x: torch.Tensor, size: Size, align_corners: bool, half_pixel_centers: bool) -> torch.Tensor:
    """Positions are rounded to 1/1024 pixel. Half-pixel centres also soften the kernel and drop taps outside `x`."""
    _check_alignment(align_corners, half_pixel_centers)
    for axis, count in enumerate(as_list(size), 2):
        positions = _scaled_positions(x, axis, count, align_corners)
        if half_pixel_centers:
            positions = positions + (x.shape[axis] / count - 1) / 2
        offsets = torch.arange(-1, 3, device=x.device)[:, None]
        taps, fraction = positions.floor() + offsets, ((positions - positions.floor()) * 1024).round() / 1024
        weights = _cubic_weight((offsets - fraction).abs(), -0.5 if half_pixel_centers else -0.75)
        if half_pixel_centers:
            weights = weights * ((taps >= 0) & (taps < x.shape[axis]))
            weights = weights / weights.sum(0)
        parts = [_take(x, axis, tap) * _along(weight, x, axis) for tap, weight in zip(taps, weights, strict=True)]
        x = sum(parts[1:], parts[0])
    return x


def _interpolate_before_2(
    x: torch.Tensor,
    mode: str,
    roi: None = None,
    scales: Sequence[float] | None = None,
    sizes: Size | None = None,
    coordinate_transformation_mode: str = "align_corners",
) -> torch.Tensor:
    placement = coordinate_transformation_mode
    if roi is not None or mode not in ("linear", "bilinear"):
        reject(f"ops.interpolate(mode={mode!r}) with the keywords of MindSpore 1.x")
    if placement not in ("align_corners", "half_pixel", "asymmetric") or (scales is None) == (sizes is None):
        raise ValueError("interpolate needs either `scales` or `sizes`, and a known coordinate_transformation_mode")
    if sizes is None:
        sizes = [math.floor(size * scale) for size, scale in zip(x.shape, scales or (), strict=True)][2:]
    return resize_linear(x, sizes, placement == "align_corners", placement == "half_pixel")


def _output_sizes(x: torch.Tensor, size: Any, scale_factor: Any) -> list[int]:
    if (size is None) == (scale_factor is None):
        raise ValueError("interpolate needs either `size` or `scale_factor`")
    if size is not None:
        return list(per_axis(size, x.ndim - 2))
    scales = zip(x.shape[2:], per_axis(scale_factor, x.ndim - 2), strict=True)
    return [math.floor(length * scale) for length, scale in scales]


def interpolate(
    input: torch.Tensor,
    size: int | Sequence[int] | None = None,
    scale_factor: float | Sequence[float] | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    **old_keywords: Any,
) -> torch.Tensor:
    """The keywords of MindSpore 1.x stay out of the signature, which programs inspect to tell the two forms apart."""
    if old_keywords:
        if size is not None or scale_factor is not None:
            raise TypeError(f"interpolate cannot take {sorted(old_keywords)} beside `size` or `scale_factor`")
        return _interpolate_before_2(input, mode, **old_keywords)
    if mode == "bicubic":
        return resize_cubic(input, _output_sizes(input, size, scale_factor), bool(align_corners), not align_corners)
    result: torch.Tensor = F.interpolate(input, size, scale_factor, mode, align_corners, recompute_scale_factor)
    return result


upsample = interpolate


class _Resize(Primitive):
    def __init__(self, align_corners: bool = False, half_pixel_centers: bool = False) -> None:
        self.align_corners, self.half_pixel_centers = align_corners, half_pixel_centers


class _ResizeTo(_Resize):
    def __init__(self, size: Size, align_corners: bool = False, half_pixel_centers: bool = False) -> None:
        super().__init__(align_corners, half_pixel_centers)
        self.size = size


class ResizeBilinear(_ResizeTo):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return resize_linear(x, self.size, self.align_corners, self.half_pixel_centers)


class ResizeBilinearV2(_Resize):
    def forward(self, image: torch.Tensor, size: Size) -> torch.Tensor:
        return resize_linear(image, size, self.align_corners, self.half_pixel_centers)


class ResizeNearestNeighbor(_ResizeTo):
    def forward(self, input_x: torch.Tensor) -> torch.Tensor:
        return resize_nearest(input_x, self.size, self.align_corners, self.half_pixel_centers)


class ResizeNearestNeighborV2(_Resize):
    def forward(self, image: torch.Tensor, size: Size) -> torch.Tensor:
        return resize_nearest(image, size, self.align_corners, self.half_pixel_centers)


class ResizeBicubic(_Resize):
    def forward(self, image: torch.Tensor, size: Size) -> torch.Tensor:
        return resize_cubic(image, size, self.align_corners, self.half_pixel_centers)

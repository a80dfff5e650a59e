"""Cut regions out of images, and resample them to one size."""

from __future__ import annotations

from collections.abc import Sequence

import torch

from ..._base.unsupported import reject
from .._primitive import Primitive

__all__ = ["CropAndResize", "ROIAlign", "crop_and_resize"]


def _neighbours(points: torch.Tensor, length: int) -> list[tuple[torch.Tensor, torch.Tensor]]:
    """The pixel before and the pixel after each point along one axis, with their weights."""
    inside = points.where((points >= 0) & (points <= length - 1), points.detach().nan_to_num().clamp(0, length - 1))
    before = inside.detach().long()
    fraction = inside - before
    return [(before, 1 - fraction), ((before + 1).clamp(max=length - 1), fraction)]


def _sample(images: torch.Tensor, batch: torch.Tensor, ys: torch.Tensor, xs: torch.Tensor) -> torch.Tensor:
    """Interpolate NHWC images bilinearly on one grid `ys[i]` by `xs[i]` for each region i."""
    batch = batch.long()[:, None, None]
    total = images.new_zeros(())
    for rows, row_weights in _neighbours(ys[:, :, None], images.shape[1]):
        for columns, column_weights in _neighbours(xs[:, None, :], images.shape[2]):
            total = total + images[batch, rows, columns] * (row_weights * column_weights)[..., None]
    return total


def _outside(ys: torch.Tensor, xs: torch.Tensor, images: torch.Tensor, margin: int) -> torch.Tensor:
    """Which grid points lie more than `margin` pixels beyond the centres of the outermost pixels."""
    rows = (ys < -margin) | (ys > images.shape[1] - 1 + margin)
    columns = (xs < -margin) | (xs > images.shape[2] - 1 + margin)
    return (rows[:, :, None] | columns[:, None, :])[..., None]


def _spread(first: torch.Tensor, last: torch.Tensor, count: int, length: int) -> torch.Tensor:
    """`count` points from one relative coordinate to the other, in pixels."""
    if count == 1:
        return (0.5 * (first + last) * (length - 1))[:, None]
    step = (last - first) * (length - 1) / (count - 1)
    return (first * (length - 1))[:, None] + torch.arange(count, device=first.device) * step[:, None]


def _spread_over_pixels(first: torch.Tensor, last: torch.Tensor, count: int, length: int) -> torch.Tensor:
    """As `_spread`, but whole pixels are cut out first, and then resized with half-pixel centres."""
    start = (first * length).trunc()[:, None]
    extent = ((last * length).trunc()[:, None] - start + 1).clamp(min=1)
    centres = (torch.arange(count, device=first.device) + 0.5) * extent / count - 0.5
    return (start + centres.clamp(min=0).minimum(extent - 1)).clamp(0, length - 1)


def crop_and_resize(
    image: torch.Tensor,
    boxes: torch.Tensor,
    box_indices: torch.Tensor,
    crop_size: Sequence[int],
    method: str = "bilinear",
    extrapolation_value: float = 0.0,
) -> torch.Tensor:
    """`image` is NHWC, and a box is (y1, x1, y2, x2) as fractions of its size."""
    if method not in ("bilinear", "bilinear_v2", "nearest"):
        raise ValueError(f"method must be 'bilinear', 'bilinear_v2' or 'nearest', not {method!r}")
    spread = _spread_over_pixels if method == "bilinear_v2" else _spread
    top, left, bottom, right = boxes.float().unbind(-1)
    ys = spread(top, bottom, crop_size[0], image.shape[1])
    xs = spread(left, right, crop_size[1], image.shape[2])
    outside = _outside(ys, xs, image, 0)
    if method == "nearest":
        ys, xs = (ys + 0.5).floor(), (xs + 0.5).floor()
    return _sample(image.float(), box_indices, ys, xs).masked_fill(outside, extrapolation_value)


class CropAndResize(Primitive):
    def __init__(self, method: str = "bilinear", extrapolation_value: float = 0.0) -> None:
        self.method, self.extrapolation_value = method, extrapolation_value

    def forward(
        self, x: torch.Tensor, boxes: torch.Tensor, box_index: torch.Tensor, crop_size: Sequence[int]
    ) -> torch.Tensor:
        return crop_and_resize(x, boxes, box_index, crop_size, self.method, self.extrapolation_value)


class ROIAlign(Primitive):
    """`features` is NCHW, and a region is (image, x1, y1, x2, y2)."""

    def __init__(
        self, pooled_height: int, pooled_width: int, spatial_scale: float, sample_num: int = 2, roi_end_mode: int = 1
    ) -> None:
        if sample_num <= 0:
            reject(f"ops.ROIAlign(sample_num={sample_num})")
        if roi_end_mode not in (0, 1):
            raise ValueError(f"roi_end_mode must be 0 or 1, not {roi_end_mode}")
        self.pooled_height, self.pooled_width, self.spatial_scale = pooled_height, pooled_width, spatial_scale
        self.sample_num, self.roi_end_mode = sample_num, roi_end_mode

    def forward(self, features: torch.Tensor, rois: torch.Tensor) -> torch.Tensor:
        batch, left, top, right, bottom = rois.detach().float().unbind(-1)
        ys, xs = self._points(top, bottom, self.pooled_height), self._points(left, right, self.pooled_width)
        images = features.permute(0, 2, 3, 1)
        samples = _sample(images, batch.round(), ys, xs).masked_fill(_outside(ys, xs, images, 1), 0)
        return torch.nn.functional.avg_pool2d(samples.permute(0, 3, 1, 2), self.sample_num).to(features.dtype)

    def _points(self, first: torch.Tensor, last: torch.Tensor, bins: int) -> torch.Tensor:
        """The centres of `sample_num` equal parts of each bin, along one axis."""
        start = first * self.spatial_scale
        extent = (last + self.roi_end_mode) * self.spatial_scale - start
        if self.roi_end_mode == 0:
            extent = extent.clamp(min=1)
        count = bins * self.sample_num
        return start[:, None] + (torch.arange(count, device=first.device) + 0.5) * (extent / count)[:, None]

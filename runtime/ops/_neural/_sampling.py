"""Reading an image at computed positions: grids, crops and regions of interest."""

from __future__ import annotations

from collections.abc import Sequence

import torch
import torch.nn.functional as F

from ..._unsupported import reject
from .._primitive import Primitive
from ._padding import as_list

__all__ = ["CropAndResize", "GridSampler2D", "ROIAlign", "affine_grid", "crop_and_resize", "grid_sample"]


def grid_sample(
    input: torch.Tensor,
    grid: torch.Tensor,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool | None = None,
) -> torch.Tensor:
    return F.grid_sample(input, grid, mode, padding_mode, bool(align_corners))


def affine_grid(theta: torch.Tensor, size: Sequence[int], align_corners: bool = False) -> torch.Tensor:
    return F.affine_grid(theta, as_list(size), align_corners)


def _sample(images: torch.Tensor, owners: torch.Tensor, rows: torch.Tensor, columns: torch.Tensor) -> torch.Tensor:
    """Interpolate channels-last images on one grid for each box. Positions outside move to the edge."""

    def neighbours(positions: torch.Tensor, size: int) -> list[tuple[torch.Tensor, torch.Tensor]]:
        positions = positions.clamp(0, size - 1)
        low = positions.long()
        return [(low, 1 - positions + low), ((low + 1).clamp(max=size - 1), positions - low)]

    parts = [
        images[owners.long()[:, None, None], row[:, :, None], column[:, None, :]]
        * (row_share[:, :, None] * column_share[:, None, :]).unsqueeze(-1)
        for row, row_share in neighbours(rows, images.shape[1])
        for column, column_share in neighbours(columns, images.shape[2])
    ]
    return sum(parts[1:], parts[0])


def _on_grid(rows: torch.Tensor, columns: torch.Tensor) -> torch.Tensor:
    return (rows[:, :, None] & columns[:, None, :]).unsqueeze(-1)


def _crop_positions(
    start: torch.Tensor, end: torch.Tensor, size: int, count: int, method: str
) -> tuple[torch.Tensor, torch.Tensor]:
    """The positions along one axis, and which of them lie inside the image."""
    steps = torch.arange(count, device=start.device)
    if method == "bilinear_v2":  # whole pixels are cropped first, then resized with half-pixel centres
        first = (start * size).trunc()
        length = ((end * size).trunc() - first + 1).clamp(min=1)
        positions = first + torch.minimum(((steps + 0.5) * length / count - 0.5).clamp(min=0), length - 1)
        return positions, torch.ones_like(positions, dtype=torch.bool)
    if count > 1:
        positions = start * (size - 1) + steps * ((end - start) * (size - 1) / (count - 1))
    else:
        positions = 0.5 * (start + end) * (size - 1)
    inside = (positions >= 0) & (positions <= size - 1)
    return (positions + 0.5).floor() if method == "nearest" else positions, inside


def crop_and_resize(
    image: torch.Tensor,
    boxes: torch.Tensor,
    box_indices: torch.Tensor,
    crop_size: Sequence[int],
    method: str = "bilinear",
    extrapolation_value: float = 0.0,
) -> torch.Tensor:
    if method not in ("bilinear", "nearest", "bilinear_v2"):
        raise ValueError(f"method is 'bilinear', 'nearest' or 'bilinear_v2', not {method!r}")
    top, left, bottom, right = boxes.float().split(1, dim=1)
    rows, rows_inside = _crop_positions(top, bottom, image.shape[1], crop_size[0], method)
    columns, columns_inside = _crop_positions(left, right, image.shape[2], crop_size[1], method)
    crops = _sample(image.float(), box_indices, rows, columns)
    return torch.where(_on_grid(rows_inside, columns_inside), crops, extrapolation_value)


class GridSampler2D(Primitive):
    def __init__(
        self, interpolation_mode: str = "bilinear", padding_mode: str = "zeros", align_corners: bool = False
    ) -> None:
        self.interpolation_mode, self.padding_mode, self.align_corners = interpolation_mode, padding_mode, align_corners

    def forward(self, input_x: torch.Tensor, grid: torch.Tensor) -> torch.Tensor:
        return grid_sample(input_x, grid, self.interpolation_mode, self.padding_mode, self.align_corners)


class CropAndResize(Primitive):
    def __init__(self, method: str = "bilinear", extrapolation_value: float = 0.0) -> None:
        self.method, self.extrapolation_value = method, extrapolation_value

    def forward(
        self, x: torch.Tensor, boxes: torch.Tensor, box_index: torch.Tensor, crop_size: Sequence[int]
    ) -> torch.Tensor:
        return crop_and_resize(x, boxes, box_index, crop_size, self.method, self.extrapolation_value)


class ROIAlign(Primitive):
    def __init__(
        self, pooled_height: int, pooled_width: int, spatial_scale: float, sample_num: int = 2, roi_end_mode: int = 1
    ) -> None:
        if sample_num < 1:
            reject(f"ops.ROIAlign(sample_num={sample_num})")
        if roi_end_mode not in (0, 1):
            raise ValueError(f"roi_end_mode is 0 or 1, not {roi_end_mode}")
        self.pooled_height, self.pooled_width, self.spatial_scale = pooled_height, pooled_width, spatial_scale
        self.sample_num, self.roi_end_mode = sample_num, roi_end_mode

    def forward(self, features: torch.Tensor, rois: torch.Tensor) -> torch.Tensor:
        owners, left, top, right, bottom = rois.detach().float().unbind(1)
        rows, row_shares = self._positions(top, bottom, features.shape[2], self.pooled_height)
        columns, column_shares = self._positions(left, right, features.shape[3], self.pooled_width)
        samples = _sample(features.permute(0, 2, 3, 1), owners, rows.flatten(1), columns.flatten(1))
        samples = samples.reshape(*rows.shape, *columns.shape[1:], features.shape[1])
        return torch.einsum("nhiwjc,nhi,nwj->nchw", samples, row_shares, column_shares).to(features.dtype).contiguous()

    def _positions(
        self, start: torch.Tensor, end: torch.Tensor, size: int, bins: int
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """The sample positions of each region and bin along one axis, and each sample's share of the average."""
        start = start[:, None, None] * self.spatial_scale
        length = (end[:, None, None] + self.roi_end_mode) * self.spatial_scale - start
        step = (length if self.roi_end_mode else length.clamp(min=1)) / bins
        within_bin = (torch.arange(self.sample_num, device=start.device) + 0.5) / self.sample_num
        positions = start + step * (torch.arange(bins, device=start.device)[:, None] + within_bin)
        return positions, ((positions >= -1) & (positions <= size)) / self.sample_num

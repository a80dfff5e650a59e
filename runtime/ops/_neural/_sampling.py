"""Reading an image on a grid of positions."""

from __future__ import annotations

from collections.abc import Sequence

import torch
import torch.nn.functional as F

from .._primitive import Primitive
from ._padding import as_list

__all__ = ["GridSampler2D", "affine_grid", "grid_sample"]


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


class GridSampler2D(Primitive):
    def __init__(
        self, interpolation_mode: str = "bilinear", padding_mode: str = "zeros", align_corners: bool = False
    ) -> None:
        self.interpolation_mode, self.padding_mode, self.align_corners = interpolation_mode, padding_mode, align_corners

    def forward(self, input_x: torch.Tensor, grid: torch.Tensor) -> torch.Tensor:
        return grid_sample(input_x, grid, self.interpolation_mode, self.padding_mode, self.align_corners)

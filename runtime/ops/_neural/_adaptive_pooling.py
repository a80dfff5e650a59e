"""Pooling to a given output size, power pooling and unpooling."""

from __future__ import annotations

from typing import Any

import torch
import torch.nn.functional as F

from .._primitive import Primitive

__all__ = [
    "AdaptiveAvgPool2D", "AdaptiveAvgPool3D", "AdaptiveMaxPool2D", "adaptive_avg_pool1d", "adaptive_avg_pool2d",
    "adaptive_avg_pool3d", "adaptive_max_pool1d", "adaptive_max_pool2d", "adaptive_max_pool3d", "lp_pool1d",
    "lp_pool2d", "max_unpool2d",
]  # fmt: skip


def adaptive_avg_pool1d(input: torch.Tensor, output_size: int) -> torch.Tensor:
    return F.adaptive_avg_pool1d(input, output_size)


def adaptive_max_pool1d(input: torch.Tensor, output_size: int) -> torch.Tensor:
    return F.adaptive_max_pool1d_with_indices(input, [output_size])[0]


def adaptive_avg_pool2d(input: torch.Tensor, output_size: Any) -> torch.Tensor:
    return F.adaptive_avg_pool2d(input, output_size)


def adaptive_avg_pool3d(input: torch.Tensor, output_size: Any) -> torch.Tensor:
    return F.adaptive_avg_pool3d(input, output_size)


def adaptive_max_pool2d(input: torch.Tensor, output_size: Any, return_indices: bool = False) -> Any:
    values, indices = F.adaptive_max_pool2d_with_indices(input, output_size)
    return (values, indices) if return_indices else values


def adaptive_max_pool3d(input: torch.Tensor, output_size: Any, return_indices: bool = False) -> Any:
    values, indices = F.adaptive_max_pool3d_with_indices(input, output_size)
    return (values, indices.int()) if return_indices else values


def lp_pool1d(
    x: torch.Tensor, norm_type: float, kernel_size: int, stride: int | None = None, ceil_mode: bool = False
) -> torch.Tensor:
    return F.lp_pool1d(x, norm_type, kernel_size, stride, ceil_mode)


def lp_pool2d(
    x: torch.Tensor, norm_type: float, kernel_size: Any, stride: Any = None, ceil_mode: bool = False
) -> torch.Tensor:
    return F.lp_pool2d(x, norm_type, kernel_size, stride, ceil_mode)


def max_unpool2d(
    x: torch.Tensor,
    indices: torch.Tensor,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    output_size: Any = None,
) -> torch.Tensor:
    return F.max_unpool2d(x, indices.long(), kernel_size, stride or None, padding, output_size or None)


class _Adaptive(Primitive):
    def __init__(self, output_size: Any) -> None:
        self.output_size = output_size


class AdaptiveAvgPool2D(_Adaptive):
    def forward(self, input_x: torch.Tensor) -> torch.Tensor:
        return adaptive_avg_pool2d(input_x, self.output_size)


class AdaptiveAvgPool3D(_Adaptive):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return adaptive_avg_pool3d(x, self.output_size)


class AdaptiveMaxPool2D(_Adaptive):
    def forward(self, input: torch.Tensor) -> Any:
        return adaptive_max_pool2d(input, self.output_size, return_indices=True)

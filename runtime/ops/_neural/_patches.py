"""Moving pixels between the spatial and the channel axes."""

from __future__ import annotations

from typing import Any

import torch
import torch.nn.functional as F

from ._padding import as_list

__all__ = ["channel_shuffle", "fold", "pixel_shuffle", "pixel_unshuffle", "unfold"]


def pixel_shuffle(input: torch.Tensor, upscale_factor: int) -> torch.Tensor:
    return F.pixel_shuffle(input, upscale_factor)


def pixel_unshuffle(input: torch.Tensor, downscale_factor: int) -> torch.Tensor:
    return F.pixel_unshuffle(input, downscale_factor)


def channel_shuffle(x: torch.Tensor, groups: int) -> torch.Tensor:
    return torch.unflatten(x, 1, (groups, -1)).transpose(1, 2).flatten(1, 2)


def unfold(input: torch.Tensor, kernel_size: Any, dilation: Any = 1, padding: Any = 0, stride: Any = 1) -> torch.Tensor:
    return F.unfold(input, kernel_size, dilation, padding, stride)


def fold(
    input: torch.Tensor, output_size: Any, kernel_size: Any, dilation: Any = 1, padding: Any = 0, stride: Any = 1
) -> torch.Tensor:
    return F.fold(input, tuple(as_list(output_size)), kernel_size, dilation, padding, stride)

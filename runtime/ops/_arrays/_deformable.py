"""Convolution over learned sampling positions."""

from __future__ import annotations

from collections.abc import Sequence

import torch
import torch.nn.functional as F

__all__ = ["deformable_conv2d"]


def _taps(outputs: int, kernel: int, stride: int, dilation: int, padding: int, like: torch.Tensor) -> torch.Tensor:
    """Along one axis, the pixel that each kernel element reads for each output, before any offset."""
    starts = torch.arange(outputs, device=like.device) * stride - padding
    return starts + torch.arange(kernel, device=like.device)[:, None] * dilation


def deformable_conv2d(
    x: torch.Tensor,
    weight: torch.Tensor,
    offsets: torch.Tensor,
    kernel_size: Sequence[int],
    strides: Sequence[int],
    padding: Sequence[int],
    bias: torch.Tensor | None = None,
    dilations: Sequence[int] = (1, 1, 1, 1),
    groups: int = 1,
    deformable_groups: int = 1,
    modulated: bool = True,
) -> torch.Tensor:
    """The channels of `offsets` hold all the x offsets, then all the y offsets, then the masks."""
    if not modulated:
        raise ValueError("modulated must be True")
    batch, _, height, width = x.shape
    rows, columns = offsets.shape[2:]
    dx, dy, mask = (part.reshape(-1, *kernel_size, rows, columns) for part in offsets.float().chunk(3, 1))
    ys = dy + _taps(rows, kernel_size[0], strides[2], dilations[2], padding[0], x)[:, None, :, None]
    xs = dx + _taps(columns, kernel_size[1], strides[3], dilations[3], padding[2], x)[None, :, None, :]
    grid = torch.stack(((2 * xs + 1) / width - 1, (2 * ys + 1) / height - 1), -1).flatten(1, 3)
    planes = x.float().reshape(batch * deformable_groups, -1, height, width)
    samples = F.grid_sample(planes, grid, align_corners=False) * mask.flatten(1, 3)[:, None]
    patches = samples.to(x.dtype).reshape(batch, -1, rows, columns)
    return F.conv2d(patches, weight.flatten(1)[..., None, None], bias, groups=groups)

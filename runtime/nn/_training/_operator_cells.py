"""Cells without weights that wrap a little arithmetic, mostly for losses."""

from __future__ import annotations

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ..._base.steps import step_device
from ..._cell.module import Module
from ...ops._math._operands import Axis, dims

__all__ = [
    "CentralCrop", "ImageGradients", "L1Regularizer", "Moments", "Norm", "Range", "ReduceLogSumExp", "Roll", "Tril",
    "Triu",
]  # fmt: skip


class CentralCrop(Module):
    def __init__(self, central_fraction: float) -> None:
        super().__init__()
        if not 0 < central_fraction <= 1:
            raise ValueError(f"central_fraction must be in (0, 1], not {central_fraction}")
        self.central_fraction = central_fraction

    def forward(self, image: Tensor) -> Tensor:
        height, width = image.shape[-2:]
        top, left = (int((size - size * self.central_fraction) / 2) for size in (height, width))
        return image[..., top : height - top, left : width - left]


class ImageGradients(Module):
    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        return F.pad(images.diff(dim=2), (0, 0, 0, 1)), F.pad(images.diff(dim=3), (0, 1))


class L1Regularizer(Module):
    def __init__(self, scale: float) -> None:
        super().__init__()
        self.scale = torch.tensor(scale, dtype=torch.float32, device=step_device())

    def forward(self, weights: Tensor) -> Tensor:
        return self.scale * weights.abs().sum()


class _Reduction(Module):
    def __init__(self, axis: Axis = (), keep_dims: bool = False) -> None:
        super().__init__()
        self.axis, self.keep_dims = axis, keep_dims


class Norm(_Reduction):
    def forward(self, x: Tensor) -> Tensor:
        return x.square().sum(dims(x, self.axis), self.keep_dims).sqrt()


class ReduceLogSumExp(_Reduction):
    def forward(self, x: Tensor) -> Tensor:
        return x.logsumexp(dims(x, self.axis), self.keep_dims)


class Moments(_Reduction):
    def __init__(self, axis: Axis = None, keep_dims: bool | None = None) -> None:
        super().__init__(axis, bool(keep_dims))

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        variance, mean = torch.var_mean(x, dims(x, self.axis), correction=0, keepdim=self.keep_dims)
        return mean, variance


class Range(Module):
    def __init__(self, start: float, limit: float | None = None, delta: float = 1) -> None:
        super().__init__()
        steps = np.arange(start, limit, delta)
        self.result_tensor = torch.tensor(
            steps, dtype=torch.float32 if steps.dtype.kind == "f" else torch.int32, device=step_device()
        )

    def forward(self) -> Tensor:
        return self.result_tensor


class Roll(Module):
    def __init__(self, shift: int | list[int] | tuple[int, ...], axis: int | list[int] | tuple[int, ...]) -> None:
        super().__init__()
        self.shift, self.axis = shift, axis

    def forward(self, input_x: Tensor) -> Tensor:
        return input_x.roll(self.shift, self.axis)


class Tril(Module):
    def forward(self, x: Tensor, k: int = 0) -> Tensor:
        return x.tril(k)


class Triu(Module):
    def forward(self, x: Tensor, k: int = 0) -> Tensor:
        return x.triu(k)

"""Measures of how close two batches of images are."""

from __future__ import annotations

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from ..._base.steps import step_device
from ..._cell.module import Module
from .._containers import CellList

__all__ = ["MSSSIM", "PSNR", "SSIM"]


def _in_float(img1: Tensor, img2: Tensor) -> tuple[Tensor, Tensor]:
    if img1.ndim != 4 or img1.shape != img2.shape:
        raise ValueError(f"Images need one 4-D shape, not {tuple(img1.shape)} and {tuple(img2.shape)}")
    return img1.float(), img2.float()


class _GaussianWindow(Module):
    """Blurs each channel alone. MindSpore holds the window as a frozen convolution weight."""

    def __init__(self, size: int, sigma: float) -> None:
        super().__init__()
        offsets = torch.arange(size, dtype=torch.float32, device=step_device()) - (size - 1) // 2
        profile = torch.softmax(-offsets.square() / (2 * sigma**2), 0)
        self.weight = torch.nn.Parameter(torch.outer(profile, profile)[None, None], requires_grad=False)

    def forward(self, x: Tensor) -> Tensor:
        return F.conv2d(x, self.weight.expand(x.shape[1], -1, -1, -1), groups=x.shape[1])


class _Similarity(Module):
    def __init__(self, max_val: float, k1: float, k2: float) -> None:
        super().__init__()
        self.max_val, self.k1, self.k2 = max_val, k1, k2

    def _compare(self, blur: torch.nn.Module, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        """For each channel, the similarity and the part of it that leaves out luminance."""
        c1, c2 = (self.k1 * self.max_val) ** 2, (self.k2 * self.max_val) ** 2
        mean_x, mean_y = blur(x), blur(y)
        product, squares = mean_x * mean_y, mean_x.square() + mean_y.square()
        luminance = (2 * product + c1) / (squares + c1)
        structure = (2 * (blur(x * y) - product) + c2) / (blur(x * x + y * y) - squares + c2)
        return (luminance * structure).mean((2, 3)), structure.mean((2, 3))


class SSIM(_Similarity):
    def __init__(
        self, max_val: float = 1.0, filter_size: int = 11, filter_sigma: float = 1.5, k1: float = 0.01, k2: float = 0.03
    ) -> None:
        super().__init__(max_val, k1, k2)
        self.filter_size, self.filter_sigma = filter_size, filter_sigma
        self.conv = _GaussianWindow(filter_size, filter_sigma)

    def forward(self, img1: Tensor, img2: Tensor) -> Tensor:
        return self._compare(self.conv, *_in_float(img1, img2))[0].mean(-1)


class MSSSIM(_Similarity):
    def __init__(
        self,
        max_val: float = 1.0,
        power_factors: Sequence[float] = (0.0448, 0.2856, 0.3001, 0.2363, 0.1333),
        filter_size: int = 11,
        filter_sigma: float = 1.5,
        k1: float = 0.01,
        k2: float = 0.03,
    ) -> None:
        super().__init__(max_val, k1, k2)
        self.filter_size, self.filter_sigma = filter_size, filter_sigma
        self.multi_convs_list = CellList([_GaussianWindow(filter_size, filter_sigma) for _ in power_factors])
        self.weight_tensor = torch.tensor(power_factors, dtype=torch.float32, device=step_device())

    def forward(self, img1: Tensor, img2: Tensor) -> Tensor:
        x, y = _in_float(img1, img2)
        *fine, coarsest = self.multi_convs_list
        levels = []
        for blur in fine:
            levels.append(self._compare(blur, x, y)[1])
            x, y = F.avg_pool2d(x, 2), F.avg_pool2d(y, 2)
        levels.append(self._compare(coarsest, x, y)[0])
        return torch.stack(levels, -1).relu().pow(self.weight_tensor).prod(-1).mean(-1)


class PSNR(Module):
    def __init__(self, max_val: float = 1.0) -> None:
        super().__init__()
        self.max_val = max_val

    def forward(self, img1: Tensor, img2: Tensor) -> Tensor:
        x, y = _in_float(img1, img2)
        return -10 * torch.log10((x - y).square().mean((1, 2, 3)) / self.max_val**2)

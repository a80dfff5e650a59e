"""The `mint` losses whose arguments have other places than in torch."""

from __future__ import annotations

import torch

from ..._cell.module import Module
from . import functional

__all__ = ["BCELoss", "CosineEmbeddingLoss", "KLDivLoss", "NLLLoss", "SmoothL1Loss", "SoftMarginLoss"]


class BCELoss(Module):
    def __init__(self, weight: torch.Tensor | None = None, reduction: str = "mean") -> None:
        super().__init__()
        self.weight, self.reduction = weight, reduction

    def forward(self, input: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
        return functional.binary_cross_entropy(input, target, self.weight, self.reduction)


class NLLLoss(Module):
    def __init__(self, weight: torch.Tensor | None = None, ignore_index: int = -100, reduction: str = "mean") -> None:
        super().__init__()
        self.weight, self.ignore_index, self.reduction = weight, ignore_index, reduction

    def forward(self, input: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
        return functional.nll_loss(input, target, self.weight, self.ignore_index, self.reduction)


class CosineEmbeddingLoss(torch.nn.CosineEmbeddingLoss, Module):
    def __init__(self, margin: float = 0.0, reduction: str = "mean") -> None:
        super().__init__(margin, reduction=reduction)


class KLDivLoss(torch.nn.KLDivLoss, Module):
    def __init__(self, reduction: str = "mean", log_target: bool = False) -> None:
        super().__init__(reduction=reduction, log_target=log_target)

    def forward(self, input: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
        return functional.kl_div(input, target, self.reduction, self.log_target)


class SmoothL1Loss(torch.nn.SmoothL1Loss, Module):
    def __init__(self, reduction: str = "mean", beta: float = 1.0) -> None:
        super().__init__(reduction=reduction, beta=beta)


class SoftMarginLoss(torch.nn.SoftMarginLoss, Module):
    def __init__(self, reduction: str = "mean") -> None:
        super().__init__(reduction=reduction)

    def forward(self, input: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
        return functional.soft_margin_loss(input, target, self.reduction)

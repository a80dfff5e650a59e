"""Losses between predicted and true values."""

from __future__ import annotations

import math
from collections.abc import Callable

import torch
from torch import Tensor

from ...ops._control import _losses as losses
from ._loss_base import LossBase, ReducedLoss

__all__ = [
    "CosineEmbeddingLoss", "GaussianNLLLoss", "HingeEmbeddingLoss", "HuberLoss", "L1Loss", "MAELoss", "MSELoss",
    "MarginRankingLoss", "PoissonNLLLoss", "RMSELoss", "SmoothL1Loss", "TripletMarginLoss",
    "TripletMarginWithDistanceLoss",
]  # fmt: skip


class MSELoss(LossBase):
    def forward(self, logits: Tensor, labels: Tensor) -> Tensor:
        return self.get_loss((logits - labels).square())


class RMSELoss(LossBase):
    def __init__(self) -> None:
        super().__init__()

    def forward(self, logits: Tensor, label: Tensor) -> Tensor:
        return self.get_loss((logits - label).square()).sqrt()


class L1Loss(ReducedLoss):
    def forward(self, logits: Tensor, labels: Tensor) -> Tensor:
        return losses.l1_loss(logits, labels, self.reduction)


class MAELoss(LossBase):
    def forward(self, logits: Tensor, label: Tensor) -> Tensor:
        return self.get_loss((logits - label).abs())


class SmoothL1Loss(ReducedLoss):
    def __init__(self, beta: float = 1.0, reduction: str = "none") -> None:
        super().__init__(reduction)
        self.beta = beta

    def forward(self, logits: Tensor, labels: Tensor) -> Tensor:
        return losses.smooth_l1_loss(logits, labels, self.beta, self.reduction)


class HuberLoss(ReducedLoss):
    def __init__(self, reduction: str = "mean", delta: float = 1.0) -> None:
        super().__init__(reduction)
        self.delta = delta

    def forward(self, logits: Tensor, labels: Tensor) -> Tensor:
        return losses.huber_loss(logits, labels, self.reduction, self.delta)


class GaussianNLLLoss(ReducedLoss):
    def __init__(self, *, full: bool = False, eps: float = 1e-6, reduction: str = "mean") -> None:
        super().__init__(reduction)
        self.full, self.eps = full, eps

    def forward(self, logits: Tensor, labels: Tensor, var: Tensor) -> Tensor:
        return losses.gaussian_nll_loss(logits, labels, var, self.full, self.eps, self.reduction)


class PoissonNLLLoss(LossBase):
    def __init__(self, log_input: bool = True, full: bool = False, eps: float = 1e-8, reduction: str = "mean") -> None:
        super().__init__(reduction)
        self.log_input, self.full, self.eps = log_input, full, eps

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        target = target.to(input.dtype)
        loss = input.exp() - target * input if self.log_input else input - target * (input + self.eps).log()
        if self.full:
            count = target.clamp(min=1)
            stirling = (count + 0.5) * count.log() - count + 0.5 * math.log(2 * math.pi)
            loss = loss + stirling.where(target > 1, 0)
        return self.get_loss(loss)


class _MarginLoss(ReducedLoss):
    def __init__(self, margin: float = 0.0, reduction: str = "mean") -> None:
        super().__init__(reduction)
        self.margin = margin


class MarginRankingLoss(_MarginLoss):
    def forward(self, input1: Tensor, input2: Tensor, target: Tensor) -> Tensor:
        return losses.margin_ranking_loss(input1, input2, target, self.margin, self.reduction)


class CosineEmbeddingLoss(_MarginLoss):
    def forward(self, logits_x1: Tensor, logits_x2: Tensor, labels: Tensor) -> Tensor:
        return losses.cosine_embedding_loss(logits_x1, logits_x2, labels, self.margin, self.reduction)


class HingeEmbeddingLoss(_MarginLoss):
    def __init__(self, margin: float = 1.0, reduction: str = "mean") -> None:
        super().__init__(margin, reduction)

    def forward(self, logits: Tensor, labels: Tensor) -> Tensor:
        return losses.hinge_embedding_loss(logits, labels, self.margin, self.reduction)


class TripletMarginLoss(_MarginLoss):
    def __init__(
        self, p: int = 2, swap: bool = False, eps: float = 1e-6, reduction: str = "mean", margin: float = 1.0
    ) -> None:
        super().__init__(margin, reduction)
        self.p, self.swap, self.eps = p, swap, eps

    def forward(self, x: Tensor, positive: Tensor, negative: Tensor, margin: float | Tensor = 1.0) -> Tensor:
        margin = margin if self.margin == 1 else self.margin
        return losses.triplet_margin_loss(x, positive, negative, margin, self.p, self.eps, self.swap, self.reduction)


def _euclidean_distance(x: Tensor, y: Tensor) -> Tensor:
    distance: Tensor = torch.linalg.vector_norm(x - y, dim=1)
    return distance


class TripletMarginWithDistanceLoss(_MarginLoss):
    def __init__(
        self,
        distance_function: Callable[[Tensor, Tensor], Tensor] | None = None,
        swap: bool = False,
        reduction: str = "mean",
        margin: float = 1.0,
    ) -> None:
        super().__init__(margin, reduction)
        self.distance_function = _euclidean_distance if distance_function is None else distance_function
        self.swap = swap

    def forward(self, x: Tensor, positive: Tensor, negative: Tensor) -> Tensor:
        loss = losses.triplet_hinge(self.distance_function, x, positive, negative, self.margin, self.swap)
        return self.get_loss(loss)

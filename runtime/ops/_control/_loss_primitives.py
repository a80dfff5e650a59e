"""Losses as primitives."""

from __future__ import annotations

import torch
from torch import Tensor

from .._primitive import Primitive, primitive
from . import _losses as losses

__all__ = [
    "BCEWithLogitsLoss", "BinaryCrossEntropy", "KLDivLoss", "L2Loss", "NLLLoss", "SigmoidCrossEntropyWithLogits",
    "SmoothL1Loss", "SoftMarginLoss", "SoftmaxCrossEntropyWithLogits", "SparseSoftmaxCrossEntropyWithLogits",
]  # fmt: skip


class _Reduced(Primitive):
    def __init__(self, reduction: str = "mean") -> None:
        self.reduction = reduction


class BinaryCrossEntropy(_Reduced):
    def forward(self, input: Tensor, target: Tensor, weight: Tensor | None = None) -> Tensor:
        return losses.binary_cross_entropy(input, target, weight, self.reduction)


class BCEWithLogitsLoss(_Reduced):
    def forward(
        self, input: Tensor, target: Tensor, weight: Tensor | None = None, posWeight: Tensor | None = None
    ) -> Tensor:
        return losses.binary_cross_entropy_with_logits(input, target, weight, posWeight, self.reduction)


class KLDivLoss(_Reduced):
    def forward(self, logits: Tensor, labels: Tensor) -> Tensor:
        return losses.kl_div(logits, labels, self.reduction)


class SoftMarginLoss(_Reduced):
    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        return losses.soft_margin_loss(input, target, self.reduction)


class SmoothL1Loss(Primitive):
    def __init__(self, beta: float = 1.0, reduction: str = "none") -> None:
        self.beta, self.reduction = beta, reduction

    def forward(self, prediction: Tensor, target: Tensor) -> Tensor:
        return losses.smooth_l1_loss(prediction, target, self.beta, self.reduction)


class NLLLoss(Primitive):
    def __init__(self, reduction: str = "mean", ignore_index: int = -100) -> None:
        self.reduction, self.ignore_index = reduction, ignore_index

    def forward(self, logits: Tensor, labels: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
        weight, counted = weight.detach(), labels != self.ignore_index
        total_weight = (weight.take(labels.long() * counted) * counted).sum()
        return losses.nll_loss(logits, labels, weight, self.ignore_index, self.reduction), total_weight


class SparseSoftmaxCrossEntropyWithLogits(Primitive):
    def __init__(self, is_grad: bool = False) -> None:
        self.is_grad = is_grad

    def forward(self, logits: Tensor, labels: Tensor) -> Tensor:
        if not self.is_grad:
            return losses.mean_sparse_softmax_cross_entropy(logits, labels)
        one_hot = torch.zeros_like(logits).scatter_(1, labels.long().unsqueeze(1), 1)
        return (logits.detach().softmax(1) - one_hot) / len(logits)


def _softmax_cross_entropy_with_logits(logits: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    return losses.softmax_cross_entropy(logits, labels), (logits.softmax(-1) - labels).detach()


def _sigmoid_cross_entropy_with_logits(logits: Tensor, label: Tensor) -> Tensor:
    return losses.binary_cross_entropy_with_logits(logits, label.detach(), reduction="none")


def _l2_loss(input_x: Tensor) -> Tensor:
    return input_x.square().sum() / 2


SoftmaxCrossEntropyWithLogits = primitive("SoftmaxCrossEntropyWithLogits", _softmax_cross_entropy_with_logits)
SigmoidCrossEntropyWithLogits = primitive("SigmoidCrossEntropyWithLogits", _sigmoid_cross_entropy_with_logits)
L2Loss = primitive("L2Loss", _l2_loss)

"""Losses for classification and segmentation."""

from __future__ import annotations

import functools
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from ...ops._control import _losses as losses
from ...ops._control._ctc import Lengths, ctc_loss
from ._loss_base import LossBase, ReducedLoss

__all__ = [
    "BCELoss", "BCEWithLogitsLoss", "CTCLoss", "CrossEntropyLoss", "DiceLoss", "FocalLoss", "KLDivLoss",
    "MultiClassDiceLoss", "MultiLabelSoftMarginLoss", "MultiMarginLoss", "MultilabelMarginLoss", "NLLLoss",
    "SoftMarginLoss", "SoftmaxCrossEntropyWithLogits",
]  # fmt: skip

_DICE_SMOOTHING = 1e-5
_DICE_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "softmax": functools.partial(torch.softmax, dim=-1),
    "logsoftmax": functools.partial(torch.log_softmax, dim=-1),
    "relu": torch.relu,
    "relu6": F.relu6,
    "tanh": torch.tanh,
    "sigmoid": torch.sigmoid,
}


class _WeightedLoss(ReducedLoss):
    def __init__(self, weight: Tensor | None = None, reduction: str = "mean") -> None:
        super().__init__(reduction)
        self.weight = weight


class SoftmaxCrossEntropyWithLogits(ReducedLoss):
    def __init__(self, sparse: bool = False, reduction: str = "none") -> None:
        super().__init__(reduction)
        self.sparse = sparse

    def forward(self, logits: Tensor, labels: Tensor) -> Tensor:
        if not self.sparse:
            return self.get_loss(losses.softmax_cross_entropy(logits, labels))
        if self.reduction == "mean":
            return losses.mean_sparse_softmax_cross_entropy(logits, labels)
        return self.get_loss(losses.sparse_softmax_cross_entropy(logits, labels))


class CrossEntropyLoss(_WeightedLoss):
    def __init__(
        self,
        weight: Tensor | None = None,
        ignore_index: int = -100,
        reduction: str = "mean",
        label_smoothing: float = 0.0,
    ) -> None:
        super().__init__(weight, reduction)
        self.ignore_index, self.label_smoothing = ignore_index, label_smoothing

    def forward(self, logits: Tensor, labels: Tensor) -> Tensor:
        return losses.cross_entropy(
            logits, labels, self.weight, self.ignore_index, self.reduction, self.label_smoothing
        )


class NLLLoss(_WeightedLoss):
    def __init__(self, weight: Tensor | None = None, ignore_index: int = -100, reduction: str = "mean") -> None:
        super().__init__(weight, reduction)
        self.ignore_index = ignore_index

    def forward(self, logits: Tensor, labels: Tensor) -> Tensor:
        return losses.nll_loss(logits, labels, self.weight, self.ignore_index, self.reduction)


class BCELoss(_WeightedLoss):
    def forward(self, logits: Tensor, labels: Tensor) -> Tensor:
        return losses.binary_cross_entropy(logits, labels, self.weight, self.reduction)


class BCEWithLogitsLoss(_WeightedLoss):
    def __init__(self, reduction: str = "mean", weight: Tensor | None = None, pos_weight: Tensor | None = None) -> None:
        super().__init__(weight, reduction)
        self.pos_weight = pos_weight

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        return losses.binary_cross_entropy_with_logits(input, target, self.weight, self.pos_weight, self.reduction)


class KLDivLoss(LossBase):
    def __init__(self, reduction: str = "mean") -> None:
        super().__init__()
        self.reduction = reduction

    def forward(self, logits: Tensor, labels: Tensor) -> Tensor:
        return losses.kl_div(logits, labels, self.reduction)


class SoftMarginLoss(ReducedLoss):
    def forward(self, logits: Tensor, labels: Tensor) -> Tensor:
        return losses.soft_margin_loss(logits, labels, self.reduction)


class MultiLabelSoftMarginLoss(_WeightedLoss):
    def forward(self, x: Tensor, target: Tensor) -> Tensor:
        return losses.multilabel_soft_margin_loss(x, target, self.weight, self.reduction)


class MultilabelMarginLoss(ReducedLoss):
    def forward(self, x: Tensor, target: Tensor) -> Tensor:
        return losses.multilabel_margin_loss(x, target, self.reduction)


class MultiMarginLoss(_WeightedLoss):
    def __init__(self, p: int = 1, margin: float = 1.0, reduction: str = "mean", weight: Tensor | None = None) -> None:
        super().__init__(weight, reduction)
        self.p, self.margin = p, margin

    def forward(self, x: Tensor, target: Tensor, weight: Tensor | None = None) -> Tensor:
        weight = weight if self.weight is None else self.weight
        return losses.multi_margin_loss(x, target, self.p, self.margin, weight, self.reduction)


class CTCLoss(ReducedLoss):
    def __init__(self, blank: int = 0, reduction: str = "mean", zero_infinity: bool = False) -> None:
        super().__init__(reduction)
        self.blank, self.zero_infinity = blank, zero_infinity

    def forward(self, log_probs: Tensor, targets: Tensor, input_lengths: Lengths, target_lengths: Lengths) -> Tensor:
        if log_probs.ndim == 2:
            return self.forward(log_probs[:, None], targets.reshape(1, -1), input_lengths, target_lengths).squeeze(0)
        settings = self.blank, self.reduction, self.zero_infinity
        return ctc_loss(log_probs, targets, input_lengths, target_lengths, *settings)[0]


class FocalLoss(_WeightedLoss):
    def __init__(self, weight: Tensor | None = None, gamma: float = 2.0, reduction: str = "mean") -> None:
        super().__init__(weight, reduction)
        self.gamma = gamma

    def forward(self, logits: Tensor, labels: Tensor) -> Tensor:
        """`labels` has a channel for each class, or a single one that holds class indices."""
        if labels.ndim != logits.ndim or labels.shape[1] not in (1, logits.shape[1]):
            raise ValueError(f"Labels of shape {tuple(labels.shape)} do not fit logits of shape {tuple(logits.shape)}")
        log_probs = logits.reshape(*logits.shape[:2], -1).log_softmax(1)
        labels = labels.reshape(*labels.shape[:2], -1)
        loss = -log_probs * torch.pow(1 - log_probs.exp(), self.gamma)
        if self.weight is not None:
            loss = loss * self.weight[:, None]
        loss = loss.gather(1, labels.long()).squeeze(1) if labels.shape[1] == 1 else loss * labels
        return self.get_loss(loss.mean(-1))


def _dice_loss(logits: Tensor, label: Tensor, smooth: float) -> Tensor:
    losses.require_same_shape(logits, label)
    return torch.rsub(2 * (logits * label).sum() / (logits.square().sum() + label.square().sum() + smooth), 1)


class DiceLoss(LossBase):
    def __init__(self, smooth: float = _DICE_SMOOTHING) -> None:
        super().__init__()
        self.smooth = smooth

    def forward(self, logits: Tensor, label: Tensor) -> Tensor:
        return _dice_loss(logits, label, self.smooth)


class MultiClassDiceLoss(LossBase):
    def __init__(
        self,
        weights: Tensor | None = None,
        ignore_indiex: int | None = None,
        activation: str | Callable[[Tensor], Tensor] | None = "softmax",
    ) -> None:
        super().__init__()
        if isinstance(activation, str) and activation not in _DICE_ACTIVATIONS:
            raise ValueError(f"`activation` must be one of {list(_DICE_ACTIVATIONS)}, not {activation!r}")
        self.weights, self.ignore_indiex = weights, ignore_indiex
        self.activation = _DICE_ACTIVATIONS[activation] if isinstance(activation, str) else activation

    def forward(self, logits: Tensor, label: Tensor) -> Tensor:
        if self.activation is not None:
            logits = self.activation(logits)
        total = logits.new_zeros(())
        for index in range(label.shape[1]):
            if index != self.ignore_indiex:
                loss = _dice_loss(logits[:, index], label[:, index], _DICE_SMOOTHING)
                total = total + (loss if self.weights is None else loss * self.weights[index])
        return total / label.shape[1]

"""Loss functions. The layers and the primitives call these."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ._layout import widen

__all__ = [
    "binary_cross_entropy", "binary_cross_entropy_with_logits", "cosine_embedding_loss", "cross_entropy",
    "gaussian_nll_loss", "hinge_embedding_loss", "huber_loss", "kl_div", "l1_loss", "margin_ranking_loss", "mse_loss",
    "multi_margin_loss", "multilabel_margin_loss", "multilabel_soft_margin_loss", "nll_loss", "smooth_l1_loss",
    "soft_margin_loss", "triplet_margin_loss",
]  # fmt: skip

_LOG_GUARD = 1e-12
_NO_LABEL = -(2**31)


def checked_reduction(reduction: str) -> str:
    if reduction not in ("mean", "sum", "none"):
        raise ValueError(f"`reduction` must be 'mean', 'sum' or 'none', not {reduction!r}")
    return reduction


def reduce_loss(loss: Tensor, reduction: str) -> Tensor:
    """Reduce a loss, and keep its dtype."""
    if checked_reduction(reduction) == "none":
        return loss
    exact = loss if loss.is_floating_point() else loss.float()
    return (exact.mean() if reduction == "mean" else exact.sum()).to(loss.dtype)


def _constant(weight: Tensor | None) -> Tensor | None:
    return None if weight is None else weight.detach()


def require_same_shape(x: Tensor, labels: Tensor) -> None:
    if x.shape != labels.shape:
        raise ValueError(f"The labels have the shape {tuple(labels.shape)}, but {tuple(x.shape)} is needed")


def l1_loss(input: Tensor, target: Tensor, reduction: str = "mean") -> Tensor:
    return reduce_loss((input - target).abs(), reduction)


def mse_loss(input: Tensor, target: Tensor, reduction: str = "mean") -> Tensor:
    squares = (input - target).square()
    return reduce_loss(squares if squares.is_floating_point() else squares.float(), reduction)


def smooth_l1_loss(input: Tensor, target: Tensor, beta: float = 1.0, reduction: str = "none") -> Tensor:
    require_same_shape(input, target)
    return F.smooth_l1_loss(input, target, reduction=reduction, beta=beta)


def huber_loss(input: Tensor, target: Tensor, reduction: str = "mean", delta: float = 1.0) -> Tensor:
    difference = input - target
    return F.huber_loss(difference, torch.zeros_like(difference), reduction=reduction, delta=float(delta))


def _class_indices(input: Tensor, target: Tensor) -> Tensor:
    return (target.squeeze(min(1, input.ndim - 1)) if target.ndim == input.ndim else target).long()


def cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    if target.is_floating_point():
        return F.cross_entropy(input, target, weight, reduction=reduction, label_smoothing=label_smoothing)
    if weight is not None:  # torch's takes neither a gradient for the weights nor weights of another dtype
        log_probs = input.log_softmax(min(1, input.ndim - 1))
        return nll_loss(log_probs, target, weight, ignore_index, reduction, label_smoothing)
    target = _class_indices(input, target)
    return F.cross_entropy(
        input, target, ignore_index=ignore_index, reduction=reduction, label_smoothing=label_smoothing
    )


def nll_loss(
    inputs: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    target = _class_indices(inputs, target)
    if weight is None and not label_smoothing:
        return F.nll_loss(inputs, target, ignore_index=ignore_index, reduction=reduction)
    axis = min(1, inputs.ndim - 1)
    counted = target != ignore_index
    if weight is not None:
        inputs = inputs * weight.reshape(-1, *[1] * (inputs.ndim - axis - 1))
    loss = F.nll_loss(inputs, target, ignore_index=ignore_index, reduction="none")
    if label_smoothing:
        loss = (1 - label_smoothing) * loss - label_smoothing * inputs.mean(axis).where(counted, 0)
    if reduction != "mean":
        return reduce_loss(loss, reduction)
    return loss.sum() / (counted if weight is None else weight.take(target * counted) * counted).sum()


def softmax_cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    """The loss of each row, whose gradient is `softmax - labels` even where the labels do not sum to one."""
    require_same_shape(logits, labels)
    scores, labels = widen(logits), labels.detach()
    total = scores.logsumexp(-1)
    loss = (labels * (total.detach().unsqueeze(-1) - scores)).sum(-1) + (total - total.detach())
    return loss.to(logits.dtype)


def sparse_softmax_cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    """`softmax_cross_entropy` of one-hot labels, in which a label out of range is a row of zeros."""
    require_same_shape(logits[..., 0], labels)
    scores = widen(logits)
    total = scores.logsumexp(-1)
    indices = labels.long().clamp(0, logits.shape[-1] - 1)
    picked = scores.gather(-1, indices.unsqueeze(-1)).squeeze(-1)
    return (total - torch.where(indices == labels, picked, total.detach())).to(logits.dtype)


def mean_sparse_softmax_cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    """The classes lie on the last axis, and no label is ignored."""
    if labels.shape != logits.shape[:-1]:
        raise ValueError(f"Labels of shape {tuple(labels.shape)} do not fit logits of shape {tuple(logits.shape)}")
    rows = logits.reshape(-1, logits.shape[-1])
    return F.cross_entropy(rows, labels.reshape(-1).long(), ignore_index=_NO_LABEL)


def binary_cross_entropy(
    logits: Tensor, labels: Tensor, weight: Tensor | None = None, reduction: str = "mean"
) -> Tensor:
    p = widen(logits)
    labels = labels.to(p.dtype)
    loss = F.binary_cross_entropy(p, labels, reduction="none")
    # The gradient is torch's, but a certain and wrong prediction costs 27.6 where torch says 100.
    value = -(labels * (p + _LOG_GUARD).log() + (1 - labels) * (1 - p + _LOG_GUARD).log())
    loss = value.detach() + (loss - loss.detach())
    return reduce_loss(loss if weight is None else loss * weight.detach(), reduction).to(logits.dtype)


def binary_cross_entropy_with_logits(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    pos_weight: Tensor | None = None,
    reduction: str = "mean",
) -> Tensor:
    weight, pos_weight = _constant(weight), _constant(pos_weight)
    return F.binary_cross_entropy_with_logits(input, target, weight, reduction=reduction, pos_weight=pos_weight)


def kl_div(logits: Tensor, labels: Tensor, reduction: str = "mean") -> Tensor:
    labels = labels.detach()
    positive = labels > 0
    loss = torch.where(positive, labels * (labels.where(positive, 1).log() - logits), 0)
    return loss.sum() / logits.shape[0] if reduction == "batchmean" else reduce_loss(loss, reduction)


def gaussian_nll_loss(
    x: Tensor, target: Tensor, var: Tensor, full: bool = False, eps: float = 1e-6, reduction: str = "mean"
) -> Tensor:
    var = (var.unsqueeze(-1) if var.shape == x.shape[:-1] else var).clamp(min=eps)
    loss = 0.5 * (var.log() + (x - target).square() / var)
    return reduce_loss(loss + 0.5 * math.log(2 * math.pi) if full else loss, reduction)


def margin_ranking_loss(
    input1: Tensor, input2: Tensor, target: Tensor, margin: float = 0.0, reduction: str = "mean"
) -> Tensor:
    return reduce_loss((margin - target * (input1 - input2)).clamp(min=0), reduction)


def _hinge(x: Tensor) -> Tensor:
    """`max(x, 0)`, with half the gradient at the kink."""
    return torch.maximum(x, x.new_zeros(()))


def cosine_embedding_loss(
    input1: Tensor, input2: Tensor, target: Tensor, margin: float = 0.0, reduction: str = "mean"
) -> Tensor:
    cosine = (input1 * input2).sum(1) / (input1.square().sum(1).sqrt() * input2.square().sum(1).sqrt())
    return reduce_loss((1 - cosine).where(target == 1, 0) + _hinge(cosine - margin).where(target == -1, 0), reduction)


def hinge_embedding_loss(inputs: Tensor, targets: Tensor, margin: float = 1.0, reduction: str = "mean") -> Tensor:
    return reduce_loss(inputs.where(targets > 0, 0) + _hinge(margin - inputs).where(targets < 0, 0), reduction)


def soft_margin_loss(input: Tensor, target: Tensor, reduction: str = "mean") -> Tensor:
    return reduce_loss(F.softplus(-input * target), reduction)


def multi_margin_loss(
    input: Tensor, target: Tensor, p: int = 1, margin: float = 1, weight: Tensor | None = None, reduction: str = "mean"
) -> Tensor:
    return F.multi_margin_loss(input, target.long(), p, margin, _constant(weight), reduction=reduction)


def multilabel_margin_loss(input: Tensor, target: Tensor, reduction: str = "mean") -> Tensor:
    return F.multilabel_margin_loss(input, target.long(), reduction=reduction)


def multilabel_soft_margin_loss(
    input: Tensor, target: Tensor, weight: Tensor | None = None, reduction: str = "mean"
) -> Tensor:
    return F.multilabel_soft_margin_loss(input, target, weight, reduction=reduction)


def triplet_margin_loss(
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    margin: Any = 1.0,
    p: int = 2,
    eps: float = 1e-6,
    swap: bool = False,
    reduction: str = "mean",
) -> Tensor:
    def distance(x: Tensor, y: Tensor) -> Tensor:
        norm: Tensor = torch.linalg.vector_norm(x - y + eps, p, dim=1)
        return norm

    return reduce_loss(triplet_hinge(distance, anchor, positive, negative, margin, swap), reduction)


def triplet_hinge(
    distance: Callable[..., Tensor], anchor: Tensor, positive: Tensor, negative: Tensor, margin: Any, swap: bool
) -> Tensor:
    near, apart = distance(anchor, positive), distance(anchor, negative)
    if swap:
        apart = torch.minimum(apart, distance(positive, negative))
    return _hinge(near - apart + margin)

"""torch's losses. A mean is over the whole batch, not over this rank's part of it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F

from ..cuts import Labels
from ..signatures import Operand, Signature, rule
from .elementwise import elementwise


def _reduced(labels: Labels, reduction: str, options: dict[str, Any]) -> Signature | None:
    if options.get("size_average") is not None or options.get("reduce") is not None:
        return None
    if reduction == "none":
        return Signature(labels)
    averaged = {"sum": (), "mean": labels, "batchmean": labels[:1]}.get(reduction)
    return None if averaged is None else Signature((), local=lambda part: part.plainly() / part.count(*averaged))


@rule("binary_cross_entropy binary_cross_entropy_with_logits huber_loss kl_div l1_loss mse_loss smooth_l1_loss")
@rule("soft_margin_loss")
def of_elements(input: Operand, target: Operand, *, reduction: str, **options: Any) -> Signature | None:
    if options.get("weight") is not None and "pos_weight" not in options and reduction == "mean":
        return None  # some of these divide by the sum of the weights
    return _reduced(elementwise(input, target, options).result or (), reduction, options)


def _of_classes(function: Callable[..., torch.Tensor]) -> Any:
    def describe(
        input: Operand, target: Operand, weight: Operand | None = None, *, reduction: str, **options: Any
    ) -> Signature | None:
        if input.ndim < 2:
            return None
        labels = input.name_all_but([1])
        samples = (labels[0], *labels[2:])
        is_soft = target.ndim == input.ndim
        target.name(labels if is_soft else samples)
        if is_soft or reduction != "mean":
            return _reduced(samples, reduction, options)

        def over_counted_samples() -> Any:
            classes, weights = target.tensor, None if weight is None else weight.tensor
            counts = classes != options["ignore_index"]
            counts = counts if weights is None else weights[classes * counts] * counts
            losses = function(input.tensor, classes, weights, reduction="none", **options)
            wide = torch.promote_types(losses.dtype, torch.float32)
            return (losses.sum(dtype=wide) / counts.sum()).to(losses.dtype)

        return Signature((), composed=over_counted_samples, coupled=samples)

    return describe


rule("cross_entropy")(_of_classes(F.cross_entropy))
rule("nll_loss")(_of_classes(F.nll_loss))

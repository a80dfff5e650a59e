"""Connectionist temporal classification. The sequence lengths are read on the host."""

from __future__ import annotations

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from ..._base.unsupported import reject
from .._primitive import Primitive
from ._layout import widen
from ._losses import reduce_loss

__all__ = ["CTCLoss", "CTCLossV2", "ctc_loss"]

Lengths = Tensor | Sequence[int] | int


def _as_list(lengths: Lengths) -> list[int]:
    return torch.as_tensor(lengths, device="cpu").reshape(-1).tolist()


def ctc_loss(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Lengths,
    target_lengths: Lengths,
    blank: int = 0,
    reduction: str = "mean",
    zero_infinity: bool = False,
) -> tuple[Tensor, Tensor]:
    counts = _as_list(target_lengths)
    # The public function computes `log_alpha` too, but does not return it.
    loss, log_alpha = torch._ctc_loss(
        widen(log_probs), targets.long(), _as_list(input_lengths), counts, blank, zero_infinity
    )
    if zero_infinity:
        loss = loss.masked_fill(loss.isinf(), 0)
    if reduction == "mean":
        loss = loss / loss.new_tensor(counts).clamp(min=1)
    if targets.ndim == 2:  # torch has states only for the longest target
        log_alpha = F.pad(log_alpha, (0, 2 * targets.shape[1] + 1 - log_alpha.shape[2]))
    return reduce_loss(loss, reduction).to(log_probs.dtype), _defined_part(log_alpha.detach(), input_lengths, counts)


def _defined_part(log_alpha: Tensor, input_lengths: Lengths, counts: list[int]) -> Tensor:
    """torch leaves the entries past a sample's lengths uninitialised."""
    device = log_alpha.device
    steps = (
        torch.arange(log_alpha.shape[1], device=device) < torch.tensor(_as_list(input_lengths), device=device)[:, None]
    )
    states = torch.arange(log_alpha.shape[2], device=device) <= 2 * torch.tensor(counts, device=device)[:, None]
    return log_alpha.where(steps[:, :, None] & states[:, None, :], -torch.inf)


class CTCLossV2(Primitive):
    def __init__(self, blank: int = 0, reduction: str = "none", zero_infinity: bool = False) -> None:
        if reduction != "none":
            raise ValueError(f"CTCLossV2 takes only reduction='none', not {reduction!r}")
        self.blank, self.reduction, self.zero_infinity = blank, reduction, zero_infinity

    def forward(
        self, log_probs: Tensor, targets: Tensor, input_lengths: Lengths, target_lengths: Lengths
    ) -> tuple[Tensor, Tensor]:
        return ctc_loss(log_probs, targets, input_lengths, target_lengths, self.blank, "none", self.zero_infinity)


class CTCLoss(Primitive):
    """Takes raw scores and sparse labels, with the blank as the last class. Returns the loss and its gradient."""

    def __init__(
        self,
        preprocess_collapse_repeated: bool = False,
        ctc_merge_repeated: bool = True,
        ignore_longer_outputs_than_inputs: bool = False,
    ) -> None:
        if not ctc_merge_repeated:
            reject("ops.CTCLoss(ctc_merge_repeated=False)")
        self.preprocess_collapse_repeated = preprocess_collapse_repeated
        self.ctc_merge_repeated = ctc_merge_repeated
        self.ignore_longer_outputs_than_inputs = ignore_longer_outputs_than_inputs

    def _labels(self, indices: Tensor, values: Tensor, batch: int, blank: int) -> list[list[int]]:
        given: list[list[int]] = [[] for _ in range(batch)]
        for row, label in zip(indices[:, 0].tolist(), values.tolist(), strict=True):
            if not (self.preprocess_collapse_repeated and given[row][-1:] == [label]):
                given[row].append(label)
        # Blanks pad the end of a row.
        rows = [[label for label in row if label < blank] for row in given]
        if any(row != padded[: len(row)] for row, padded in zip(rows, given, strict=True)):
            raise ValueError(f"A label follows the blank {blank}, which may only pad the end of a sequence")
        return rows

    def forward(
        self, x: Tensor, labels_indices: Tensor, labels_values: Tensor, sequence_length: Tensor
    ) -> tuple[Tensor, Tensor]:
        blank, lengths = x.shape[2] - 1, _as_list(sequence_length)
        rows = self._labels(labels_indices, labels_values, x.shape[1], blank)
        counts = [len(row) for row in rows]
        lenient = self.ignore_longer_outputs_than_inputs
        if not lenient and any(count > length for count, length in zip(counts, lengths, strict=True)):
            raise ValueError("A label sequence is longer than its input; see `ignore_longer_outputs_than_inputs`")
        targets = torch.tensor([label for row in rows for label in row], dtype=torch.int64, device=x.device)
        with torch.enable_grad():
            scores = widen(x.detach()).requires_grad_()
            loss = F.ctc_loss(scores.log_softmax(2), targets, lengths, counts, blank, "none", lenient)  # type: ignore[arg-type]
            (gradient,) = torch.autograd.grad(loss.sum(), scores)
        loss = loss.detach() + ((x - x.detach()) * gradient).sum((0, 2))
        return loss.to(x.dtype), gradient.to(x.dtype)

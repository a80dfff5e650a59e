"""Printing, summaries, and the detection of overflow."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Sequence
from typing import Any

import torch

from ..._state.shards import local
from .._primitive import primitive
from ._layout import reduce_over_ranks, settled

__all__ = ["FloatStatus", "HistogramSummary", "ImageSummary", "Print", "ScalarSummary", "TensorSummary", "print_"]

# The summary records that are open.
summary_listeners: weakref.WeakSet[Any] = weakref.WeakSet()


def print_(*input_x: Any) -> None:
    print(*input_x, sep="\n")


def _summary(kind: str) -> Callable[[str, torch.Tensor], None]:
    def report(name: str, value: torch.Tensor) -> None:
        for listener in () if torch.compiler.is_compiling() else summary_listeners:
            listener.add_value(kind, name, value)

    return report


def overflow_flags(tensors: Sequence[torch.Tensor]) -> torch.Tensor:
    """For each tensor, whether this rank's part holds an infinity or a NaN. Either shows in an extreme, in one pass."""
    extremes = [each for x in tensors for each in _extremes(local(x).detach())]
    return ~torch.stack(extremes).view(-1, 2).isfinite().all(1)


def _extremes(x: torch.Tensor) -> Sequence[torch.Tensor]:
    x = torch.view_as_real(x) if x.is_complex() else x
    return torch.aminmax(x) if x.numel() else [x.sum()] * 2


def any_overflow(tensors: Sequence[torch.Tensor]) -> torch.Tensor:
    """Whether any value is infinite or NaN. All the ranks that share a tensor get the same answer."""
    tensors = [settled(x.detach()) for x in tensors]
    flags = overflow_flags(tensors)
    return reduce_over_ranks(flags.float(), tensors).sum() > 0


def _float_status(x: torch.Tensor) -> torch.Tensor:
    return any_overflow([x]).to(x.dtype).reshape(1)


FloatStatus = primitive("FloatStatus", _float_status)
Print = primitive("Print", print_)
HistogramSummary = primitive("HistogramSummary", _summary("histogram"))
ImageSummary = primitive("ImageSummary", _summary("image"))
ScalarSummary = primitive("ScalarSummary", _summary("scalar"))
TensorSummary = primitive("TensorSummary", _summary("tensor"))

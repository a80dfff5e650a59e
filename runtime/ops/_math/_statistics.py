"""Distances, histograms and covariances."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor

from ..._state.constants import constant
from ._operands import from_torch

_FUNCTIONS = from_torch(__name__, "cov dist pdist")
globals().update(_FUNCTIONS)

__all__ = ["bucketize", "histc", "renorm"]
__all__ += [*_FUNCTIONS]


def bucketize(input: Tensor, boundaries: Sequence[float], *, right: bool = False) -> Tensor:
    edges = constant(boundaries, torch.float32, input.device)
    return torch.bucketize(input.detach().contiguous(), edges, right=right, out_int32=True)


def histc(input: Tensor, bins: int = 100, min: float = 0.0, max: float = 0.0) -> Tensor:
    return torch.histc(input.detach().float(), bins, min, max).to(input.dtype)


def renorm(input: Tensor, p: float, axis: int, maxnorm: float) -> Tensor:
    return torch.renorm(input, p, axis, maxnorm)

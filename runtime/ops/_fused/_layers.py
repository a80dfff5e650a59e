"""Fused forms of a normalisation and an activation."""

from __future__ import annotations

from torch import Tensor

from .._neural import rms_norm, swiglu
from .._primitive import primitive

__all__ = ["AddRmsNorm", "Swiglu", "add_rms_norm"]


def add_rms_norm(x1: Tensor, x2: Tensor, gamma: Tensor, epsilon: float = 1e-6) -> tuple[Tensor, Tensor, Tensor]:
    total = x1 + x2
    return *rms_norm(total, gamma, epsilon), total


AddRmsNorm = primitive("AddRmsNorm", add_rms_norm)
Swiglu = primitive("Swiglu", swiglu)

"""Norms and distances."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from .._primitive import Primitive
from ._operands import Axis, cast, dims, is_integral

__all__ = ["LpNorm", "cdist", "cosine_similarity", "matrix_norm", "norm", "vector_norm"]

_SMALLEST_NORM = 1e-12


def _lp_norm(x: Tensor, axis: Axis, p: float, keep_dims: bool, epsilon: float = _SMALLEST_NORM) -> Tensor:
    result: Tensor = torch.linalg.vector_norm(x, p, dims(x, axis), keep_dims)
    return result.clamp_min(epsilon)


def norm(
    A: Tensor, ord: Any = None, dim: Any = None, keepdim: bool = False, *, dtype: torch.dtype | None = None
) -> Tensor:
    x = cast(A, dtype or (torch.float32 if is_integral(A) else None))
    # MindSpore sends these to LpNorm, whose lower bound lets a zero vector be divided by its norm.
    if isinstance(ord, int) and ord > 0 and len(dims(x, dim)) == 1 and not (dim is None and ord == 2):
        return _lp_norm(x, dim, ord, keepdim)
    result: Tensor = torch.linalg.norm(x, ord, dim, keepdim)
    return result


def vector_norm(
    x: Tensor, ord: float = 2, axis: Axis = None, keepdims: bool = False, *, dtype: torch.dtype | None = None
) -> Tensor:
    result: Tensor = torch.linalg.vector_norm(cast(x, dtype), ord, dims(x, axis), keepdims)
    return result


def matrix_norm(
    A: Tensor, ord: Any = "fro", axis: Any = (-2, -1), keepdims: bool = False, *, dtype: torch.dtype | None = None
) -> Tensor:
    result: Tensor = torch.linalg.matrix_norm(cast(A, dtype), ord, axis, keepdims)
    return result


def cdist(x1: Tensor, x2: Tensor, p: float = 2.0) -> Tensor:
    # The matrix-product shortcut loses most digits of a short distance.
    result: Tensor = torch.cdist(x1, x2, p, compute_mode="donot_use_mm_for_euclid_dist")
    return result


def cosine_similarity(x1: Tensor, x2: Tensor, dim: int = 1, eps: float = 1e-8) -> Tensor:
    """`eps` bounds the product of the norms, where torch bounds each."""
    return (x1 * x2).sum(dim) / (norm(x1, 2, dim) * norm(x2, 2, dim)).clamp_min(eps)


class LpNorm(Primitive):
    def __init__(self, axis: Axis, p: int = 2, keep_dims: bool = False, epsilon: float = _SMALLEST_NORM) -> None:
        self.axis, self.p, self.keep_dims, self.epsilon = axis, p, keep_dims, epsilon

    def forward(self, input: Tensor) -> Tensor:
        return _lp_norm(input, self.axis, self.p, self.keep_dims, self.epsilon)

"""Diagonals and triangles of matrices."""

from __future__ import annotations

import math

import torch

from .._primitive import Primitive, primitive

__all__ = ["Diag", "DiagPart", "Tril", "Triu", "diag", "diag_embed", "diagflat", "diagonal", "tril", "triu"]


def tril(input: torch.Tensor, diagonal: int = 0) -> torch.Tensor:
    return input.tril(diagonal)


def triu(input: torch.Tensor, diagonal: int = 0) -> torch.Tensor:
    return input.triu(diagonal)


def diag(input: torch.Tensor) -> torch.Tensor:
    """Doubles the rank, also of a matrix, whose diagonal `torch.diag` would extract."""
    return input.diagflat().reshape(*input.shape, *input.shape)


def _diag_part(input_x: torch.Tensor) -> torch.Tensor:
    half = input_x.shape[: input_x.ndim // 2]
    if input_x.shape != half + half:
        raise ValueError(f"The two halves of the shape must be equal, but it is {tuple(input_x.shape)}")
    return input_x.reshape(math.prod(half), -1).diag().reshape(half)


def diagonal(input: torch.Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1) -> torch.Tensor:
    return input.diagonal(offset, dim1, dim2)


def diag_embed(input: torch.Tensor, offset: int = 0, dim1: int = -2, dim2: int = -1) -> torch.Tensor:
    return input.diag_embed(offset, dim1, dim2)


def diagflat(input: torch.Tensor, offset: int = 0) -> torch.Tensor:
    return input.diagflat(offset)


Diag = primitive("Diag", diag)
DiagPart = primitive("DiagPart", _diag_part)


class Tril(Primitive):
    def __init__(self, diagonal: int = 0) -> None:
        self.diagonal = diagonal

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return tril(x, self.diagonal)


class Triu(Primitive):
    def __init__(self, diagonal: int = 0) -> None:
        self.diagonal = diagonal

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        return triu(input, self.diagonal)

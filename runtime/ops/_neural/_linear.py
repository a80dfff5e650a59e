"""Affine maps and table look-ups."""

from __future__ import annotations

import torch
import torch.nn.functional as F

from .._math._operands import with_integers
from .._primitive import Primitive, primitive
from ._windows import along_channels, require_channels_first

__all__ = ["BiasAdd", "Dense", "Embedding", "EmbeddingLookup", "bias_add", "bidense", "dense"]


def bias_add(input_x: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
    return input_x + along_channels(bias, input_x)


@with_integers
def dense(input: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None = None) -> torch.Tensor:
    return F.linear(input, weight, bias)


def bidense(
    input1: torch.Tensor, input2: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None = None
) -> torch.Tensor:
    return F.bilinear(input1, input2, weight, bias)


def rows_or_zeros(table: torch.Tensor, indices: torch.Tensor, offset: int = 0) -> torch.Tensor:
    """Look up rows of a table that starts at `offset`. An index outside it gives zeros."""
    indices = indices - offset
    inside = indices.clamp(0, table.shape[0] - 1)
    return F.embedding(inside, table).masked_fill((inside != indices).unsqueeze(-1), 0)


class BiasAdd(Primitive):
    def __init__(self, data_format: str = "NCHW") -> None:
        self.data_format = require_channels_first(self, data_format)

    forward = staticmethod(bias_add)


Dense = primitive("Dense", dense)
Embedding = primitive("Embedding", F.embedding)
EmbeddingLookup = primitive("EmbeddingLookup", rows_or_zeros)

"""The primitives behind `mint`, which `ops.auto_generate` exposes."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor

from .._primitive import Primitive, primitive
from ._arithmetic import add, mul, subtract
from ._operands import Axis, Operand, cast
from ._products import matmul
from ._reductions import mean, sum

__all__ = [
    "AddExt",
    "BatchMatMulExt",
    "MatMulExt",
    "MeanExt",
    "Muls",
    "SplitWithSize",
    "StackExt",
    "SubExt",
    "SumExt",
    "TopkExt",
]


def add_ext(input: Operand, other: Operand, alpha: float = 1) -> Tensor:
    return add(input, other if alpha == 1 else other * alpha)


def sub_ext(input: Operand, other: Operand, alpha: float = 1) -> Tensor:
    return subtract(input, other, alpha=alpha)


def sum_ext(input: Tensor, dim: Axis = None, keepdim: bool = False, dtype: torch.dtype | None = None) -> Tensor:
    return sum(input, dim, keepdim, dtype=dtype)


def mean_ext(input: Tensor, dim: Axis = None, keepdim: bool = False, dtype: torch.dtype | None = None) -> Tensor:
    return mean(cast(input, dtype), dim, keepdim)


def _split_with_size(input: Tensor, split_size: Sequence[int], dim: int = 0) -> tuple[Tensor, ...]:
    return input.split_with_sizes(list(split_size), dim)


class StackExt(Primitive):
    def __init__(self, dim: int = 0) -> None:
        self.dim = dim

    def forward(self, tensors: Sequence[Tensor]) -> Tensor:
        return torch.stack(list(tensors), self.dim)


AddExt = primitive("AddExt", add_ext)
BatchMatMulExt = primitive("BatchMatMulExt", matmul)
MatMulExt = primitive("MatMulExt", matmul)
MeanExt = primitive("MeanExt", mean_ext)
Muls = primitive("Muls", mul)
SplitWithSize = primitive("SplitWithSize", _split_with_size)
SubExt = primitive("SubExt", sub_ext)
SumExt = primitive("SumExt", sum_ext)
TopkExt = primitive("TopkExt", torch.topk)

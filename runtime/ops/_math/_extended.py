"""The primitives behind `mint`, which `ops.auto_generate` exposes."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor

from .._primitive import Primitive, primitive
from ._arithmetic import add, addcdiv, addcmul, mul, subtract
from ._operands import Axis, Operand, cast
from ._products import matmul
from ._reductions import mean, sum

__all__ = [
    "AddExt",
    "Addcdiv",
    "Addcmul",
    "AddcmulExt",
    "BatchMatMulExt",
    "MatMulExt",
    "MeanExt",
    "Muls",
    "Outer",
    "PopulationCount",
    "SliceExt",
    "SplitTensor",
    "SplitWithSize",
    "SquareSumAll",
    "StackExt",
    "SubExt",
    "SumExt",
    "TopkExt",
    "add_ext",
    "addcmul_ext_op",
    "sub_ext",
]  # fmt: skip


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


def _split_tensor(input: Tensor, split_size: int, dim: int = 0) -> tuple[Tensor, ...]:
    return torch.split(input, split_size, dim)


def _slice(input: Tensor, dim: int, start: int, end: int, step: int) -> Tensor:
    return input[(slice(None),) * (dim % input.ndim) + (slice(start, end, step),)]


def _count_bits(input_x: Tensor) -> Tensor:
    shifts = torch.arange(8 * input_x.element_size(), device=input_x.device)
    return (input_x.long()[..., None] >> shifts & 1).sum(-1, dtype=torch.uint8)


class StackExt(Primitive):
    def __init__(self, dim: int = 0) -> None:
        self.dim = dim

    def forward(self, tensors: Sequence[Tensor]) -> Tensor:
        return torch.stack(list(tensors), self.dim)


AddExt = primitive("AddExt", add_ext)
Addcdiv = primitive("Addcdiv", addcdiv)
Addcmul = primitive("Addcmul", addcmul)
AddcmulExt = primitive("AddcmulExt", addcmul)
addcmul_ext_op = AddcmulExt()
BatchMatMulExt = primitive("BatchMatMulExt", matmul)
MatMulExt = primitive("MatMulExt", matmul)
MeanExt = primitive("MeanExt", mean_ext)
Muls = primitive("Muls", mul)
Outer = primitive("Outer", lambda input, vec2: input[:, None] * vec2)
PopulationCount = primitive("PopulationCount", _count_bits)
SliceExt = primitive("SliceExt", _slice)
SplitTensor = primitive("SplitTensor", _split_tensor)
SquareSumAll = primitive("SquareSumAll", lambda x, y: (x.square().sum(), y.square().sum()))
SplitWithSize = primitive("SplitWithSize", _split_with_size)
SubExt = primitive("SubExt", sub_ext)
SumExt = primitive("SumExt", sum_ext)
TopkExt = primitive("TopkExt", torch.topk)

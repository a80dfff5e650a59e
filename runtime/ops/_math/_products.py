"""Matrix and tensor products."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._primitive import Primitive, primitive
from ._operands import products_from_torch, promoted, with_integers

_FUNCTIONS = products_from_torch(__name__, "addmm addmv einsum ger inner mm")
globals().update(_FUNCTIONS)

__all__ = [
    "BatchMatMul", "Einsum", "Ger", "MatMul", "addbmm", "baddbmm", "batch_dot", "bmm", "cross", "dot", "kron",
    "matmul", "mv", "outer", "tensor_dot",
]  # fmt: skip
__all__ += [*_FUNCTIONS]


@with_integers
def matmul(input: Tensor, other: Tensor) -> Tensor:
    return torch.matmul(*promoted(input, other))


def bmm(input_x: Tensor, mat2: Tensor) -> Tensor:
    return matmul(input_x, mat2)


@with_integers
def mv(mat: Tensor, vec: Tensor) -> Tensor:
    return torch.mv(mat, vec)


@with_integers
def baddbmm(input: Tensor, batch1: Tensor, batch2: Tensor, beta: float = 1, alpha: float = 1) -> Tensor:
    if batch1.ndim == batch2.ndim == 3 and len(batch1) == len(batch2):
        return torch.baddbmm(input, batch1, batch2, beta=beta, alpha=alpha)
    return beta * input + alpha * matmul(batch1, batch2)


def addbmm(input: Tensor, batch1: Tensor, batch2: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    """The first axis of the product is summed, whatever its rank."""
    product = matmul(batch1, batch2)
    return beta * input + alpha * product.sum(0, dtype=product.dtype)


def outer(input: Tensor, vec2: Tensor) -> Tensor:
    return input.reshape(-1, 1) * vec2


def kron(input: Tensor, other: Tensor) -> Tensor:
    return torch.kron(input.contiguous(), other.contiguous())


def cross(input: Tensor, other: Tensor, dim: int | None = None) -> Tensor:
    result: Tensor = torch.linalg.cross(input, other, dim=input.shape.index(3) if dim is None else dim)
    return result


@with_integers
def tensor_dot(x1: Tensor, x2: Tensor, axes: Any) -> Tensor:
    if not isinstance(axes, int):
        axes = [[side] if isinstance(side, int) else list(side) for side in axes]
    result: Tensor = torch.tensordot(x1, x2, axes)
    return result


def dot(input: Tensor, other: Tensor) -> Tensor:
    """As `numpy.dot`: the last axis of `input` meets the second to last of `other`."""
    return matmul(input, other) if other.ndim <= 2 else tensor_dot(input, other, (-1, -2))


@with_integers
def batch_dot(x1: Tensor, x2: Tensor, axes: int | Sequence[int] | None = None) -> Tensor:
    if axes is None:
        axes = (-1, max(x2.ndim - 2, 1))
    first, second = (axes, axes) if isinstance(axes, int) else axes
    left, right = x1.movedim(first, -1), x2.movedim(second, 1)
    product = torch.bmm(left.reshape(len(x1), -1, left.shape[-1]), right.reshape(*right.shape[:2], -1))
    return product.reshape(len(x1), *((*left.shape[1:-1], *right.shape[2:]) or (1,)))


class _Product(Primitive):
    def __init__(self, transpose_a: bool = False, transpose_b: bool = False) -> None:
        self.transpose_a, self.transpose_b = transpose_a, transpose_b

    def _multiply(self, a: Tensor, b: Tensor) -> Tensor:
        return matmul(a.mT if self.transpose_a else a, b.mT if self.transpose_b else b)


class MatMul(_Product):
    def forward(self, input: Tensor, mat2: Tensor) -> Tensor:
        return self._multiply(input, mat2)


class BatchMatMul(_Product):
    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        return self._multiply(x, y)


class Einsum(Primitive):
    def __init__(self, equation: str) -> None:
        self.equation = equation

    def forward(self, x: Sequence[Tensor]) -> Tensor:
        result: Tensor = _FUNCTIONS["einsum"](self.equation, *x)
        return result


Ger = primitive("Ger", torch.outer)

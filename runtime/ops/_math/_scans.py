"""Running totals and differences along an axis."""

from __future__ import annotations

from collections.abc import Callable
from typing import ClassVar

import torch
from torch import Tensor

from .._primitive import Primitive
from ._operands import cast

__all__ = ["CumProd", "CumSum", "cummax", "cummin", "cumprod", "cumsum", "diff", "logcumsumexp"]


def cumsum(x: Tensor, axis: int, dtype: torch.dtype | None = None) -> Tensor:
    return x.cumsum(axis, dtype=dtype or x.dtype)


def cumprod(input: Tensor, dim: int, dtype: torch.dtype | None = None) -> Tensor:
    return cast(input, dtype).cumprod(dim, dtype=dtype)


def cummax(input: Tensor, axis: int) -> tuple[Tensor, Tensor]:
    values, indices = input.cummax(axis)
    return values, indices


def cummin(input: Tensor, axis: int) -> tuple[Tensor, Tensor]:
    values, indices = input.cummin(axis)
    return values, indices.int()


def logcumsumexp(input: Tensor, axis: int) -> Tensor:
    return input.logcumsumexp(axis)


def diff(x: Tensor, n: int = 1, axis: int = -1, prepend: Tensor | None = None, append: Tensor | None = None) -> Tensor:
    return x.diff(n, axis, prepend, append)


class _Scan(Primitive):
    _scan: ClassVar[Callable[..., Tensor]]
    _identity: ClassVar[int]

    def __init__(self, exclusive: bool = False, reverse: bool = False) -> None:
        self.exclusive, self.reverse = exclusive, reverse

    def forward(self, input: Tensor, axis: int) -> Tensor:
        x = input.flip(axis) if self.reverse else input
        if self.exclusive and x.shape[axis]:
            start = torch.full_like(x.narrow(axis, 0, 1), self._identity)
            x = torch.cat([start, x.narrow(axis, 0, x.shape[axis] - 1)], axis)
        x = type(self)._scan(x, axis, dtype=x.dtype)
        return x.flip(axis) if self.reverse else x


class CumSum(_Scan):
    _scan, _identity = torch.cumsum, 0


class CumProd(_Scan):
    _scan, _identity = torch.cumprod, 1

"""Largest and smallest elements, and their positions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar

import torch
from torch import Tensor

from .._primitive import Primitive
from ._operands import Axis, dims, scalar

__all__ = [
    "ArgMaxWithValue", "ArgMinWithValue", "Argmax", "Argmin", "amax", "amin", "aminmax", "argmax", "argmin", "max",
    "median", "min",
]  # fmt: skip

Pair = tuple[Tensor, Tensor]


def _candidates(x: Tensor, initial: float | None, where: Any, better: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
    """Replace the elements that `initial` beats or that `where` leaves out."""
    if initial is None:
        if isinstance(where, Tensor):
            raise ValueError("A reduction with `where` needs `initial`")
        return x
    start = scalar(initial, x.dtype, x)
    x = better(x, start)
    return torch.where(where, x, start) if isinstance(where, Tensor) else x


def amax(
    input: Tensor, axis: Axis = None, keepdims: bool = False, *, initial: float | None = None, where: Any = None
) -> Tensor:
    return _candidates(input, initial, where, torch.maximum).amax(dims(input, axis), keepdims)


def amin(
    input: Tensor, axis: Axis = None, keepdims: bool = False, *, initial: float | None = None, where: Any = None
) -> Tensor:
    return _candidates(input, initial, where, torch.minimum).amin(dims(input, axis), keepdims)


def _with_index(pick: Callable[..., Any], x: Tensor, axis: int | None, keepdims: bool) -> Pair:
    if axis is None:
        return pick(x), x.new_zeros((), dtype=torch.int64)
    values, indices = pick(x, axis, keepdims)
    return values, indices


def max(
    input: Tensor, axis: int | None = None, keepdims: bool = False, *, initial: float | None = None, where: Any = None
) -> Pair:
    return _with_index(torch.max, _candidates(input, initial, where, torch.maximum), axis, keepdims)


def min(
    input: Tensor, axis: int | None = None, keepdims: bool = False, *, initial: float | None = None, where: Any = None
) -> Pair:
    return _with_index(torch.min, _candidates(input, initial, where, torch.minimum), axis, keepdims)


def aminmax(input: Tensor, *, axis: int | None = 0, keepdims: bool = False) -> Pair:
    if axis is None:
        return amin(input, None, keepdims), amax(input, None, keepdims)
    return min(input, axis, keepdims)[0], max(input, axis, keepdims)[0]


def median(input: Tensor, axis: int = -1, keepdims: bool = False) -> Pair:
    return _with_index(torch.median, input, axis, keepdims)


def _ordered(x: Tensor) -> Tensor:
    return x.byte() if x.dtype == torch.bool else x


def argmax(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
    return _ordered(input).argmax(dim, keepdim and dim is not None)


def argmin(input: Tensor, axis: int | None = None, keepdims: bool = False) -> Tensor:
    return _ordered(input).argmin(axis, keepdims and axis is not None).int()


class _Position(Primitive):
    _find: ClassVar[Callable[..., Tensor]]

    def __init__(self, axis: int = -1, output_type: torch.dtype = torch.int32) -> None:
        self.axis, self.output_type = axis, output_type

    def forward(self, input_x: Tensor) -> Tensor:
        return type(self)._find(_ordered(input_x), self.axis).to(self.output_type)


class Argmax(_Position):
    _find = torch.argmax


class Argmin(_Position):
    _find = torch.argmin


class _PositionAndValue(Primitive):
    _find: ClassVar[Callable[..., Pair]]

    def __init__(self, axis: int = 0, keep_dims: bool = False) -> None:
        self.axis, self.keep_dims = axis, keep_dims

    def forward(self, input: Tensor) -> Pair:
        values, indices = type(self)._find(input, self.axis, self.keep_dims)
        return indices, values


class ArgMaxWithValue(_PositionAndValue):
    _find = max


class ArgMinWithValue(_PositionAndValue):
    _find = min

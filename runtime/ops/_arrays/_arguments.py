"""Turn the forms that MindSpore accepts for shapes, axes, indices and values into those that torch takes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch

from ..._state.constants import constant
from ..._state.tensors import Device

Sizes = int | Sequence[int] | torch.Tensor
Axes = int | Sequence[int]
Scalar = bool | int | float | torch.Tensor


def as_ints(value: Any) -> tuple[int, ...]:
    """A shape or axes, given as an int, a sequence or a tensor."""
    if isinstance(value, torch.Tensor):
        return tuple(value.reshape(-1).tolist())
    return tuple(value) if isinstance(value, tuple | list) else (value,)


def unpack_ints(values: tuple[Any, ...]) -> tuple[int, ...]:
    """The `*args` of a function that can be called as `f(2, 3)` or as `f((2, 3))`."""
    return as_ints(values[0]) if len(values) == 1 else values


def as_number(value: Any) -> Any:
    return value.item() if isinstance(value, torch.Tensor) else value


def as_dtype(value: Any, dtype: torch.dtype, device: Device = None) -> torch.Tensor:
    """Unlike torch's scalar arguments, a number that is too large for the dtype becomes infinite."""
    if isinstance(value, torch.Tensor):
        return value.to(device=device, dtype=dtype)
    return constant(value, dtype, device)


def positive_axis(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise ValueError(f"Axis {axis} is out of range for {rank} dimensions")
    return axis % rank


def positive_index(index: torch.Tensor, length: int) -> torch.Tensor:
    """An index that is out of range stays so, and torch reports it."""
    index = index.long()
    return torch.where(index < 0, index + length, index)

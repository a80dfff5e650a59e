"""Clipping by value."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from ._operands import Operand, promoted, scalar

__all__ = ["clamp", "clip", "clip_by_value"]


def clamp(input: Tensor, min: Any = None, max: Any = None) -> Tensor:
    if isinstance(min, Tensor) or isinstance(max, Tensor) or input.dtype == torch.float16:
        input, min = promoted(input, min)
        input, max = promoted(input, max)
    return torch.clamp(input, min, max)


def _bound(x: Tensor, bound: Operand) -> Tensor:
    return bound.to(x.dtype) if isinstance(bound, Tensor) else scalar(bound, x.dtype, x)


def clip_by_value(x: Any, clip_value_min: Operand | None = None, clip_value_max: Operand | None = None) -> Any:
    """Unlike `clamp`, this keeps the dtype, and gives an element that lies on a bound half of the gradient."""
    if clip_value_min is None and clip_value_max is None:
        raise ValueError("clip_by_value needs clip_value_min or clip_value_max")
    if isinstance(x, tuple | list):
        clipped = [clip_by_value(item, clip_value_min, clip_value_max) for item in x]
        return clipped if isinstance(x, list) else tuple(clipped)
    if clip_value_min is not None:
        x = torch.maximum(x, _bound(x, clip_value_min))
    return x if clip_value_max is None else torch.minimum(x, _bound(x, clip_value_max))


clip = clamp

"""The fans and gains that scale a random initializer."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import torch


def _calculate_fan_in_and_fan_out(shape: Sequence[int]) -> tuple[int, int]:
    if len(shape) < 2:
        raise ValueError(f"A fan needs at least two dimensions, but the shape is {tuple(shape)}")
    receptive_field = math.prod(shape[2:])
    return shape[1] * receptive_field, shape[0] * receptive_field


def _calculate_in_and_out(arr: Any) -> tuple[int, int]:
    return _calculate_fan_in_and_fan_out(arr.shape)


def _calculate_correct_fan(shape: Sequence[int], mode: str) -> int:
    fans = dict(zip(("fan_in", "fan_out"), _calculate_fan_in_and_fan_out(shape), strict=True))
    if mode.lower() not in fans:
        raise ValueError(f"`mode` must be 'fan_in' or 'fan_out', not {mode!r}")
    return fans[mode.lower()]


def _calculate_gain(nonlinearity: Any, param: float | None = None) -> float:
    return torch.nn.init.calculate_gain(nonlinearity, param)

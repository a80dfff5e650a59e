"""Learning rates as cells that map the global step to a rate."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import Tensor

from ..._cell.module import Module
from ..._state.tensors import as_tensor

__all__ = [
    "CosineDecayLR", "ExponentialDecayLR", "InverseDecayLR", "LearningRateSchedule", "NaturalExpDecayLR",
    "PolynomialDecayLR", "WarmUpLR",
]  # fmt: skip


def require_positive(**values: float) -> None:
    for name, value in values.items():
        if not value > 0:
            raise ValueError(f"`{name}` must be positive, not {value}")


def _as_float(global_step: Any) -> Tensor:
    return as_tensor(global_step).float()


class LearningRateSchedule(Module):
    def __init__(self) -> None:
        super().__init__()


class _DecayLR(LearningRateSchedule):
    def __init__(self, learning_rate: float, decay_rate: float, decay_steps: int, is_stair: bool = False) -> None:
        super().__init__()
        require_positive(learning_rate=learning_rate, decay_rate=decay_rate, decay_steps=decay_steps)
        self.learning_rate = learning_rate
        self.decay_rate = decay_rate
        self.decay_steps = decay_steps
        self.is_stair = is_stair

    def _periods(self, global_step: Tensor) -> Tensor:
        return torch.div(_as_float(global_step), self.decay_steps, rounding_mode="floor" if self.is_stair else None)


class ExponentialDecayLR(_DecayLR):
    def forward(self, global_step: Tensor) -> Tensor:
        return self.learning_rate * torch.pow(self.decay_rate, self._periods(global_step))


class NaturalExpDecayLR(_DecayLR):
    def forward(self, global_step: Tensor) -> Tensor:
        return self.learning_rate * torch.exp(-self.decay_rate * self.decay_steps * self._periods(global_step))


class InverseDecayLR(_DecayLR):
    def forward(self, global_step: Tensor) -> Tensor:
        return self.learning_rate * (1 + self.decay_rate * self._periods(global_step)).reciprocal()


class CosineDecayLR(LearningRateSchedule):
    def __init__(self, min_lr: float, max_lr: float, decay_steps: int) -> None:
        super().__init__()
        require_positive(decay_steps=decay_steps, **{"max_lr - min_lr": max_lr - min_lr})
        self.min_lr = min_lr
        self.max_lr = max_lr
        self.decay_steps = decay_steps

    def forward(self, global_step: Tensor) -> Tensor:
        progress = (_as_float(global_step) / self.decay_steps).clamp(max=1)
        return self.min_lr + 0.5 * (self.max_lr - self.min_lr) * (1 + torch.cos(math.pi * progress))


class PolynomialDecayLR(LearningRateSchedule):
    def __init__(
        self,
        learning_rate: float,
        end_learning_rate: float,
        decay_steps: int,
        power: float,
        update_decay_steps: bool = False,
    ) -> None:
        super().__init__()
        require_positive(learning_rate=learning_rate, decay_steps=decay_steps, power=power)
        self.start_learning_rate = learning_rate
        self.end_learning_rate = end_learning_rate
        self.decay_steps = decay_steps
        self.power = power
        self.update_decay_steps = update_decay_steps

    def forward(self, global_step: Tensor) -> Tensor:
        periods = _as_float(global_step) / self.decay_steps
        progress = periods / periods.ceil().clamp(min=1) if self.update_decay_steps else periods.clamp(max=1)
        span = self.start_learning_rate - self.end_learning_rate
        return span * torch.pow(1 - progress, self.power) + self.end_learning_rate


class WarmUpLR(LearningRateSchedule):
    def __init__(self, learning_rate: float, warmup_steps: int) -> None:
        super().__init__()
        require_positive(warmup_steps=warmup_steps)
        self.learning_rate = learning_rate
        self.warmup_steps = warmup_steps

    def forward(self, global_step: Tensor) -> Tensor:
        return self.learning_rate * (_as_float(global_step) / self.warmup_steps).clamp(max=1)

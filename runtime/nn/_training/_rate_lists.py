"""Learning rates as lists with one value for each step."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ._schedules import require_positive

__all__ = [
    "cosine_decay_lr", "exponential_decay_lr", "inverse_decay_lr", "natural_exp_decay_lr", "piecewise_constant_lr",
    "polynomial_decay_lr", "warmup_lr",
]  # fmt: skip


def _periods(total_step: int, step_per_epoch: int, epochs: int, is_stair: bool = False) -> list[float]:
    """For each step, how many periods of `epochs` lie before the start of its epoch."""
    require_positive(total_step=total_step, step_per_epoch=step_per_epoch, epochs=epochs)
    finished = (step // step_per_epoch for step in range(total_step))
    return [epoch // epochs if is_stair else epoch / epochs for epoch in finished]


def piecewise_constant_lr(milestone: Sequence[int], learning_rates: Sequence[float]) -> list[float]:
    if len(milestone) != len(learning_rates):
        raise ValueError(f"There are {len(milestone)} milestones, but {len(learning_rates)} learning rates")
    rates: list[float] = []
    for end, rate in zip(milestone, learning_rates, strict=True):
        if end < len(rates):
            raise ValueError(f"Milestones must not decrease: {list(milestone)}")
        rates += [rate] * (end - len(rates))
    return rates


def exponential_decay_lr(
    learning_rate: float, decay_rate: float, total_step: int, step_per_epoch: int, decay_epoch: int,
    is_stair: bool = False,
) -> list[float]:  # fmt: skip
    return [learning_rate * decay_rate**t for t in _periods(total_step, step_per_epoch, decay_epoch, is_stair)]


def natural_exp_decay_lr(
    learning_rate: float, decay_rate: float, total_step: int, step_per_epoch: int, decay_epoch: int,
    is_stair: bool = False,
) -> list[float]:  # fmt: skip
    periods = _periods(total_step, step_per_epoch, decay_epoch, is_stair)
    return [learning_rate * math.exp(-decay_rate * decay_epoch * t) for t in periods]


def inverse_decay_lr(
    learning_rate: float, decay_rate: float, total_step: int, step_per_epoch: int, decay_epoch: int,
    is_stair: bool = False,
) -> list[float]:  # fmt: skip
    return [learning_rate / (1 + decay_rate * t) for t in _periods(total_step, step_per_epoch, decay_epoch, is_stair)]


def cosine_decay_lr(
    min_lr: float, max_lr: float, total_step: int, step_per_epoch: int, decay_epoch: int
) -> list[float]:
    require_positive(**{"max_lr - min_lr": max_lr - min_lr})
    periods = _periods(total_step, step_per_epoch, decay_epoch)
    return [min_lr + 0.5 * (max_lr - min_lr) * (1 + math.cos(math.pi * min(t, 1))) for t in periods]


def polynomial_decay_lr(
    learning_rate: float, end_learning_rate: float, total_step: int, step_per_epoch: int, decay_epoch: int,
    power: float, update_decay_epoch: bool = False,
) -> list[float]:  # fmt: skip
    periods = _periods(total_step, step_per_epoch, decay_epoch)
    progress = [t / max(math.ceil(t), 1) if update_decay_epoch else min(t, 1) for t in periods]
    return [(learning_rate - end_learning_rate) * (1 - done) ** power + end_learning_rate for done in progress]


def warmup_lr(learning_rate: float, total_step: int, step_per_epoch: int, warmup_epoch: int) -> list[float]:
    return [learning_rate * min(t, 1.0) for t in _periods(total_step, step_per_epoch, warmup_epoch)]

"""Schedulers, which assign to an optimizer's learning rates.

Those of `torch.optim` resume at another rate, and keep plain numbers where programs expect parameters.
"""

from __future__ import annotations

import bisect
import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from ..._base.unsupported import missing_names as _missing_names
from ..._state.parameters import parameter, write
from ._optimizer import Optimizer

__all__ = [
    "ConstantLR", "CosineAnnealingLR", "CosineAnnealingWarmRestarts", "CyclicLR", "ExponentialLR", "LRScheduler",
    "LambdaLR", "LinearLR", "MultiStepLR", "MultiplicativeLR", "PolynomialLR", "ReduceLROnPlateau", "SequentialLR",
    "StepLR",
]  # fmt: skip


def _number(value: float, name: str, dtype: torch.dtype = torch.float32) -> Tensor:
    """On the host, where each step reads it."""
    return parameter(torch.tensor(value, dtype=dtype, device="cpu"), name, requires_grad=False)


def _for_each_group(optimizer: Optimizer, name: str, given: Any) -> list[Any]:
    count = len(optimizer.param_groups)
    if isinstance(given, list | tuple) and len(given) != count:
        raise ValueError(f"`{name}` has {len(given)} entries for {count} groups of parameters")
    return list(given) if isinstance(given, list | tuple) else [given] * count


class _Scheduler:
    def __init__(self, optimizer: Optimizer, last_epoch: int, dtype: torch.dtype = torch.float32) -> None:
        if not isinstance(optimizer, Optimizer):
            raise TypeError(f"A scheduler needs an `experimental.optim.Optimizer`, not {type(optimizer).__name__}")
        self.optimizer, self._last_lr = optimizer, list(optimizer.lrs)
        self.last_epoch = _number(last_epoch, f"last_epoch_{type(self).__name__}", dtype)

    def get_last_lr(self) -> list[Tensor]:
        return [rate.detach().clone() for rate in self._last_lr]

    def _assign(self, rates: Sequence[Any]) -> None:
        for target, rate in zip(self._last_lr, rates, strict=True):
            write(target, rate)


class LRScheduler(_Scheduler):
    def __init__(self, optimizer: Optimizer, last_epoch: int = -1) -> None:
        super().__init__(optimizer, last_epoch)
        if last_epoch < -1:
            raise ValueError(f"`last_epoch` must be at least -1, not {last_epoch}")
        for group, rate in zip(optimizer.param_groups, self.get_last_lr(), strict=True):
            if last_epoch >= 0 and "initial_lr" not in group:
                raise KeyError("To resume a schedule, each group of parameters needs `initial_lr`")
            group.setdefault("initial_lr", rate)
        self.base_lrs = [group["initial_lr"] for group in optimizer.param_groups]
        self.groups_num = len(self.base_lrs)
        self.step()

    def get_lr(self) -> list[Any]:
        raise NotImplementedError

    def _get_closed_form_lr(self) -> list[Any]:
        return self.get_lr()

    def step(self, epoch: Any = None) -> bool:
        write(self.last_epoch, self.last_epoch + 1 if epoch is None else epoch)
        self._assign(self.get_lr() if epoch is None else self._get_closed_form_lr())
        return True


class _Chained(LRScheduler):
    """Each step multiplies the rates as it finds them, so that several schedulers can work together."""

    def _share(self, epoch: float) -> float:
        """Of the first rate."""
        raise NotImplementedError

    def _change(self, epoch: float) -> float:
        before = self._share(epoch - 1) if epoch else 1
        return self._share(epoch) / before if before else 1

    def get_lr(self) -> list[Any]:
        return [rate * self._change(float(self.last_epoch)) for rate in self._last_lr]

    def _get_closed_form_lr(self) -> list[Any]:
        return [rate * self._share(float(self.last_epoch)) for rate in self.base_lrs]


class StepLR(_Chained):
    def __init__(self, optimizer: Optimizer, step_size: int, gamma: float = 0.1, last_epoch: int = -1) -> None:
        self.step_size, self.gamma = step_size, gamma
        super().__init__(optimizer, last_epoch)

    def _share(self, epoch: float) -> float:
        return math.pow(self.gamma, epoch // self.step_size)

    def _change(self, epoch: float) -> float:
        return self.gamma if epoch and not epoch % self.step_size else 1


class MultiStepLR(_Chained):
    def __init__(self, optimizer: Optimizer, milestones: list[int], gamma: float = 0.1, last_epoch: int = -1) -> None:
        self.milestones, self.gamma = Counter(milestones), gamma
        super().__init__(optimizer, last_epoch)

    def _share(self, epoch: float) -> float:
        return self.gamma ** sum(milestone <= epoch for milestone in self.milestones.elements())


class ExponentialLR(_Chained):
    def __init__(self, optimizer: Optimizer, gamma: float, last_epoch: int = -1) -> None:
        self.gamma = gamma
        super().__init__(optimizer, last_epoch)

    def _share(self, epoch: float) -> float:
        return math.pow(self.gamma, epoch)

    def _change(self, epoch: float) -> float:
        return self.gamma if epoch else 1


class LinearLR(_Chained):
    def __init__(
        self, optimizer: Optimizer, start_factor: float = 1 / 3, end_factor: float = 1.0, total_iters: int = 5,
        last_epoch: int = -1,
    ) -> None:  # fmt: skip
        if not (0 < start_factor <= 1 and 0 <= end_factor <= 1):
            raise ValueError(f"`start_factor` must be in (0, 1] and `end_factor` in [0, 1]: {start_factor, end_factor}")
        self.start_factor, self.end_factor, self.total_iters = start_factor, end_factor, total_iters
        super().__init__(optimizer, last_epoch)

    def _share(self, epoch: float) -> float:
        done = min(epoch, self.total_iters) / (self.total_iters or 1)
        return self.start_factor + (self.end_factor - self.start_factor) * done


class PolynomialLR(_Chained):
    def __init__(self, optimizer: Optimizer, total_iters: int = 5, power: float = 1.0, last_epoch: int = -1) -> None:
        if power < 0:
            raise ValueError(f"`power` must not be negative: {power}")
        self.total_iters, self.power = total_iters, power
        super().__init__(optimizer, last_epoch)

    def _share(self, epoch: float) -> float:
        return math.pow(1 - min(epoch, self.total_iters) / (self.total_iters or 1), self.power)


class ConstantLR(_Chained):
    def __init__(self, optimizer: Optimizer, factor: float = 1 / 3, total_iters: int = 5, last_epoch: int = -1) -> None:
        if not 0 <= factor <= 1:
            raise ValueError(f"`factor` must lie between 0 and 1, not {factor}")
        self.factor, self.total_iters = factor, total_iters
        super().__init__(optimizer, last_epoch)

    def _share(self, epoch: float) -> float:
        return self.factor if epoch < self.total_iters else 1


class _ByFunction(LRScheduler):
    def __init__(self, optimizer: Optimizer, lr_lambda: Any, last_epoch: int = -1) -> None:
        self.lr_lambdas = _for_each_group(optimizer, "lr_lambda", lr_lambda)
        super().__init__(optimizer, last_epoch)

    def _times(self, rates: Sequence[Any]) -> list[Any]:
        return [rate * share(self.last_epoch.clone()) for rate, share in zip(rates, self.lr_lambdas, strict=True)]


class LambdaLR(_ByFunction):
    def get_lr(self) -> list[Any]:
        return self._times(self.base_lrs)


class MultiplicativeLR(_ByFunction):
    def get_lr(self) -> list[Any]:
        return self._times(self._last_lr) if self.last_epoch > 0 else self.get_last_lr()


def _cosine(progress: float) -> float:
    return (1 + math.cos(math.pi * progress)) / 2


class CosineAnnealingLR(LRScheduler):
    def __init__(self, optimizer: Optimizer, T_max: int, eta_min: float = 0.0, last_epoch: int = -1) -> None:
        self.T_max, self.eta_min = T_max, eta_min
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[Any]:
        if not (epoch := float(self.last_epoch)):
            return self.get_last_lr()
        now, before = _cosine(epoch / self.T_max), _cosine((epoch - 1) / self.T_max)
        if (epoch - 1) % (2 * self.T_max) == self.T_max:  # from the bottom, which no factor can leave
            return [rate + (base - self.eta_min) * now for rate, base in zip(self._last_lr, self.base_lrs, strict=True)]
        return [self.eta_min + (rate - self.eta_min) * (now / before) for rate in self._last_lr]

    def _get_closed_form_lr(self) -> list[Any]:
        share = _cosine(float(self.last_epoch) / self.T_max)
        return [self.eta_min + (base - self.eta_min) * share for base in self.base_lrs]


class CosineAnnealingWarmRestarts(LRScheduler):
    def __init__(
        self, optimizer: Optimizer, T_0: int, T_mult: int = 1, eta_min: float = 0, last_epoch: int = -1
    ) -> None:
        if not (isinstance(T_0, int) and isinstance(T_mult, int) and min(T_0, T_mult) > 0):
            raise ValueError(f"`T_0` and `T_mult` must be positive integers, not {T_0} and {T_mult}")
        self.T_0, self.T_i, self.T_cur = _number(T_0, "T_0"), _number(T_0, "T_i"), _number(last_epoch, "T_cur")
        self.T_mult, self.eta_min = T_mult, eta_min
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[Any]:
        return [self.eta_min + (base - self.eta_min) * _cosine(float(self.T_cur / self.T_i)) for base in self.base_lrs]

    def step(self, epoch: Any = None) -> bool:
        if epoch is not None and epoch < 0:
            raise ValueError(f"`epoch` must not be negative: {epoch}")
        place, period = map(float, (self.T_cur + 1, self.T_i) if epoch is None else (epoch, self.T_0))
        while place >= period:
            place, period = place % period if self.T_mult == 1 else place - period, period * self.T_mult
        write(self.T_cur, place)
        write(self.T_i, period)
        return super().step(None if epoch is None else math.floor(epoch))


class CyclicLR(LRScheduler):
    def __init__(
        self, optimizer: Optimizer, base_lr: Any, max_lr: Any, step_size_up: int = 2000,
        step_size_down: int | None = None, mode: str = "triangular", gamma: float = 1.0,
        scale_fn: Callable[[Tensor], Any] | None = None, scale_mode: str = "cycle", last_epoch: int = -1,
    ) -> None:  # fmt: skip
        if scale_fn is None and mode not in ("triangular", "triangular2", "exp_range"):
            raise ValueError(f"Without `scale_fn`, `mode` must be triangular, triangular2 or exp_range, not {mode!r}")
        lowest = _for_each_group(optimizer, "base_lr", base_lr)
        self.max_lrs = _for_each_group(optimizer, "max_lr", max_lr)
        self.total_step_size = step_size_up + (step_size_up if step_size_down is None else step_size_down)
        self.step_up_ratio = step_size_up / self.total_step_size
        self.mode, self.gamma, self._custom_scale = mode, gamma, scale_fn
        self.scale_mode = scale_mode if scale_fn else "iterations" if mode == "exp_range" else "cycle"
        for rate, start in zip(optimizer.lrs, lowest if last_epoch == -1 else (), strict=False):
            write(rate, start)
        super().__init__(optimizer, last_epoch)
        self.base_lrs = lowest

    def scale_fn(self, x: Tensor) -> Any:
        if self._custom_scale:
            return self._custom_scale(x)
        return self.gamma**x if self.mode == "exp_range" else 0.5 ** (x - 1) if self.mode == "triangular2" else 1.0

    def get_lr(self) -> list[Any]:
        cycles, done = divmod(float(self.last_epoch) / self.total_step_size, 1)
        height = done / self.step_up_ratio if done <= self.step_up_ratio else (1 - done) / (1 - self.step_up_ratio)
        height *= self.scale_fn(
            self.last_epoch.new_tensor(cycles + 1) if self.scale_mode == "cycle" else self.last_epoch.clone()
        )
        return [low + (high - low) * height for low, high in zip(self.base_lrs, self.max_lrs, strict=True)]


class SequentialLR(_Scheduler):
    def __init__(
        self, optimizer: Optimizer, schedulers: Sequence[LRScheduler], milestones: list[int], last_epoch: int = -1
    ) -> None:
        if len(milestones) != len(schedulers) - 1 or any(each.optimizer is not optimizer for each in schedulers):
            raise ValueError("SequentialLR needs schedulers of its own optimizer, and one more than `milestones`")
        super().__init__(optimizer, last_epoch + 1)
        self._schedulers, self.milestones = schedulers, milestones
        self._assign([group["initial_lr"] for group in optimizer.param_groups])
        for scheduler in schedulers:
            write(scheduler.last_epoch, scheduler.last_epoch - 1)
        schedulers[0].step()

    def step(self) -> None:
        epoch = int(write(self.last_epoch, self.last_epoch + 1))
        scheduler = self._schedulers[bisect.bisect_right(self.milestones, epoch)]
        scheduler.step(*[0] if epoch in self.milestones else [])


class ReduceLROnPlateau(_Scheduler):
    def __init__(
        self, optimizer: Optimizer, mode: str = "min", factor: float = 0.1, patience: int = 10, threshold: float = 1e-4,
        threshold_mode: str = "rel", cooldown: int = 0, min_lr: Any = 0, eps: float = 1e-8,
    ) -> None:  # fmt: skip
        if factor >= 1 or mode not in ("min", "max") or threshold_mode not in ("rel", "abs"):
            raise ValueError("`factor` must be below 1, `mode` min or max, and `threshold_mode` rel or abs")
        super().__init__(optimizer, 0, torch.int32)
        self.mode, self.factor, self.patience, self.cooldown, self.eps = mode, factor, patience, cooldown, eps
        self.threshold, self.threshold_mode = threshold, threshold_mode
        self.min_lrs = _for_each_group(optimizer, "min_lr", min_lr)
        self.best = _number(math.inf if mode == "min" else -math.inf, "best")
        self.cooldown_counter, self.wait = _number(0, "cooldown_counter"), _number(0, "wait")

    def in_cooldown(self) -> Tensor:
        return self.cooldown_counter > 0

    def step(self, metrics: Any) -> bool:
        write(self.last_epoch, self.last_epoch + 1)
        sign, metric = -1 if self.mode == "min" else 1, self.best.new_tensor(float(metrics))
        margin = sign * self.threshold
        is_better = sign * metric > sign * (
            self.best * (1 + margin) if self.threshold_mode == "rel" else self.best + margin
        )
        write(self.best, metric if is_better else self.best)
        write(self.wait, 0 if is_better or self.in_cooldown() else self.wait + 1)
        write(self.cooldown_counter, (self.cooldown_counter - 1).clamp(min=0))
        if self.wait > self.patience:
            for rate, least in zip(self._last_lr, self.min_lrs, strict=True):
                lower = (rate * self.factor).clamp(min=least)
                write(rate, torch.where(rate > lower + self.eps, lower, rate))
            write(self.cooldown_counter, self.cooldown)
            write(self.wait, 0)
        return True


__getattr__ = _missing_names("mindspore.experimental.optim.lr_scheduler")

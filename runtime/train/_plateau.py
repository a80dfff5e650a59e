"""The callbacks that steer a run: they change its learning rate, or stop it."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from .. import communication, log, ops
from .._base import settings
from .._cell.cells import get_parameters
from .._state.parameters import set_data
from .._state.records import current
from .._state.tensors import tensor, to_numpy
from ._callback import Callback, RunContext, loss_of

__all__ = ["EarlyStopping", "LearningRateScheduler", "ReduceLROnPlateau"]

_LOWER_IS_BETTER = frozenset(
    ("eval_loss", "hausdorff_distance", "loss", "mae", "mean_surface_distance", "mse", "perplexity",
     "root_mean_square_distance")
)  # fmt: skip


def _fixed_rate(optimizer: Any) -> torch.Tensor:
    if not isinstance(rate := getattr(optimizer, "learning_rate", None), torch.Tensor):
        raise ValueError("This callback needs a Model whose optimizer has one fixed learning rate")
    return rate


class LearningRateScheduler(Callback):
    def __init__(self, learning_rate_function: Callable[[float, int], float]) -> None:
        self.learning_rate_function = learning_rate_function

    def step_end(self, run_context: RunContext) -> None:
        state = run_context.original_args()
        rate = _fixed_rate(state.optimizer)
        # The function sees the rate as it prints: 0.1, not float32's 0.10000000149.
        wanted = self.learning_rate_function(float(np.array2string(to_numpy(rate))), state.cur_step_num)
        set_data(rate, torch.full_like(rate, float(wanted)))


class _Watcher(Callback):
    """Follows one number from epoch to epoch."""

    def __init__(self, monitor: str, min_delta: float, patience: int, verbose: bool, mode: str) -> None:
        if mode not in ("auto", "min", "max"):
            raise ValueError(f"`mode` is 'auto', 'min' or 'max', not {mode!r}")
        self.monitor, self.min_delta, self.patience = monitor, abs(min_delta), patience
        self.verbose, self.mode = verbose, mode
        self._sign = -1 if mode == "min" or (mode == "auto" and monitor in _LOWER_IS_BETTER) else 1
        self.wait, self.best = 0, -self._sign * math.inf

    def on_train_begin(self, run_context: RunContext) -> None:
        self.wait, self.best = 0, -self._sign * math.inf

    def is_improvement(self, value: float, reference: float) -> bool:
        return self._sign * value > self._sign * reference + self.min_delta

    def _value(self, state: Any) -> float | None:
        """The mean over the ranks, so that they all decide alike."""
        results = state.get("eval_results", {})
        value = loss_of(state.net_outputs) if self.monitor == "loss" else results.get(self.monitor)
        if value is None:
            log.warning("%r was not measured in this epoch; there is %s", self.monitor, ["loss", *results])
            return None
        if settings._get_parallel_mode() == settings.ParallelMode.STAND_ALONE:
            return float(value)
        return float(ops.AllReduce()(tensor(float(value)))) / communication.get_group_size()


class EarlyStopping(_Watcher):
    def __init__(
        self,
        monitor: str = "eval_loss",
        min_delta: float = 0,
        patience: int = 0,
        verbose: bool = False,
        mode: str = "auto",
        baseline: float | None = None,
        restore_best_weights: bool = False,
    ) -> None:
        super().__init__(monitor, min_delta, patience, verbose, mode)
        self.baseline, self.restore_best_weights = baseline, restore_best_weights
        self.stopped_epoch = 0
        self._best_weights: list[tuple[torch.Tensor, torch.Tensor]] = []

    def on_train_begin(self, run_context: RunContext) -> None:
        super().on_train_begin(run_context)
        self.stopped_epoch, self._best_weights = 0, []

    def on_train_epoch_end(self, run_context: RunContext) -> None:
        state = run_context.original_args()
        if (value := self._value(state)) is None:
            return
        self.wait += 1
        improved = self.is_improvement(value, self.best)
        if self.restore_best_weights and (improved or not self._best_weights):
            self._best_weights = [
                (each, current(each).detach().clone()) for each in get_parameters(state.train_network)
            ]
        if improved:
            self.best = value
            if self.baseline is None or self.is_improvement(value, self.baseline):
                self.wait = 0
        if self.wait >= self.patience:
            self.stopped_epoch = state.cur_epoch_num
            run_context.request_stop()
            for parameter, best in self._best_weights:
                set_data(parameter, best)

    def on_train_end(self, run_context: RunContext) -> None:
        if self.stopped_epoch and self.verbose:
            print(f"Epoch {self.stopped_epoch:05d}: early stopping")


class ReduceLROnPlateau(_Watcher):
    def __init__(
        self,
        monitor: str = "eval_loss",
        factor: float = 0.1,
        patience: int = 10,
        verbose: bool = False,
        mode: str = "auto",
        min_delta: float = 1e-4,
        cooldown: int = 0,
        min_lr: float = 0,
    ) -> None:
        super().__init__(monitor, min_delta, patience, verbose, mode)
        if not 0 < factor < 1:
            raise ValueError(f"`factor` lies between 0 and 1, not {factor}")
        self.factor, self.cooldown, self.min_lr = factor, cooldown, min_lr
        self.cooldown_counter = 0

    def on_train_begin(self, run_context: RunContext) -> None:
        super().on_train_begin(run_context)
        self.cooldown_counter = 0

    def on_train_epoch_end(self, run_context: RunContext) -> None:
        state = run_context.original_args()
        rate = _fixed_rate(state.optimizer)
        if (value := self._value(state)) is None:
            return
        if self.cooldown_counter:
            self.cooldown_counter, self.wait = self.cooldown_counter - 1, 0
        if self.is_improvement(value, self.best):
            self.best, self.wait = value, 0
        elif not self.cooldown_counter:
            self.wait += 1
            if self.wait >= self.patience:
                self._lower(rate, state.cur_epoch_num)
                self.cooldown_counter, self.wait = self.cooldown, 0

    def _lower(self, rate: torch.Tensor, epoch: int) -> None:
        if rate > self.min_lr:
            set_data(rate, (rate.detach() * self.factor).clamp(min=self.min_lr))
            if self.verbose:
                print(f"Epoch {epoch:05d}: the learning rate is now {to_numpy(rate)!s}")

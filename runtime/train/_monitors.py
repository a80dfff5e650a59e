"""The callbacks that report on a run."""

from __future__ import annotations

import math
import time
from typing import Any

import torch

from .._state.tensors import to_numpy
from ._callback import Callback, RunContext, loss_of, step_in_epoch

__all__ = ["History", "LossMonitor", "TimeMonitor"]


class LossMonitor(Callback):
    """Prints MindSpore's line, which scripts search for, and ends the run on a lone loss that is not finite."""

    def __init__(self, per_print_times: int = 1) -> None:
        if not isinstance(per_print_times, int) or per_print_times < 0:
            raise ValueError(f"`per_print_times` is a whole number from 0, not {per_print_times!r}")
        self._per_print_times = per_print_times
        self._last_print_time = 0

    def step_end(self, run_context: RunContext) -> None:
        state = run_context.original_args()
        place = f"epoch: {state.get('cur_epoch_num', 1)} step: {step_in_epoch(state)}"
        loss = state.net_outputs
        if isinstance(loss, torch.Tensor):
            loss = float(loss_of(loss))
            if not math.isfinite(loss):
                raise ValueError(f"{place}: the loss is {loss}, so training stops")
        elif isinstance(loss, tuple | list) and isinstance(loss[0], torch.Tensor):
            loss = to_numpy(loss[0])
        if not self._per_print_times:
            return
        while state.cur_step_num <= self._last_print_time:  # a second run counts from the start again
            self._last_print_time -= max(self._per_print_times, state.batch_num if state.dataset_sink_mode else 1)
        if state.cur_step_num - self._last_print_time >= self._per_print_times:
            self._last_print_time = state.cur_step_num
            print(f"{place}, loss is {loss!s}", flush=True)

    def on_train_epoch_end(self, run_context: RunContext) -> None:
        state = run_context.original_args()
        if state.get("metrics"):
            print(f"Eval result: epoch {state.cur_epoch_num}, metrics: {state.metrics}")


class TimeMonitor(Callback):
    def __init__(self, data_size: int | None = None, data_time: bool = False) -> None:
        self.data_size, self.data_time = data_size, data_time
        self.epoch_time = self._idle_since = time.time()
        self._waited = 0.0

    def epoch_begin(self, run_context: RunContext) -> None:
        self.epoch_time = self._idle_since = time.time()
        self._waited = 0.0

    def on_train_step_begin(self, run_context: RunContext) -> None:
        self._waited += time.time() - self._idle_since

    def on_train_step_end(self, run_context: RunContext) -> None:
        self._idle_since = time.time()

    def epoch_end(self, run_context: RunContext) -> None:
        state = run_context.original_args()
        steps, elapsed = state.get("batch_num") or self.data_size or 1, (time.time() - self.epoch_time) * 1000
        line = (
            f"{state.get('mode', '').title()} epoch time: {elapsed:5.3f} ms, per step time: {elapsed / steps:5.3f} ms"
        )
        waited = f" (data time: {self._waited * 1000 / steps:5.3f} ms)" if self.data_time else ""
        print(line + waited, flush=True)


class History(Callback):
    def __init__(self) -> None:
        self.history: dict[str, list[Any]] = {}
        self.epoch: dict[str, list[int]] = {"epoch": []}

    def begin(self, run_context: RunContext) -> None:
        self.epoch = {"epoch": []}

    def epoch_end(self, run_context: RunContext) -> None:
        state = run_context.original_args()
        self.epoch["epoch"].append(state.get("cur_epoch_num", 1))
        for name, value in {"net_output": loss_of(state.net_outputs), **state.get("metrics", {})}.items():
            self.history.setdefault(name, []).append(value)

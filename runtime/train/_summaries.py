"""Summaries, as JSON lines in place of MindInsight's event files."""

from __future__ import annotations

import json
import os
import time
from pathlib import Path
from typing import Any

from .._base.devices import local_rank
from .._state.tensors import as_tensor, to_numpy
from ..ops._control._debug import summary_listeners
from ._callback import Callback, RunContext, loss_of

__all__ = ["SummaryCollector", "SummaryRecord"]

_TENSOR_KINDS = ("histogram", "image", "scalar", "tensor")


def _described(value: Any) -> dict[str, Any]:
    array = to_numpy(as_tensor(value))
    if array.size == 1:
        return {"value": array.item()}
    extent = {"min": float(array.min()), "mean": float(array.mean()), "max": float(array.max())} if array.size else {}
    return {"shape": array.shape, **extent}


class SummaryRecord:
    """Gathers what `add_value` and the summary operators give, until `record` writes it under a step."""

    def __init__(
        self,
        log_dir: str | os.PathLike[str],
        file_prefix: str = "events",
        file_suffix: str = "_MS",
        *for_mindinsight: Any,
        **detail: Any,
    ) -> None:
        path = Path(log_dir, f"{file_prefix}.{int(time.time())}.rank{local_rank()}{file_suffix}.jsonl").resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        self.log_dir = str(path)  # the file, as in MindSpore
        self._pending: dict[tuple[str, str], Any] = {}
        self._mode = "train"
        summary_listeners.add(self)

    def __enter__(self) -> SummaryRecord:
        return self

    def __exit__(self, *err: Any) -> None:
        self.close()

    def set_mode(self, mode: str) -> None:
        self._mode = mode

    def add_value(self, plugin: str, name: str, value: Any) -> None:
        if plugin not in _TENSOR_KINDS:
            raise ValueError(f"A summary's kind is one of {_TENSOR_KINDS}, not {plugin!r}")
        self._pending[plugin, name] = as_tensor(value).detach().clone()

    def record(self, step: int, train_network: Any = None, plugin_filter: Any = None) -> bool:
        if self not in summary_listeners:
            return False
        pending, self._pending = self._pending, {}
        with open(self.log_dir, "a", encoding="utf-8") as file:
            for (kind, name), value in pending.items():
                if plugin_filter is None or plugin_filter(kind):
                    row = {"step": int(step), "mode": self._mode, "kind": kind, "name": name, **_described(value)}
                    print(json.dumps(row), file=file)
        return True

    def flush(self) -> None:
        """`record` has written everything already."""

    def close(self) -> None:
        summary_listeners.discard(self)


class SummaryCollector(Callback):
    """Records the loss and the summary operators at the first training step, and every `collect_freq` steps."""

    _record: SummaryRecord

    def __init__(
        self, summary_dir: str | os.PathLike[str], collect_freq: int = 10, *for_mindinsight: Any, **detail: Any
    ) -> None:
        if collect_freq < 1:
            raise ValueError(f"`collect_freq` must be positive, not {collect_freq}")
        self._summary_dir, self._collect_freq = summary_dir, collect_freq
        self._depth = 0  # `fit` enters its callbacks again for each evaluation
        self._is_first = True

    def __enter__(self) -> SummaryCollector:
        if not self._depth:
            self._record, self._is_first = SummaryRecord(self._summary_dir), True
        self._depth += 1
        return self

    def __exit__(self, *err: Any) -> None:
        self._depth -= 1
        if not self._depth:
            self._record.close()

    def on_train_step_end(self, run_context: RunContext) -> None:
        state = run_context.original_args()
        if self._is_first or state.dataset_sink_mode or state.cur_step_num % self._collect_freq == 0:
            self._record.add_value("scalar", "loss/auto", loss_of(state.net_outputs))
            self._record.record(state.cur_step_num)
        self._is_first = False

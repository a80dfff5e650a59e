"""`mindspore.profiler`, on `torch.profiler`, whose interface it follows."""

from __future__ import annotations

import enum
import types
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch.profiler import ProfilerActivity as _TorchActivity

from ._base.unsupported import missing_names as _missing_names

schedule = torch.profiler.schedule
ProfilerActivity = enum.Enum("ProfilerActivity", {name: name for name in ("CPU", "GPU", "NPU")})  # type: ignore[misc]
ProfilerLevel = enum.Enum("ProfilerLevel", {x: x for x in ("LevelNone", "Level0", "Level1", "Level2")})  # type: ignore[misc]
# Its settings choose among Ascend's counters.
_ExperimentalConfig = types.SimpleNamespace


def tensorboard_trace_handler(
    dir_name: str | None = None, worker_name: str | None = None, analyse_flag: bool = True, async_mode: bool = False
) -> Callable[..., Any]:
    return torch.profiler.tensorboard_trace_handler(dir_name or "./data", worker_name)  # type: ignore[no-any-return]


def profile(
    activities: Iterable[ProfilerActivity] | None = None,
    with_stack: bool = False,
    profile_memory: bool = False,
    data_process: bool = False,
    parallel_strategy: bool = False,
    start_profile: bool = True,
    hbm_ddr: bool = False,
    pcie: bool = False,
    sync_enable: bool = True,
    record_shapes: bool = False,
    schedule: Any = None,
    on_trace_ready: Callable[..., Any] | None = None,
    experimental_config: Any = None,
) -> torch.profiler.profile:
    wanted = {_TorchActivity.CPU if x.name == "CPU" else _TorchActivity.CUDA for x in activities or ProfilerActivity}
    made = _Profile(
        activities=wanted & torch.profiler.supported_activities() or None,
        schedule=schedule,
        on_trace_ready=on_trace_ready or tensorboard_trace_handler(),
        record_shapes=record_shapes,
        profile_memory=profile_memory,
        with_stack=with_stack,
    )
    if start_profile:
        made.start()
    return made


class _Profile(torch.profiler.profile):
    """MindSpore's starts when it is made, and lets a second `start` or `stop` pass."""

    _is_started = False

    def start(self) -> None:
        if not self._is_started:
            self._is_started = True
            super().start()

    def stop(self) -> None:
        if self._is_started:
            self._is_started = False
            super().stop()


class mstx:
    """Named spans in the trace."""

    _open: dict[int, torch.profiler.record_function] = {}  # noqa: RUF012

    @classmethod
    def range_start(cls, message: str, stream: Any = None, domain: str = "default") -> int:
        span = torch.profiler.record_function(message)
        cls._open[id(span)] = span.__enter__()
        return id(span)

    @classmethod
    def range_end(cls, range_id: int, domain: str = "default") -> None:
        if span := cls._open.pop(range_id, None):
            span.__exit__(None, None, None)

    @classmethod
    def mark(cls, message: str, stream: Any = None, domain: str = "default") -> None:
        cls.range_end(cls.range_start(message))


__getattr__ = _missing_names("mindspore.profiler")

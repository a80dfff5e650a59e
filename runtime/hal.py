"""`mindspore.runtime`, which was `mindspore.hal`: streams, events and memory of the default device."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch

from ._base.devices import current_device
from ._base.unsupported import missing_names as _missing_names


class _InOrder:
    """A stream or an event of the CPU, whose work is done when its call returns."""

    def query(self) -> bool:
        return True

    def record_event(self, event: Any = None) -> Any:
        return event or self

    def synchronize(self, *others: Any, **named: Any) -> None: ...

    record = wait = wait_event = wait_stream = synchronize


_ON_THE_CPU = _InOrder()


def _cuda_or(name: str, on_cpu: Any) -> Callable[..., Any]:
    def call(*args: Any, **kwargs: Any) -> Any:
        return getattr(torch.cuda, name)(*args, **kwargs) if current_device().type == "cuda" else on_cpu

    return call


Event = _cuda_or("Event", _ON_THE_CPU)
current_stream, default_stream = (_cuda_or(name, _ON_THE_CPU) for name in ("current_stream", "default_stream"))
synchronize, empty_cache, set_cur_stream = (_cuda_or(x, None) for x in ("synchronize", "empty_cache", "set_stream"))
reset_peak_memory_stats = _cuda_or("reset_peak_memory_stats", None)
memory_allocated, memory_reserved = (_cuda_or(f"memory_{kind}", 0) for kind in ("allocated", "reserved"))
max_memory_allocated, max_memory_reserved = (_cuda_or(f"max_memory_{kind}", 0) for kind in ("allocated", "reserved"))


def Stream(priority: int = 0) -> Any:
    return _cuda_or("Stream", _ON_THE_CPU)(priority=priority)


def StreamCtx(ctx_stream: Any) -> AbstractContextManager[Any]:
    return nullcontext() if ctx_stream is _ON_THE_CPU else torch.cuda.stream(ctx_stream)


def set_cpu_affinity(enable_affinity: bool, affinity_cpu_list: Any = None, module_to_cpu_dict: Any = None) -> None:
    """It binds MindSpore's own threads, which do not exist here."""


def set_kernel_launch_group(thread_num: int = 2, kernel_group_num: int = 8) -> None:
    """It tunes MindSpore's launcher, which does not exist here."""


__getattr__ = _missing_names("mindspore.runtime")

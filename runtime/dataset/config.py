"""`mindspore.dataset.config`: the seed and the defaults of every pipeline in this process."""

from __future__ import annotations

import os
import random
from collections.abc import Callable
from typing import Any

import numpy as np

from .._base.context import DATA_SEED, _settings
from .._base.unsupported import missing_names

# The seed that MindSpore reports until one is set. It stands for "draw a fresh one".
_UNSET = 5489


def set_seed(seed: int) -> None:
    """Seeds Python's and NumPy's global generators too, as MindSpore does."""
    if not isinstance(seed, int) or isinstance(seed, bool):
        raise TypeError(f"The seed is an int, not {type(seed).__name__}")
    np.random.seed(seed)
    random.seed(seed)
    _settings[DATA_SEED] = seed


def get_seed() -> int:
    return int(_settings.get(DATA_SEED, _UNSET))


def _seed_for_run() -> int:
    return random.SystemRandom().getrandbits(32) if get_seed() == _UNSET else get_seed()


def _setting(name: str, default: Any) -> tuple[Callable[..., None], Callable[[], Any]]:
    key = f"_data_{name}"

    def setter(*args: Any, **kwargs: Any) -> None:
        (value,) = (*args, *kwargs.values())
        if type(value) is not type(default):
            raise TypeError(f"{name} takes a value of type {type(default).__name__}, not {value!r}")
        if type(value) is int and value < min(1, default):
            raise ValueError(f"{name} must be positive, not {value}")
        _settings[key] = value

    return setter, lambda: _settings.get(key, default)


set_num_parallel_workers, get_num_parallel_workers = _setting("num_parallel_workers", min(8, os.cpu_count() or 1))
set_enable_shared_mem, get_enable_shared_mem = _setting("enable_shared_mem", True)

# These tune MindSpore's engine, and are only stored.
set_prefetch_size, get_prefetch_size = _setting("prefetch_size", 16)
set_numa_enable, get_numa_enable = _setting("numa_enable", False)
set_auto_num_workers, get_auto_num_workers = _setting("auto_num_workers", False)
set_enable_watchdog, get_enable_watchdog = _setting("enable_watchdog", True)
set_callback_timeout, get_callback_timeout = _setting("callback_timeout", 60)
set_monitor_sampling_interval, get_monitor_sampling_interval = _setting("monitor_sampling_interval", 1000)
set_multiprocessing_timeout_interval, get_multiprocessing_timeout_interval = _setting("timeout_interval", 300)
set_autotune_interval, get_autotune_interval = _setting("autotune_interval", 0)


def set_enable_autotune(enable: bool, filepath_prefix: str | None = None) -> None:
    _settings["_data_enable_autotune"] = enable


def get_enable_autotune() -> bool:
    return bool(_settings.get("_data_enable_autotune"))


__getattr__ = missing_names("mindspore.dataset.config")

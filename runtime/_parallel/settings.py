"""`set_auto_parallel_context` and its kin."""

from __future__ import annotations

import os
from typing import Any

import torch.distributed as dist

from .._unsupported import reject

__all__ = [
    "ParallelMode", "_get_device_num", "_get_gradients_mean", "_get_parallel_mode", "get_auto_parallel_context",
    "reset_auto_parallel_context", "set_auto_parallel_context",
]  # fmt: skip

SHARD_WEIGHTS = "MSTORCH_SHARD_WEIGHTS"


class ParallelMode:
    STAND_ALONE = "stand_alone"
    DATA_PARALLEL = "data_parallel"
    HYBRID_PARALLEL = "hybrid_parallel"
    SEMI_AUTO_PARALLEL = "semi_auto_parallel"
    AUTO_PARALLEL = "auto_parallel"
    MODE_LIST = (STAND_ALONE, DATA_PARALLEL, HYBRID_PARALLEL, SEMI_AUTO_PARALLEL, AUTO_PARALLEL)


_DEFAULTS: dict[str, Any] = {
    "parallel_mode": ParallelMode.STAND_ALONE,
    "gradients_mean": False,
    "parameter_broadcast": False,
    "enable_parallel_optimizer": False,
    "pipeline_stages": 1,
    # The rest cannot change a value in the modes that are supported.
    "all_reduce_fusion_config": [],
    "auto_parallel_search_mode": "recursive_programming",
    "comm_fusion": {},
    "dataset_strategy": "data_parallel",
    "enable_alltoall": False,
    "full_batch": False,
    "grad_accumulation_step": 1,
    "gradient_fp32_sync": True,
    "loss_repeated_mean": True,
    "optimizer_weight_shard_size": -1,
    "parallel_optimizer_config": {},
    "search_mode": "recursive_programming",
    "strategy_ckpt_config": {},
    "strategy_ckpt_load_file": "",
    "strategy_ckpt_save_file": "",
}
_ONLY_AT = {
    "parallel_mode": (ParallelMode.STAND_ALONE, ParallelMode.DATA_PARALLEL, ParallelMode.HYBRID_PARALLEL),
    "pipeline_stages": (1,),
    "grad_accumulation_step": (1,),
}
_settings: dict[str, Any] = {}


def set_auto_parallel_context(**kwargs: Any) -> None:
    for key, value in kwargs.items():
        if key == "parallel_mode" and value not in ParallelMode.MODE_LIST:
            raise ValueError(f"parallel_mode is one of {ParallelMode.MODE_LIST}, not {value!r}")
        if key not in (*_DEFAULTS, "device_num", "global_rank") or value not in _ONLY_AT.get(key, (value,)):
            reject(f"set_auto_parallel_context({key}={value!r})")
    _settings.update(kwargs)


def get_auto_parallel_context(attr_key: str) -> Any:
    started = dist.is_available() and dist.is_initialized()
    launched = {"device_num": dist.get_world_size() if started else 1, "global_rank": dist.get_rank() if started else 0}
    known = {**_DEFAULTS, **launched, **_settings}
    if attr_key not in known:
        raise ValueError(f"get_auto_parallel_context has no key {attr_key!r}")
    return known[attr_key]


def reset_auto_parallel_context() -> None:
    _settings.clear()


def _get_device_num() -> Any:
    return get_auto_parallel_context("device_num")


def _get_gradients_mean() -> Any:
    return get_auto_parallel_context("gradients_mean")


def _get_parallel_mode() -> Any:
    return _settings.get("parallel_mode", ParallelMode.STAND_ALONE)


def is_data_parallel() -> bool:
    return _get_parallel_mode() == ParallelMode.DATA_PARALLEL and dist.is_initialized() and dist.get_world_size() > 1


def wants_sharded_weights() -> bool:
    return bool(_settings.get("enable_parallel_optimizer") or os.environ.get(SHARD_WEIGHTS))

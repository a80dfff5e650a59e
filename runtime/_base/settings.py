"""`set_auto_parallel_context` and its kin."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterator
from typing import Any

import torch.distributed as dist

from .shardable import check_strategy_type
from .unsupported import reject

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
    "dataset_repeat_dim_right": False,  # whether neighbouring ranks get the same part. `_VirtualDatasetCell` sets it
    "dataset_strategy": "data_parallel",
    "dump_device_local_norm": False,
    "dump_local_norm": False,
    "dump_local_norm_path": "",
    "enable_parallel_optimizer": False,
    "full_batch": False,
    "grad_accumulation_step": 1,
    "gradients_mean": False,
    "loss_repeated_mean": True,
    "optimizer_weight_shard_size": -1,
    "parallel_mode": ParallelMode.STAND_ALONE,
    "parallel_optimizer_config": {},
    "parameter_broadcast": False,
    "pipeline_config": {},
    "pipeline_segments": 1,
    "pipeline_stages": 1,
    "strategy_ckpt_config": {},
    "strategy_ckpt_load_file": "",
    "strategy_ckpt_save_file": "",
    # The rest steer MindSpore's compiler, and cannot change a value.
    "all_reduce_fusion_config": [],
    "auto_parallel_search_mode": "recursive_programming",
    "auto_parallel_new_interface": False,
    "auto_pipeline": False,
    "comm_fusion": {},
    "communi_parallel_mode": "all_group_parallel",
    "enable_alltoall": False,
    "force_fp32_communication": False,
    "gradient_fp32_sync": True,
    "group_ckpt_save_file": "",
    "init_param_in_compile": True,
    "optimizer_weight_shard_aggregated_save": False,
    "pipeline_result_broadcast": False,
    "search_mode": "recursive_programming",
    "sharding_propagation": False,
}
_TYPES: dict[str, Any] = {key: type(value) for key, value in _DEFAULTS.items()} | {
    "device_num": int, "global_rank": int, "dataset_strategy": (str, tuple),
}  # fmt: skip
_SEARCH_MODES = ("recursive_programming", "dynamic_programming", "sharding_propagation")
_CHOICES = {
    "parallel_mode": ParallelMode.MODE_LIST,
    "search_mode": _SEARCH_MODES,
    "communi_parallel_mode": ("all_group_parallel", "same_server_group_parallel", "no_group_parallel"),
    "auto_parallel_search_mode": _SEARCH_MODES,
}
_LEAST = {"device_num": 1, "global_rank": 0, "pipeline_stages": 1, "pipeline_segments": 1, "grad_accumulation_step": 1}
_MOST_RANKS = 4096  # in MindSpore; more are taken once `device_num` says so
_ENTRIES = {
    "parallel_optimizer_config": {
        "gradient_accumulation_shard": bool,
        "optimizer_level": str,
        "optimizer_weight_shard_size": int,
        "parallel_optimizer_threshold": int,
    },
    "pipeline_config": {"pipeline_interleave": bool, "pipeline_scheduler": str},
    "strategy_ckpt_config": {"load_file": str, "only_trainable_params": bool, "save_file": str},
}
_STRATEGY_FILES = ("load_file", "save_file")  # each has two spellings, and the later call wins
_FORMER_NAMES = {"mirror_mean": "gradients_mean", "cast_before_mirror": "gradient_fp32_sync"}
GLOBAL_MODES = (ParallelMode.SEMI_AUTO_PARALLEL, ParallelMode.AUTO_PARALLEL)
_settings: dict[str, Any] = {}
followers: list[Callable[[], None]] = []  # called after each change


def _check_type(name: str, value: Any, types: dict[str, Any]) -> None:
    if name.startswith("dump_") and value:
        reject(f"set_auto_parallel_context({name}={value!r})")
    if name not in types:
        raise ValueError(f"set_auto_parallel_context has no setting {name!r}")
    if not isinstance(value, types[name]) or (types[name] is int and isinstance(value, bool)):
        raise TypeError(f"The parallel setting {name} cannot be the {type(value).__name__} {value!r}")


def _check(key: str, value: Any) -> None:
    _check_type(key, value, _TYPES)
    if key in _CHOICES and value not in _CHOICES[key]:
        raise ValueError(f"{key} is one of {_CHOICES[key]}, not {value!r}")
    if key in _LEAST and value < _LEAST[key]:
        raise ValueError(f"{key} must be at least {_LEAST[key]}, not {value}")
    if key == "global_rank" and value >= max(_MOST_RANKS, get_auto_parallel_context("device_num")):
        raise ValueError(f"global_rank must be below {_MOST_RANKS}, not {value}")
    if key == "dataset_strategy" and isinstance(value, str) and value not in ("data_parallel", "full_batch"):
        raise ValueError(f"dataset_strategy is 'data_parallel', 'full_batch' or a tuple, not {value!r}")
    if key == "dataset_strategy" and isinstance(value, tuple):
        check_strategy_type(key, value)
    if key == "grad_accumulation_step" and value > 1:
        reject(f"set_auto_parallel_context({key}={value!r})")
    if key == "pipeline_config" and str(value.get("pipeline_scheduler")).startswith("seq"):
        # Their programs pass gradients from one piece of a sequence to the last, and count on the order of passes.
        reject(f"The pipeline scheduler {value['pipeline_scheduler']!r}")
    for name in value if key in _ENTRIES else ():
        _check_type(name, value[name], _ENTRIES[key])


def set_auto_parallel_context(**kwargs: Any) -> None:
    given = {_FORMER_NAMES.get(key, key): value for key, value in kwargs.items() if value is not None}
    for key, value in given.items():
        _check(key, value)
    for key, value in given.items():
        _settings[key] = _settings.get(key, {}) | value if key in _ENTRIES else value
        if key == "full_batch" and not isinstance(_settings.get("dataset_strategy"), tuple):
            _settings["dataset_strategy"] = "full_batch" if value else "data_parallel"
        if key == "dataset_strategy" and isinstance(value, str):
            _settings["full_batch"] = value == "full_batch"
        if key == "strategy_ckpt_config":
            _settings.update({f"strategy_ckpt_{name}": value[name] for name in _STRATEGY_FILES if name in value})
    _follow_mode()


@contextlib.contextmanager
def changed(**kwargs: Any) -> Iterator[None]:
    before = dict(_settings)
    set_auto_parallel_context(**kwargs)
    try:
        yield
    finally:
        _settings.clear()
        _settings.update(before)
        _follow_mode()


def _follow_mode() -> None:
    for follow in followers:
        follow()


def get_auto_parallel_context(attr_key: str) -> Any:
    started = dist.is_available() and dist.is_initialized()
    launched = {"device_num": dist.get_world_size() if started else 1, "global_rank": dist.get_rank() if started else 0}
    pipeline = {"pipeline_interleave": False, "pipeline_scheduler": "1f1b", **_settings.get("pipeline_config", {})}
    known = {**_DEFAULTS, **launched, **pipeline, **_settings, "full_batch_is_set": "full_batch" in _settings}
    if attr_key == "strategy_ckpt_config":
        files = {name: known[f"strategy_ckpt_{name}"] for name in _STRATEGY_FILES}
        return {"only_trainable_params": True, **known[attr_key], **files}
    if attr_key not in known:
        raise ValueError(f"get_auto_parallel_context has no key {attr_key!r}")
    return known[attr_key]


def reset_auto_parallel_context() -> None:
    _settings.clear()
    _follow_mode()


def _get_device_num() -> Any:
    return get_auto_parallel_context("device_num")


def _get_gradients_mean() -> Any:
    return get_auto_parallel_context("gradients_mean")


def _get_parallel_mode() -> Any:
    return _settings.get("parallel_mode", ParallelMode.STAND_ALONE)


def reduces_gradients() -> bool:
    """Whether each rank runs the program on its own batch, and a reducer joins the gradients."""
    return _get_parallel_mode() in (ParallelMode.DATA_PARALLEL, ParallelMode.HYBRID_PARALLEL)


def has_peers() -> bool:
    """Whether it does, and other ranks are really running."""
    return (
        reduces_gradients() and dist.is_initialized() and dist.get_world_size() > 1 and "fake" not in dist.get_backend()
    )


def wants_sharded_weights() -> bool:
    return bool(_settings.get("enable_parallel_optimizer") or os.environ.get(SHARD_WEIGHTS))


def is_global() -> bool:
    """Whether the ranks run one program together, rather than one each."""
    return _get_parallel_mode() in GLOBAL_MODES and get_auto_parallel_context("device_num") > 1


def splits_weights() -> bool:
    is_asked = reduces_gradients() and wants_sharded_weights() and get_auto_parallel_context("device_num") > 1
    return is_asked or is_global()


def only_pretends() -> bool:
    """Whether this process stands for ranks that were not started."""
    is_real = dist.is_initialized() and dist.get_world_size() > 1 and "fake" not in dist.get_backend()
    return not is_real and get_auto_parallel_context("device_num") > 1


def weight_shard_size() -> int | None:
    """How many ranks share the storage of a weight, or None for as many as there are."""
    config = get_auto_parallel_context("parallel_optimizer_config")
    size: int = config.get("optimizer_weight_shard_size", get_auto_parallel_context("optimizer_weight_shard_size"))
    return size if size > 0 else None

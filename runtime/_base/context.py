"""`mindspore.context`, and seeding."""

from __future__ import annotations

import json
import os
import random
from pathlib import Path
from typing import Any

import numpy as np
import torch

from . import kernels as _kernels
from .devices import current_device, device_for, use_device

__all__ = [
    "GRAPH_MODE", "PYNATIVE_MODE", "get_context", "get_jit_config", "get_seed", "set_context", "set_device",
    "set_recursion_limit", "set_seed",
]  # fmt: skip

GRAPH_MODE, PYNATIVE_MODE = 0, 1
DATA_SEED = "_data_seed"
BROADCAST_LEVEL = "dataset_broadcast_opt_level"

_DEFAULTS = {
    "mode": PYNATIVE_MODE,
    BROADCAST_LEVEL: 0,
    **_kernels.DEFAULTS,
    # The rest steer MindSpore's compiler and allocator.
    **dict.fromkeys(["check_bprop", "enable_ge", "enable_graph_kernel", "pynative_synchronize", "save_graphs"], False),
    **dict.fromkeys(["compile_cache_path", "graph_kernel_flags", "jit_level", "precision_mode", "print_file_path"], ""),
    **dict.fromkeys(["debug_level", "inter_op_parallel_num", "memory_optimize_level"], 0),
    "enable_compile_cache": None,
    "enable_reduce_precision": True,
    "exec_order": "bfs",
    "infer_boost": "off",
    "jit_syntax_level": 2,
    "max_call_depth": 1000,
    "max_device_memory": 1024.0,
    "mempool_block_size": 1.0,
    "op_timeout": 900,
    "reserve_class_name_in_scope": True,
    "save_graphs_path": ".",
    "variable_memory_max_size": "0",
}
_SIZES = ("max_device_memory", "mempool_block_size")
_settings: dict[str, Any] = {}


def speed_up_settings(path: str | None) -> dict[str, Any]:
    """What can change a value in a file of options for MindSpore's compiler."""
    options = json.loads(Path(path).read_bytes()) if path else {}
    return {key: options[key] for key in options.keys() & {BROADCAST_LEVEL}}


def set_context(**kwargs: Any) -> None:
    target = kwargs.get("device_target", _settings.get("device_target"))
    kernels = _kernels.kernel_settings(kwargs, target)
    if target not in ("CPU", "GPU"):
        kwargs |= speed_up_settings(kwargs.get("ascend_config", {}).get("parallel_speed_up_json_path"))
    if "device_target" in kwargs or ("device_id" in kwargs and get_context("device_target") != "CPU"):
        target, device_id = (kwargs.get(key, get_context(key)) for key in ("device_target", "device_id"))
        use_device(device_for(target, device_id))
    _kernels.use_kernels(kernels)
    sizes = {key: float(kwargs[key].removesuffix("GB")) for key in _SIZES if isinstance(kwargs.get(key), str)}
    _settings.update(kwargs | kernels | sizes | dict(kwargs.get("jit_config") or {}))


def get_context(attr_key: str) -> Any:
    """`device_target` stays what the program asked for, so that it takes the branches that it took before."""
    default = {**_DEFAULTS, **_default_device(), "gpu_config": {}, "ascend_config": {}, "jit_config": {}}
    if attr_key not in _settings and attr_key not in default:
        raise ValueError(f"get_context: {attr_key!r} has not been set, and has no default in mstorch")
    return _settings.get(attr_key, default.get(attr_key))


def get_jit_config() -> dict[str, Any]:
    return dict(get_context("jit_config"))


def is_graph_mode() -> bool:
    return bool(_settings.get("mode") == GRAPH_MODE)


def _default_device() -> dict[str, Any]:
    device, named = current_device(), os.environ.get("DEVICE_ID", "")
    if device.type == "cuda":
        return {"device_target": "GPU", "device_id": device.index}
    return {"device_target": "CPU", "device_id": int(named) if named.isdecimal() else 0}


def set_device(device_target: str, device_id: int | None = None) -> None:
    set_context(device_target=device_target, **({} if device_id is None else {"device_id": device_id}))


def set_recursion_limit(recursion_limit: int = 1000) -> None:
    """A limit of MindSpore's compiler, which eager code does not have."""
    set_context(max_call_depth=recursion_limit)


def set_seed(seed: int) -> None:
    """Seeds datasets and the global generators of Python and NumPy too, as MindSpore does."""
    np.random.seed(seed)
    random.seed(seed)
    torch.manual_seed(seed)
    _settings["_seed"] = _settings[DATA_SEED] = seed


def get_seed() -> int | None:
    return _settings.get("_seed")

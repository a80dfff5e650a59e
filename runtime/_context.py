"""`mindspore.context`, and seeding."""

from __future__ import annotations

import random
from typing import Any

import numpy as np
import torch

from ._devices import current_device, device_for, use_device

__all__ = [
    "GRAPH_MODE", "PYNATIVE_MODE", "get_context", "get_seed", "manual_seed", "set_context", "set_device",
    "set_recursion_limit", "set_seed",
]  # fmt: skip

GRAPH_MODE, PYNATIVE_MODE = 0, 1
DATA_SEED = "_data_seed"

_DEFAULTS = {
    "mode": PYNATIVE_MODE,
    "device_id": 0,
    "save_graphs": False,
    "enable_graph_kernel": False,
    "enable_ge": False,
}
_settings: dict[str, Any] = {}


def set_context(**kwargs: Any) -> None:
    if "device_target" in kwargs or ("device_id" in kwargs and get_context("device_target") != "CPU"):
        target, device_id = (kwargs.get(key, get_context(key)) for key in ("device_target", "device_id"))
        use_device(device_for(target, device_id))
    _settings.update(kwargs)


def get_context(attr_key: str) -> Any:
    """`device_target` stays what the program asked for, so that it takes the branches that it took before."""
    default = {**_DEFAULTS, "device_target": "GPU" if current_device().type == "cuda" else "CPU"}
    if attr_key not in _settings and attr_key not in default:
        raise ValueError(f"get_context: {attr_key!r} has not been set, and has no default in mstorch")
    return _settings.get(attr_key, default.get(attr_key))


def set_device(device_target: str, device_id: int | None = None) -> None:
    set_context(device_target=device_target, device_id=device_id or 0)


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


def manual_seed(seed: int) -> None:
    torch.manual_seed(seed)

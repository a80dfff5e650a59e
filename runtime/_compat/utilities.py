"""Top-level functions that few programs use."""

from __future__ import annotations

import gc
import os
from typing import Any

import torch
from torch.utils.dlpack import from_dlpack as _from_dlpack
from torch.utils.dlpack import to_dlpack  # type: ignore[attr-defined]

from .. import hal
from .._base.devices import current_device
from .._base.unsupported import reject
from ..dtypes import pytype_to_dtype

__all__ = [
    "from_dlpack", "frombuffer", "get_level", "get_py_obj_dtype", "ms_memory_recycle", "no_inline", "to_dlpack",
]  # fmt: skip


def from_dlpack(dlpack: Any) -> torch.Tensor:
    return _from_dlpack(dlpack)


def frombuffer(buffer: Any, *, dtype: torch.dtype, count: int = -1, offset: int = 0) -> torch.Tensor:
    return torch.frombuffer(buffer, dtype=dtype, count=count, offset=offset).to(current_device())


def get_level() -> str:
    return os.environ.get("GLOG_v", "2")  # noqa: SIM112 (MindSpore's spelling)


def get_py_obj_dtype(obj: Any) -> torch.dtype:
    if not isinstance(obj, bool | int | float | complex):
        reject(f"get_py_obj_dtype of a {type(obj).__name__}")
    return pytype_to_dtype(type(obj))


def ms_memory_recycle() -> None:
    gc.collect()
    hal.empty_cache()


def no_inline(fn: Any = None) -> Any:
    return no_inline if fn is None else fn

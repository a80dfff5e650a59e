"""The dtypes and constants of `mindspore.numpy`, whose defaults are 32 bits wide."""

from __future__ import annotations

import functools
from math import inf, nan, pi
from typing import Any

import torch

from ..dtypes import pytype_to_dtype

__all__ = [
    "NINF", "PINF", "bool_", "float16", "float32", "float64", "float_", "inf", "int8", "int16", "int32", "int64",
    "int_", "nan", "pi", "uint", "uint8", "uint16", "uint32", "uint64",
]  # fmt: skip

bool_ = torch.bool
int8, int16, int32, int64 = torch.int8, torch.int16, torch.int32, torch.int64
uint8, uint16, uint32, uint64 = torch.uint8, torch.uint16, torch.uint32, torch.uint64
float16, float32, float64 = torch.float16, torch.float32, torch.float64
int_, uint, float_ = int32, uint32, float32
PINF, NINF = inf, -inf

_DEFAULTS = {int: int_, float: float_, "int": int_, "uint": uint, "float": float_}


def torch_dtype(dtype: Any) -> torch.dtype:
    """The dtype for a dtype, a Python or NumPy type, or a name."""
    return _DEFAULTS.get(dtype) or pytype_to_dtype(dtype)


def promoted(*tensors: torch.Tensor) -> list[torch.Tensor]:
    """The tensors in their common dtype, in which 0-D tensors have their full say."""
    dtype = functools.reduce(torch.promote_types, (x.dtype for x in tensors))
    return [x.to(dtype) for x in tensors]

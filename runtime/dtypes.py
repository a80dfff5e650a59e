"""MindSpore's dtype names. Each but `string` is the torch dtype itself."""

from __future__ import annotations

import builtins
import enum
from typing import Any

import numpy as np
import torch

__all__ = [
    "BFloat",
    "Bool",
    "Complex",
    "Float",
    "Int",
    "Number",
    "Type",
    "UInt",
    "bfloat16",
    "bool_",
    "complex64",
    "complex128",
    "double",
    "dtype_to_nptype",
    "dtype_to_pytype",
    "float16",
    "float32",
    "float64",
    "float_",
    "float_type",
    "half",
    "int8",
    "int16",
    "int32",
    "int64",
    "int_",
    "int_type",
    "number_type",
    "pytype_to_dtype",
    "single",
    "string",
    "type_size_in_bytes",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "uint_type",
]  # fmt: skip

bool_ = torch.bool
int8, int16, int32, int64 = torch.int8, torch.int16, torch.int32, torch.int64
uint8, uint16, uint32, uint64 = torch.uint8, torch.uint16, torch.uint32, torch.uint64
float16, float32, float64, bfloat16 = torch.float16, torch.float32, torch.float64, torch.bfloat16
complex64, complex128 = torch.complex64, torch.complex128
half, single, double = float16, float32, float64

int_type = (int8, int16, int32, int64)
uint_type = (uint8, uint16, uint32, uint64)
float_type = (float16, float32, float64, bfloat16)
number_type = (*int_type, *uint_type, *float_type, complex64, complex128)

_NUMPY_TYPES: dict[torch.dtype, type[np.generic]] = {
    dtype: np.dtype(str(dtype).removeprefix("torch.")).type for dtype in (bool_, *number_type) if dtype != bfloat16
}
_PYTHON_TYPES: dict[Any, torch.dtype] = {bool: bool_, int: int64, float: float64, complex: complex128}


class _Family(type):
    _members: tuple[torch.dtype, ...]

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, torch.dtype) and instance in cls._members


def _family(name: str, *members: torch.dtype) -> type:
    """The class that MindSpore's dtypes are instances of."""
    return _Family(name, (), {"_members": members})


Float, BFloat = _family("Float", float16, float32, float64), _family("BFloat", bfloat16)
Int, UInt, Bool = _family("Int", *int_type), _family("UInt", *uint_type), _family("Bool", bool_)
Complex, Number, Type = _family("Complex", complex64, complex128), _family("Number", bool_, *number_type), torch.dtype
# Dtypes of no width, which stand for their family in a check.
float_, int_ = Float, Int


class _Text(enum.Enum):
    """The type of a dataset's column of text, which stays a NumPy array. No tensor has it."""

    String = "str"

    def __str__(self) -> str:
        return self.name


string: Any = _Text.String


def type_size_in_bytes(dtype: torch.dtype) -> int:
    return dtype.itemsize


def dtype_to_nptype(type_: torch.dtype) -> type[np.generic]:
    if type_ not in _NUMPY_TYPES:
        raise TypeError(f"NumPy has no type for {type_}")
    return _NUMPY_TYPES[type_]


def dtype_to_pytype(type_: torch.dtype) -> type:
    if type_ is string:
        return str
    if type_ == bool_:
        return builtins.bool
    return complex if type_.is_complex else float if type_.is_floating_point else int


def pytype_to_dtype(obj: Any) -> torch.dtype:
    """The dtype for a dtype, a Python type, a NumPy type or a name such as "float32"."""
    if isinstance(obj, torch.dtype):
        return obj
    if obj is str or obj is string:
        return string  # type: ignore[no-any-return]
    if obj in _PYTHON_TYPES:
        return _PYTHON_TYPES[obj]
    dtype: torch.dtype = getattr(torch, np.dtype(obj).name)
    return dtype

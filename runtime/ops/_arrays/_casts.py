"""Change a tensor's dtype, and ask for its dtype and shape."""

from __future__ import annotations

from typing import Any

import torch

from ..._state.constants import constant
from ...dtypes import dtype_to_pytype
from .._primitive import primitive
from ._arguments import Scalar, as_dtype

__all__ = [
    "Cast", "DType", "DynamicShape", "Identity", "Rank", "ScalarCast", "Shape", "Size", "TensorShape", "cast",
    "deepcopy", "dtype", "dyn_shape", "identity", "is_complex", "is_floating_point", "is_tensor", "numel", "rank",
    "scalar_cast", "shape", "size",
]  # fmt: skip


def cast(input: Scalar, dtype: torch.dtype) -> torch.Tensor:
    return as_dtype(input, dtype)


def _cast(input_x: Scalar, dtype: torch.dtype) -> torch.Tensor:
    return as_dtype(input_x, dtype)


def scalar_cast(input_x: Scalar, input_y: torch.dtype) -> Any:
    return dtype_to_pytype(input_y)(input_x)


def dtype(x: torch.Tensor) -> torch.dtype:
    return x.dtype


def shape(input_x: torch.Tensor) -> tuple[int, ...]:
    return tuple(input_x.shape)


def dyn_shape(input_x: torch.Tensor) -> torch.Tensor:
    return constant(input_x.shape, torch.int64, input_x.device)


def size(input_x: torch.Tensor) -> int:
    return input_x.numel()


def numel(input: torch.Tensor) -> int:
    return input.numel()


def rank(input_x: torch.Tensor) -> int:
    return input_x.ndim


def is_tensor(obj: object) -> bool:
    return isinstance(obj, torch.Tensor)


def is_floating_point(input: torch.Tensor) -> bool:
    return input.is_floating_point()


def is_complex(input: torch.Tensor) -> bool:
    return input.is_complex()


def identity(input_x: Any) -> Any:
    return input_x


def deepcopy(input_x: torch.Tensor) -> torch.Tensor:
    return input_x.clone()


Cast = primitive("Cast", _cast)
ScalarCast = primitive("ScalarCast", scalar_cast)
DType = primitive("DType", dtype)
Shape = primitive("Shape", shape)
TensorShape = DynamicShape = primitive("TensorShape", dyn_shape)
Size = primitive("Size", size)
Rank = primitive("Rank", rank)
Identity = primitive("Identity", deepcopy)  # unlike the function, it copies

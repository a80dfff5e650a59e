"""Methods that cast, copy or inspect a tensor, or read it on the host."""

from __future__ import annotations

import builtins
import operator
from typing import Any

import numpy as np
import torch

from ..._base.devices import current_device
from ..._state.parameters import clone_parameter, is_parameter
from ..._state.records import current
from ..._state.shards import whole
from ..._state.tensors import to_numpy
from ...dtypes import pytype_to_dtype
from .._dispatch import tensor_method
from ._shared import as_in_torch

__all__ = [
    "asnumpy", "astype", "bfloat16", "bool", "byte", "clone", "contiguous", "copy", "dim", "double", "float", "half",
    "int", "is_complex", "is_contiguous", "is_floating_point", "item", "long", "move_to", "ndimension", "nelement",
    "numel", "numpy", "short", "stride", "to", "tolist", "type", "type_as", "value",
]  # fmt: skip

_TYPE_NAMES = {torch.bfloat16: "BFloat16"} | {getattr(torch, f"uint{bits}"): f"UInt{bits}" for bits in (8, 16, 32, 64)}


@tensor_method
def astype(self: torch.Tensor, dtype: Any, copy: builtins.bool = True) -> torch.Tensor:
    return self.to(pytype_to_dtype(dtype))


@tensor_method
def type(self: torch.Tensor, dtype: Any = None) -> torch.Tensor | str:
    if dtype is None:
        return _TYPE_NAMES.get(self.dtype) or str(self.dtype).removeprefix("torch.").capitalize()
    return self.to(pytype_to_dtype(dtype))


def _torch_device(target: Any) -> Any:
    """MindSpore's name for an accelerator means the device that the program computes on."""
    if not isinstance(target, str):
        return target
    return current_device() if target.partition(":")[0] in ("Ascend", "GPU") else target.lower()


@tensor_method
def to(self: torch.Tensor, *args: Any, **kwargs: Any) -> torch.Tensor:
    if "other" in kwargs:
        args = (kwargs.pop("other"), *args)
    moved: torch.Tensor = self.to(*map(_torch_device, args), **{key: _torch_device(v) for key, v in kwargs.items()})
    return moved


@tensor_method
def move_to(self: torch.Tensor, to: str, blocking: builtins.bool = True) -> torch.Tensor:
    return self.to(_torch_device(to), copy=True)


@tensor_method
def clone(self: torch.Tensor, init: Any = "same") -> torch.Tensor:
    if is_parameter(self):
        return clone_parameter(self, init)
    if not (isinstance(init, str) and init == "same"):
        raise TypeError("Only a Parameter's clone takes `init`")
    return self.clone()


@tensor_method
def copy(self: torch.Tensor) -> torch.Tensor:
    return clone_parameter(self) if is_parameter(self) else self.clone()


@tensor_method
def value(self: torch.Tensor) -> torch.Tensor:
    """A parameter's present values, which later writes leave alone."""
    return whole(current(self)).clone() if is_parameter(self) else self


@tensor_method
def item(self: torch.Tensor, index: Any = None) -> Any:
    return element(self, index).item()


def element(x: torch.Tensor, index: Any) -> torch.Tensor:
    """The only element, the one at a flat index, or the one at a tuple of coordinates."""
    x = whole(current(x))
    if index is None:
        return x.reshape(())
    return x[index] if isinstance(index, tuple) else x.flatten()[operator.index(index)]


@tensor_method
def tolist(self: torch.Tensor) -> Any:
    return whole(current(self)).tolist()


@tensor_method
def stride(self: torch.Tensor, dim: builtins.int | None = None) -> builtins.int | list[builtins.int]:
    return list(self.stride()) if dim is None else self.stride(dim)


def asnumpy(self: Any, /) -> Any:
    return to_numpy(self) if isinstance(self, torch.Tensor | np.ndarray) else self.asnumpy()


numpy = tensor_method(to_numpy, "numpy")

bool = as_in_torch("bool")
byte = as_in_torch("byte")
short = as_in_torch("short")
int = as_in_torch("int")
long = as_in_torch("long")
half = as_in_torch("half")
bfloat16 = as_in_torch("bfloat16")
float = as_in_torch("float")
double = as_in_torch("double")
type_as = as_in_torch("type_as")
contiguous = as_in_torch("contiguous")
is_contiguous = as_in_torch("is_contiguous")
is_complex = as_in_torch("is_complex")
is_floating_point = as_in_torch("is_floating_point")
numel = as_in_torch("numel")
nelement = as_in_torch("nelement")
dim = as_in_torch("dim")
ndimension = as_in_torch("ndimension")

"""Attributes and operators whose meaning depends on whether the object is a tensor."""

from __future__ import annotations

import copy
import functools
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, NoReturn

import torch
from torch.overrides import TorchFunctionMode

from .._base.running import may_need_gradient
from .._base.unsupported import reject
from .indexing import assign_at, select_at
from .parameters import is_parameter
from .records import record_of
from .tensors import as_arrays, to_numpy

__all__ = [
    "as_arrays", "data_of", "deep_copy", "inverted", "printable", "refusing", "register_hook",
    "shape_of", "size_of", "text_of", "through", "unshared",
]  # fmt: skip


class _CopyingActivations(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is torch.Tensor.__deepcopy__ and not args[0].is_leaf:
            return args[1].setdefault(id(args[0]), args[0].clone())
        return func(*args, **(kwargs or {}))


def deep_copy(value: Any, memo: dict[int, Any] | None = None) -> Any:
    """`copy.deepcopy`, also of what is being differentiated. Gradients flow through the copy."""
    with _CopyingActivations():
        return copy.deepcopy(value, memo)


def shape_of(value: Any) -> Any:
    """`value.shape`, which for a 1-D convolution's weight has a height of 1."""
    record = record_of(value) if isinstance(value, torch.nn.Parameter) and value.ndim == 3 else None
    if record and isinstance(record.module(), torch.nn.Conv1d | torch.nn.ConvTranspose1d):
        return (*value.shape[:2], 1, value.shape[2])
    return tuple(value.shape) if isinstance(value, torch.Tensor) else value.shape


def register_hook(value: Any, /, *args: Any, **kwargs: Any) -> Any:
    """`value.register_hook(hook)`. Tensors that the hook makes are on the gradient's device."""
    if not isinstance(value, torch.Tensor):
        return value.register_hook(*args, **kwargs)
    (hook,) = (*args, *kwargs.values())  # tensors and parameters have different names for it
    beside = functools.partial(_beside_gradient, hook)
    if may_need_gradient(value):
        return value.register_hook(beside)
    if not (isinstance(value, torch.nn.Parameter) and value.is_floating_point()):
        return torch.utils.hooks.RemovableHandle(OrderedDict())  # no gradient will come; MindSpore lets that pass
    handle = value.requires_grad_().register_hook(beside)
    value.requires_grad_(False)
    return handle


def _beside_gradient(hook: Callable[[Any], Any], grad: torch.Tensor | None) -> Any:
    """A backward pass runs without the default device."""
    if grad is None or grad.is_cpu:
        return hook(grad)
    with grad.device:
        return hook(grad)


def size_of(value: Any) -> Any:
    """`value.size`, which for a tensor is its element count."""
    return value.numel() if isinstance(value, torch.Tensor) else value.size


def data_of(value: Any) -> Any:
    """`value.data`, which for a parameter is the parameter itself, gradient and name included."""
    return value if is_parameter(value) else value.data


def inverted(value: Any) -> Any:
    """`~value`, which for a tensor of any dtype is the logical negation."""
    return value.logical_not() if isinstance(value, torch.Tensor) else ~value


def unshared(value: Any) -> Any:
    """A copy of a tensor that is about to be written to, which in graph mode no other name sees. Parameters stay."""
    return value.clone() if isinstance(value, torch.Tensor) and not is_parameter(value) else value


def text_of(value: Any) -> str:
    """`str(value)`: "Float32" for a dtype, and the bare numbers for a tensor."""
    if isinstance(value, torch.dtype):
        return str(value).removeprefix("torch.").title().replace("Uint", "UInt").replace("Bfloat", "BFloat")
    return str(to_numpy(value) if isinstance(value, torch.Tensor) else value)


class dtype(str):
    """A dtype's name as MindSpore writes it. Code that replaces `print` can still tell it from other text."""


def printable(value: Any) -> Any:
    """An argument of `print`: a dtype under MindSpore's name, and a tensor as its numbers."""
    return dtype(text_of(value)) if isinstance(value, torch.dtype) else as_arrays(value)


class _Part:
    def __init__(self, whole: torch.Tensor, key: Any) -> None:
        self._whole, self._key = whole, key

    def __getitem__(self, key: Any) -> torch.Tensor:
        return select_at(select_at(self._whole, self._key), key).clone()

    def __setitem__(self, key: Any, value: Any) -> None:
        assign_at(self._whole, self._key, assign_at(select_at(self._whole, self._key).clone(), key, value))


class _Through:
    def __init__(self, whole: torch.Tensor) -> None:
        self._whole = whole

    def __getitem__(self, key: Any) -> _Part:
        return _Part(self._whole, key)


def through(value: Any) -> Any:
    """`through(x)[rows][key] = v` changes `x` even where `x[rows]` is a copy. Anything but a tensor is unchanged."""
    return _Through(value) if isinstance(value, torch.Tensor) else value


class _Refusal:
    def __getattr__(self, name: str) -> NoReturn:
        reject(f"The attribute `{name}`")

    def __setattr__(self, name: str, value: object) -> NoReturn:
        reject(f"The attribute `{name}`")


def refusing(value: object) -> Any:
    """Wraps `value` where a line uses an attribute that has no counterpart, and that torch might let pass."""
    return _Refusal() if isinstance(value, torch.Tensor | torch.nn.Module) else value

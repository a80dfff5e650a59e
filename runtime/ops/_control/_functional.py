"""Operators on functions and sequences, which MindSpore's graph compiler needs in place of plain Python."""

from __future__ import annotations

import functools
import numbers
from collections.abc import Callable
from types import EllipsisType, NoneType
from typing import Any, TypeVar

import torch

from ..._base.unsupported import reject
from ..._state.sparse import COOTensor, CSRTensor
from ..._state.tensors import map_tensors
from .._primitive import primitive

__all__ = [
    "HyperMap", "Map", "MultitypeFuncGraph", "Partial", "StopGradient", "add_flags", "constexpr", "make_range",
    "mixed_precision_cast", "partial", "stop_gradient", "tuple_len",
]  # fmt: skip

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Gradients are always dense here, so no value has one of the last three types.
_TYPES: dict[str, Any] = {
    "Tensor": torch.Tensor, "Number": numbers.Number, "Bool": bool, "Int": int, "Float": float, "String": str,
    "Tuple": tuple, "List": list, "Dictionary": dict, "Slice": slice, "None": NoneType, "Ellipsis": EllipsisType,
    "Function": Callable, "Cell": torch.nn.Module, "COOTensor": COOTensor, "CSRTensor": CSRTensor,
    "RowTensor": (), "SparseTensor": (), "MapTensor": (),
}  # fmt: skip


class MultitypeFuncGraph:
    """A function with one body for each registered list of argument types. The first that fits is called."""

    def __init__(self, name: str, read_value: bool = False) -> None:
        self.name = name
        self.entries: list[tuple[tuple[Any, ...], Callable[..., Any]]] = []

    def register(self, *type_names: Any) -> Callable[[_Function], _Function]:
        def add(function: _Function) -> _Function:
            self.entries.append((type_names, function))
            return function

        return add

    def __call__(self, *args: Any) -> Any:
        if len(self.entries) == 1:  # MindSpore does not look at the types then
            return self.entries[0][1](*args)
        for type_names, function in self.entries:
            if len(type_names) == len(args) and all(map(_has_type, args, type_names)):
                return function(*args)
        found = ", ".join(type(arg).__name__ for arg in args)
        raise ValueError(f"{self.name!r} has no function registered for ({found})")


def _has_type(value: Any, type_name: Any) -> bool:
    if type_name not in _TYPES:
        reject(f"MultitypeFuncGraph.register({type_name!r})")
    return isinstance(value, _TYPES[type_name]) and not (type_name == "Int" and isinstance(value, bool))


class Map:
    """Apply a function to the items of sequences, side by side."""

    def __init__(self, ops: Callable[..., Any] | None = None, reverse: bool = False) -> None:
        self.ops = ops

    def __call__(self, *args: Any) -> Any:
        return self._map(*args) if self.ops is None else self._map(self.ops, *args)

    def _map(self, function: Callable[..., Any], *args: Any) -> Any:
        return tuple(map(function, *args))


class HyperMap(Map):
    """`Map` for nested sequences."""

    def _map(self, function: Callable[..., Any], *args: Any) -> Any:
        if not isinstance(args[0], tuple | list):
            return function(*args)
        return tuple([self._map(function, *items) for items in zip(*args, strict=False)])


def partial(function: Callable[..., Any], /, *args: Any) -> Callable[..., Any]:
    return functools.partial(function, *args)


def stop_gradient(value: Any) -> Any:
    return map_tensors(torch.Tensor.detach, tuple(value) if isinstance(value, tuple) else value)


def mixed_precision_cast(dst_type: torch.dtype, value: Any) -> Any:
    return map_tensors(lambda x: x.to(dst_type) if x.is_floating_point() else x, value)


def make_range(*args: int) -> tuple[int, ...]:
    return tuple(range(*args))


def tuple_len(sequence: Any) -> int:
    return len(sequence)


def constexpr(
    fn: Callable[..., Any] | None = None,
    get_instance: bool = True,
    name: str | None = None,
    reuse_result: bool = True,
    check: bool = True,
) -> Any:
    """The function runs on every call, as in MindSpore's PyNative mode."""

    def decorate(function: Callable[..., Any]) -> Any:
        if not get_instance:
            return primitive(name or function.__name__, function)
        # MindSpore makes an object of the function, so it gets no `self` when it is defined in a class.
        scope = getattr(function, "__qualname__", "").rpartition(".")[0]
        return staticmethod(function) if scope and not scope.endswith("<locals>") else function

    return decorate if fn is None else decorate(fn)


def add_flags(fn: Callable[..., Any] | None = None, **flags: Any) -> Any:
    """The flags are hints for MindSpore's compiler."""
    return (lambda function: function) if fn is None else fn


Partial = primitive("Partial", partial)
StopGradient = primitive("StopGradient", stop_gradient)

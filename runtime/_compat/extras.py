"""Small top-level APIs that belong to no larger family."""

from __future__ import annotations

import functools
import inspect
import os
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import torch

from .._base.context import set_context
from .._base.symbolic import Symbol
from .._base.unsupported import reject
from .stock import is_instance

__all__ = ["RowTensor", "Symbol", "args_type_check", "get_ps_context", "set_deterministic", "set_ps_context"]

_P = ParamSpec("_P")
_R = TypeVar("_R")
_ps_settings: dict[str, Any] = {"enable_ps": False}


def args_type_check(*type_args: Any, **type_kwargs: Any) -> Callable[[Callable[_P, _R]], Callable[_P, _R]]:
    """Make a function raise `TypeError` for an argument that is neither None nor of the type given for it."""

    def decorate(function: Callable[_P, _R]) -> Callable[_P, _R]:
        signature = inspect.signature(function)
        expected = _checked_arguments(signature.bind_partial(*type_args, **type_kwargs))

        @functools.wraps(function)
        def checked(*args: _P.args, **kwargs: _P.kwargs) -> _R:
            for name, value in _checked_arguments(signature.bind(*args, **kwargs)).items():
                if name in expected and value is not None and not is_instance(value, expected[name]):
                    raise TypeError(f"`{name}` must be {expected[name]}, not {type(value).__name__}")
            return function(*args, **kwargs)

        return checked

    return decorate


def _checked_arguments(bound: inspect.BoundArguments) -> dict[str, Any]:
    """Where `**kwargs` takes anything, MindSpore checks nothing else, and working programs may rely on that."""
    return dict(bound.arguments.get("kwargs", bound.arguments))


def set_deterministic(deterministic: bool) -> None:
    if not isinstance(deterministic, bool):
        raise TypeError(f"`deterministic` must be a bool, not {type(deterministic).__name__}")
    set_context(deterministic="ON" if deterministic else "OFF")


def set_ps_context(**kwargs: Any) -> None:
    """A process that has been given no role trains alone, as in MindSpore."""
    if kwargs.get("enable_ps") and os.environ.get("MS_ROLE"):
        reject("Training with a parameter server")
    _ps_settings.update(kwargs)


def get_ps_context(attr_key: str) -> Any:
    if attr_key not in _ps_settings:
        raise ValueError(f"get_ps_context: {attr_key!r} has not been set, and has no default in mstorch")
    return _ps_settings[attr_key]


class RowTensor:
    """The rows `indices` of a tensor of shape `dense_shape`, which hold `values`."""

    indices: torch.Tensor | None
    values: torch.Tensor | None
    dense_shape: tuple[int, ...] | None

    def __init__(
        self,
        indices: torch.Tensor | None = None,
        values: torch.Tensor | None = None,
        shape: tuple[int, ...] | None = None,
        row_tensor: RowTensor | None = None,
    ) -> None:
        if row_tensor is not None:
            if any(part is not None for part in (indices, values, shape)):
                raise TypeError("RowTensor takes either `row_tensor` or its parts")
            indices, values, shape = row_tensor.indices, row_tensor.values, row_tensor.dense_shape
        self.indices, self.values, self.dense_shape = indices, values, shape

    def __repr__(self) -> str:
        return f"RowTensor(indices={self.indices}, values={self.values}, shape={self.dense_shape})"

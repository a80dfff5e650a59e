"""Send a method call to MindSpore's meaning for a tensor, and to the object's own method otherwise."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch

from .._base.unsupported import reject


def tensor_method(function: Callable[..., Any], name: str | None = None) -> Callable[..., Any]:
    """Wrap `function(self, ...)`, which has the signature of the `mindspore.Tensor` method of that name."""
    method = name or function.__name__

    @functools.wraps(function)
    def call(receiver: Any, /, *args: Any, **kwargs: Any) -> Any:
        if isinstance(receiver, torch.Tensor):
            return function(receiver, *args, **kwargs)
        return getattr(receiver, method)(*args, **kwargs)

    return call


def unsupported_method(name: str) -> Callable[..., Any]:
    """torch may have a method of this name with another meaning, so a tensor must not fall through to it."""
    if name.startswith("_"):
        raise AttributeError(name)
    return tensor_method(lambda *args, **kwargs: reject(f"mindspore.Tensor.{name}"), name)

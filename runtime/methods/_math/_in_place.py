"""Arithmetic that overwrites its receiver."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from torch import Tensor

from ..._state.parameters import is_parameter, write
from ..._state.records import current
from .._dispatch import tensor_method

_NAMES = (
    "add_", "clamp_", "div_", "erfinv_", "exp_", "floor_", "floor_divide_", "index_add_", "log_", "mul_", "remainder_",
    "sigmoid_", "sub_", "tanh_",
)  # fmt: skip

__all__ = [*_NAMES]


def _in_place(name: str) -> Callable[..., Any]:
    def update(self: Tensor, *args: Any, **kwargs: Any) -> Any:
        if not is_parameter(self):
            return getattr(self, name)(*args, **kwargs)
        return write(self, getattr(current(self).detach().clone(), name)(*args, **kwargs))

    return tensor_method(update, name)


globals().update({name: _in_place(name) for name in _NAMES})

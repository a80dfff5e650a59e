"""A function of the program as a primitive. In the global modes it sees this rank's parts."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .._cell.module import Module
from ._primitive import Primitive

__all__ = ["Morph"]

Function = Callable[..., Any]


class _WithGradient(Module):
    def __init__(self, fn: Function, bprop_fn: Function) -> None:
        super().__init__()
        vars(self).update(fn=fn, bprop_fn=bprop_fn)

    def forward(self, *args: Any) -> Any:
        return vars(self)["fn"](*args)

    def bprop(self, *args: Any) -> Any:
        return vars(self)["bprop_fn"](*args)


class Morph(Primitive):
    def __init__(
        self, fn: Function, infer_shape: Function, infer_dtype: Function, bprop_fn: Function | None = None
    ) -> None:
        self.infer_shape, self.infer_dtype = infer_shape, infer_dtype
        self._fn = fn if bprop_fn is None else _WithGradient(fn, bprop_fn)

    @property
    def sees_parts(self) -> bool:
        return True

    def forward(self, *args: Any) -> Any:
        return self._fn(*args)

"""The base class of primitives: plain callables that hold their configuration."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any, TypeVar

from .._base.shardable import Shardable
from .._base.unsupported import reject
from .._cell.recompute.calls import call_primitive
from .._cell.recompute.holders import Markable, note_mark

__all__ = ["Primitive", "_get_cache_prim"]

_Self = TypeVar("_Self", bound="Primitive")

# Attributes that change a result. All others are hints for MindSpore's compiler.
_MEANINGFUL_ATTRIBUTES = {"data_format", "format"}


class Primitive(Shardable, Markable):
    """A subclass takes MindSpore's constructor arguments, keeps them under the same names and defines `forward`."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self._recomputed is None:
            return self._compute(*args, **kwargs)
        return call_primitive(self._recomputed, self._compute, type(self).__name__, args, kwargs)

    @property
    def name(self) -> str:
        return type(self).__name__

    def add_prim_attr(self: _Self, name: str, value: Any) -> _Self:
        if name in _MEANINGFUL_ATTRIBUTES and value != "NCHW":
            reject(f"add_prim_attr({name!r}, {value!r})")
        if name == "recompute":
            return self.recompute(value)
        if name == "skip_redistribution" and value:  # MindSpore then takes a rank's part of a tensor for another part
            message = f"{name} is not followed: this gives one device's values, and MindSpore on several may differ"
            warnings.warn(message, stacklevel=2)
        setattr(self, name, value)
        return self

    def set_device(self: _Self, device_target: str) -> _Self:
        """A placement hint. The operator runs where its inputs are."""
        return self

    def recompute(self: _Self, mode: bool = True) -> _Self:
        """Release the outputs, and compute them again for the backward pass. False keeps them in a recomputed cell."""
        if not isinstance(mode, bool):
            raise TypeError(f"{self.name}.recompute takes True or False, not {mode!r}")
        self._recomputed = mode
        if mode:
            note_mark(self)
        return self

    def __repr__(self) -> str:
        settings = (f"{key}={value!r}" for key, value in vars(self).items() if not key.startswith("_"))
        return f"{self.name}({', '.join(settings)})"


def primitive(name: str, function: Callable[..., Any]) -> type[Primitive]:
    """The class of a primitive that has no constructor arguments."""
    return type(name, (Primitive,), {"forward": staticmethod(function), "__module__": __package__})


def _get_cache_prim(cls: type[Primitive]) -> type[Primitive]:
    """A primitive costs little to build here."""
    return cls

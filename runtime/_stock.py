"""See a stock torch layer as the MindSpore layer that it was converted from."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch

from . import _cells, nn
from ._module import Module
from ._parameters import set_data
from ._records import authored_name, leaf_names

__all__ = ["as_cell", "cell_type", "is_instance"]


def _pad_mode(conv: Any) -> str:
    return conv.padding if isinstance(conv.padding, str) else "pad" if any(conv.padding) else "valid"


_RENAMED = {
    "in_channels": "in_features", "out_channels": "out_features", "group": "groups", "epsilon": "eps",
    "vocab_size": "num_embeddings", "embedding_size": "embedding_dim", "construct": "forward",
}  # fmt: skip
_DERIVED: dict[str, Callable[[Any], Any]] = {
    "has_bias": lambda layer: layer.bias is not None,
    "pad_mode": _pad_mode,
    "cell_list": list,
    "cls_name": lambda layer: cell_type(layer).__name__,
}


class _CellView:
    def __init__(self, module: torch.nn.Module) -> None:
        self.__dict__["_module"] = module

    def _key(self, name: str) -> str:
        module = self._module
        if authored_name(f"{name}_") == name and isinstance(module, Module) and hasattr(module, f"{name}_"):
            return f"{name}_"
        if hasattr(module, name):
            return name
        keys = {leaf: key for key, leaf in leaf_names(module).items()}
        is_stock = not isinstance(module, Module)
        return keys.get(name) or (_RENAMED.get(name, name) if is_stock or name == "construct" else name)

    def __getattr__(self, name: str) -> Any:
        module, key = self._module, self._key(name)
        if isinstance(module, Module) or hasattr(module, key):
            return getattr(module, key)
        if name in _cells.METHODS:
            return functools.partial(_cells.METHODS[name], module)
        if name in _DERIVED and hasattr(cell_type(module), "_mindspore_names") and _applies(name, module):
            return _DERIVED[name](module)
        return getattr(module, name)

    def __setattr__(self, name: str, value: Any) -> None:
        module, key = self._module, self._key(name)
        is_data = isinstance(value, torch.Tensor) and not isinstance(value, torch.nn.Parameter)
        if is_data and module._parameters.get(key) is not None:
            set_data(getattr(module, key), value)
        else:
            setattr(module, key, value)


def _applies(name: str, module: torch.nn.Module) -> bool:
    if name == "cell_list":
        return isinstance(module, torch.nn.Sequential)
    is_convolution = hasattr(module, "groups")
    return name == "cls_name" or is_convolution or (name == "has_bias" and isinstance(module, torch.nn.Linear))


def as_cell(value: Any) -> Any:
    """`value` with its attributes under MindSpore's names, such as `gamma`. Anything but a module is unchanged."""
    return _CellView(value) if isinstance(value, torch.nn.Module) else value


@functools.cache
def _runtime_classes() -> dict[type, type]:
    classes = [cls for cls in vars(nn).values() if isinstance(cls, type) and issubclass(cls, Module)]
    stock = {cls: next(base for base in cls.__mro__ if base.__module__.startswith("torch.")) for cls in classes}
    # Where several derive from one stock class, the one closest to it is the one that gets lowered.
    ranked = sorted(classes, key=lambda cls: (cls.__name__ == stock[cls].__name__, -len(cls.__mro__)))
    return {stock[cls]: cls for cls in ranked}


def cell_type(value: object) -> type:
    """`type(value)`, except that a stock layer gives the runtime class that stands for the same MindSpore layer."""
    return _runtime_classes().get(type(value), type(value))


def is_instance(value: object, classes: Any) -> bool:
    """`isinstance`, with `nn.Linear` counted as a `Dense`, and so on."""
    return isinstance(value, classes) or (cell_type(value) is not type(value) and issubclass(cell_type(value), classes))

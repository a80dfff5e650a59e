"""See a stock torch layer as the MindSpore layer that it was converted from."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch

from .. import methods, nn
from .._base.origin import RUNTIME
from .._cell import cells
from .._cell.forward import existing_options
from .._cell.module import Module
from .._state import param_info
from .._state.parameters import is_parameter, name_of, set_data, set_name
from .._state.records import authored_name, leaf_names
from .cell_members import LATER_SETTINGS, MEMBERS, SETTINGS, change_setting, with_height

__all__ = ["as_cell", "cell_type", "construct_of", "is_instance", "reflected"]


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
_OF_AN_AXIS = ("dilation", "kernel_size", "padding", "stride")
_TORCH_METHODS = {
    "children", "cpu", "cuda", "eval", "forward", "half", "modules", "named_children", "named_modules",
    "named_parameters", "parameters", "train", "type", "zero_grad",
}  # fmt: skip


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
        if name in MEMBERS and _is_built_in(getattr(type(module), name, Module)):
            return MEMBERS[name](module)
        if name in vars(module).get(LATER_SETTINGS, ()):
            return vars(module)[LATER_SETTINGS][name]
        if name in _OF_AN_AXIS and type(module) in (torch.nn.Conv1d, torch.nn.ConvTranspose1d):
            return with_height(module, name)
        if key == name and _is_only_torchs(module, name):
            raise AttributeError(f"{cell_type(module).__name__} has no attribute {name!r} in MindSpore")
        if name == "padding" and not isinstance(module, Module) and _applies(name, module):
            return 0 if isinstance(module.padding, str) else module.padding[0]
        if isinstance(module, Module) or hasattr(module, key):
            return getattr(module, key)
        if name in cells.METHODS:
            return functools.partial(cells.METHODS[name], module)
        if name in _DERIVED and hasattr(cell_type(module), "_mindspore_names") and _applies(name, module):
            return _DERIVED[name](module)
        return getattr(module, name)

    def __setattr__(self, name: str, value: Any) -> None:
        module, key = self._module, self._key(name)
        if name in SETTINGS and _is_built_in(type(module)) and type(module) is not Module:
            change_setting(module, cell_type(module).__name__, name, value)
            return
        if name in _TORCH_METHODS and key == name and callable(getattr(module, name)):
            key = f"{name}_"
        if name == "cell_list" or isinstance(value, torch.nn.Module):
            cells.keep_running(module)
        is_data = isinstance(value, torch.Tensor) and not isinstance(value, torch.nn.Parameter)
        if is_data and module._parameters.get(key) is not None:
            set_data(getattr(module, key), value)
        else:
            setattr(module, key, value)


def _is_built_in(definition: Any) -> bool:
    return f"{definition.__module__}.".startswith(("torch.", RUNTIME))


def _is_only_torchs(module: torch.nn.Module, name: str) -> bool:
    is_method = name in _TORCH_METHODS and callable(getattr(module, name))
    return is_method or leaf_names(module).get(name, name) != name


def _applies(name: str, module: torch.nn.Module) -> bool:
    if name == "cell_list":
        return isinstance(module, torch.nn.Sequential)
    is_convolution = hasattr(module, "groups")
    return name == "cls_name" or is_convolution or (name == "has_bias" and isinstance(module, torch.nn.Linear))


def as_cell(value: Any) -> Any:
    """`value` with its attributes under MindSpore's names, such as `gamma`. Anything but a module is unchanged."""
    return _CellView(value) if isinstance(value, torch.nn.Module) else value


def construct_of(cell: Any) -> Any:
    """`cell.construct`, which unlike a call of the cell leaves out its `bprop` and its own `to_float`."""
    if not isinstance(cell, torch.nn.Module):
        return cell.forward if isinstance(cell, type) and issubclass(cell, torch.nn.Module) else cell.construct
    return functools.partial(type(cell).forward, cell) if existing_options(cell) else cell.forward


def _further_method(name: str) -> Any:
    from ..methods import _further

    return getattr(_further, name) if name in _further.__all__ else None


class _TensorView:
    def __init__(self, tensor: torch.Tensor) -> None:
        self.__dict__["_tensor"] = tensor

    def __getattr__(self, name: str) -> Any:
        tensor = self._tensor
        if name in ("name", "set_data") and not is_parameter(tensor):
            raise AttributeError(f"Only a parameter has {name!r}")
        if name in param_info.READERS and (is_parameter(tensor) or name == "has_init"):
            return param_info.READERS[name](tensor)
        if name == "param_info":
            return None
        if name in ("name", "size"):
            return name_of(tensor) if name == "name" else tensor.numel()
        method = set_data if name == "set_data" else vars(methods).get(name) or _further_method(name)
        if method is None and callable(getattr(tensor, name)):
            raise AttributeError(f"mindspore.Tensor.{name} is not supported by mstorch, or does not exist")
        return functools.partial(method, tensor) if method else getattr(tensor, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "name":
            set_name(self._tensor, value)
        elif name == "param_info":
            param_info.take_info(self._tensor, value)
        else:
            setattr(self._tensor, name, value)


def reflected(value: Any) -> Any:
    """`value` as `getattr`, `hasattr` and `setattr` saw it in MindSpore, if it is a tensor or a module."""
    return _TensorView(value) if isinstance(value, torch.Tensor) else as_cell(value)


@functools.cache
def _runtime_classes() -> dict[type, type]:
    classes = [cls for cls in vars(nn).values() if isinstance(cls, type) and issubclass(cls, Module)]
    stock = {cls: next(base for base in cls.__mro__ if base.__module__.startswith("torch.")) for cls in classes}
    # Where several derive from one stock class, the one closest to it is the one that gets lowered.
    ranked = sorted(classes, key=lambda cls: (cls.__name__ == stock[cls].__name__, -len(cls.__mro__)))
    namesakes = {vars(torch.nn)[cls.__name__]: cls for cls in classes if cls.__name__ in vars(torch.nn)}
    derived = {stock[cls]: cls for cls in ranked if stock[cls] is not torch.nn.Module}
    return namesakes | derived | {torch.nn.Linear: nn.Dense}  # MindSpore has a `Linear` too, which few use


def cell_type(value: object) -> type:
    """`type(value)`, except that a stock layer gives the runtime class that stands for the same MindSpore layer."""
    return _runtime_classes().get(type(value), type(value))


def is_instance(value: object, classes: Any) -> bool:
    """`isinstance`, with `nn.Linear` counted as a `Dense`, and so on."""
    return isinstance(value, classes) or (cell_type(value) is not type(value) and issubclass(cell_type(value), classes))

"""The base class of converted cells."""

from __future__ import annotations

import functools
import inspect
import threading
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, TypeVar

import torch

from .._base import settings
from .._base.devices import current_device
from .._base.origin import RUNTIME
from .._base.programs import call_cell
from .._base.running import running
from .._state.keys import with_torch_keys
from .._state.parameters import ParameterTuple, set_data
from .._state.records import authored_name, claim, is_new, marked, record_of
from .._state.tensors import leaves, map_tensors
from . import cells, inquiries
from .blocks import compile_if_requested
from .forward import forward_options
from .recompute.holders import Markable, note_holder

_Self = TypeVar("_Self", bound="Module")


class _Building(threading.local):
    depth = 0  # how many constructors of the program's cells are running


_building = _Building()


def _counted(init: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(init)
    def __init__(*args: Any, **kwargs: Any) -> None:
        if torch.compiler.is_compiling():
            return init(*args, **kwargs)
        _building.depth += 1
        try:
            return init(*args, **kwargs)
        finally:
            _building.depth -= 1

    vars(__init__)["__signature__"] = inspect.signature(init)  # `getfullargspec` does not unwrap
    return __init__


class Module(torch.nn.Module):
    """A `torch.nn.Module` with what a Cell does differently.

    It starts in inference mode, keeps tensor attributes as buffers outside the `state_dict`, treats assignment to a
    parameter as an update, and knows its parameters' MindSpore names. `device` is where its constants belong.

    A runtime layer lists the stock class first, `class Dense(torch.nn.Linear, Module)`, and may set
    `_mindspore_names`, which maps torch's keys to MindSpore's. The MindSpore names then work as attributes too.
    """

    _mindspore_names: ClassVar[Mapping[str, str] | None] = None
    _torch_keys: ClassVar[Mapping[str, str]] = {}
    auto_prefix: bool
    device: torch.device
    # What subclasses read, and may set. None of it changes what a call computes.
    phase = "train"
    param_prefix = ""
    bprop_debug = False
    requires_grad = False

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "__init__" in vars(cls) and not cls.__module__.startswith(RUNTIME):
            cls.__init__ = _counted(cls.__init__)  # type: ignore[method-assign]
        if (names := cls.__dict__.get("_mindspore_names")) is not None:
            cls._torch_keys = {name: key for key, name in names.items() if name != key}
            for name, key in cls._torch_keys.items():
                setattr(cls, name, alias(key))

    def __init__(self, auto_prefix: bool = True, flags: Mapping[str, Any] | None = None) -> None:
        super().__init__()
        self.__dict__.update(training=False, auto_prefix=auto_prefix, device=current_device())
        if flags:
            cells.add_flags(self, **flags)
        if hasattr(type(self), "bprop"):
            forward_options(self)
        compile_if_requested(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)  # type: ignore[no-untyped-call]
        for part in (*state.values(), *self._modules.values()):
            note_holder(self, part)

    @property
    def cls_name(self) -> str:
        return type(self).__name__

    @property
    def parameter_layout_dict(self) -> dict[str, tuple[Any, ...]]:
        return cells.parameter_layouts(self)

    @property
    def _auto_prefix(self) -> bool:
        return self.auto_prefix

    def _get_attr_from_cell(self, network: Any) -> None:
        """MindSpore hands compiler options on from a wrapped cell here."""

    @property
    def _primitives(self) -> dict[str, Markable]:
        return {name: value for name, value in vars(self).items() if isinstance(value, Markable)}

    def __setattr__(self, name: str, value: Any) -> None:
        if "_parameters" not in self.__dict__:
            super().__setattr__(name, value)
            return
        name = self._torch_keys.get(name, name)
        if isinstance(value, torch.nn.Parameter):
            self._set_parameter(name, value)
        elif isinstance(value, torch.Tensor):
            # What `__init__` computes from a parameter is a constant, unless a gradient function is recording.
            is_constant = not torch.compiler.is_compiling() and _building.depth > 0 and not running.gradient_depth
            self._set_tensor(name, value.detach() if is_constant and value.grad_fn else value)
        elif self._parameters.get(name) is not None and isinstance(value, int | float):
            self._set_tensor(name, torch.full_like(getattr(self, name), value))
        else:
            self._set_object(name, value)

    def _set_parameter(self, name: str, value: torch.nn.Parameter) -> None:
        if name in self._buffers and name in self._torch_keys.values():
            set_data(self._buffers[name], value)
            return
        super().__setattr__(name, value)
        if is_new(self, name, value):
            claim(self)

    def _set_tensor(self, name: str, value: torch.Tensor) -> None:
        if self._parameters.get(name) is not None or (name in self._torch_keys.values() and name in self._buffers):
            set_data(getattr(self, name), value)
        elif name in self._buffers:
            self._buffers[name] = value
        elif hasattr(type(self), name):
            object.__setattr__(self, name, value)
        else:
            for store in (self.__dict__, self._parameters, self._modules):
                store.pop(name, None)
            self.register_buffer(name, value, persistent=False)

    def _set_object(self, name: str, value: Any) -> None:
        if name in self._non_persistent_buffers_set:
            delattr(self, name)
        if not isinstance(value, torch.nn.Module):
            self._modules.pop(name, None)
        super().__setattr__(name, value)
        note_holder(self, value)
        if isinstance(value, ParameterTuple):
            self._hold(name, value)
        elif isinstance(value, torch.nn.Module):
            if self.auto_prefix:
                cells.rename_parameters(value, f"{authored_name(name)}.")
            else:
                for module in value.modules():
                    claim(module)
            if type(value) in (torch.nn.Sequential, torch.nn.ModuleList):  # code that restores a mode reads this
                value.training = any(module.training for module in value.modules() if isinstance(module, Module))
            # Members that join an empty container later get no prefix.
            is_container = isinstance(value, torch.nn.Sequential | torch.nn.ModuleList | torch.nn.ModuleDict)
            if not self.auto_prefix or (is_container and next(value.parameters(), None) is None):
                cells.check_names_at_first_call(self)

    def _hold(self, attribute: str, members: ParameterTuple) -> None:
        """List the members under their own names. Those that no module stores yet are stored here."""
        held = self.__dict__.setdefault(cells.HELD, {})
        for index, member in enumerate(members):
            record = marked(member) or record_of(member)
            if record is None:
                continue
            if record.name is None:
                record.name = f"Parameter${sum(key.startswith('Parameter$') for key in held) + 1}"
            held[record.name] = len(self._parameters), ParameterTuple([member])
            if record.module() is None and isinstance(member, torch.nn.Parameter):
                self.register_parameter(f"{attribute}_{index}", member)
        claim(self)

    def _apply(self: _Self, fn: Callable[[torch.Tensor], torch.Tensor], recurse: bool = True) -> _Self:
        """Let `.to()` and `.cuda()` also move `device`, and the tensors and modules in plain containers."""

        def move(x: torch.Tensor) -> torch.Tensor:
            return x if isinstance(x, torch.nn.Parameter) else fn(x)

        super()._apply(fn, recurse)  # type: ignore[no-untyped-call]
        for name, value in self.__dict__.items():
            if name == "device" and isinstance(value, torch.device):
                self.__dict__[name] = fn(torch.empty(0, device=value)).device
            elif type(value) in (list, tuple, dict) and name not in _TORCH_STATE:
                items = leaves(value)
                if any(isinstance(item, torch.Tensor) for item in items):
                    self.__dict__[name] = map_tensors(move, value)
                for item in items:
                    if isinstance(item, torch.nn.Module) and not any(module is self for module in item.modules()):
                        item._apply(fn, recurse)
        return self

    def load_state_dict(self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False) -> Any:
        """A weight may have torch's key or MindSpore's name."""
        return super().load_state_dict(with_torch_keys(self, state_dict), strict, assign)

    def extra_repr(self) -> str:
        describe = getattr(self, "extend_repr", None)
        return str(describe()) if describe else super().extra_repr()


def watch_cells() -> None:
    """Only the global modes pay for seeing where a program begins: the method exists while it is needed."""
    if settings._get_parallel_mode() in settings.GLOBAL_MODES or running.instead_of_programs:
        Module.__call__ = call_cell  # type: ignore[method-assign]
    elif "__call__" in vars(Module):
        del Module.__call__


settings.followers.append(watch_cells)


def alias(attribute: str) -> Any:
    """A second name for an attribute, such as MindSpore's `in_channels` for torch's `in_features`."""
    return property(lambda self: getattr(self, attribute), lambda self, value: setattr(self, attribute, value))


_TORCH_STATE = frozenset({*vars(torch.nn.Module()), cells.HELD})

for _name, _function in inquiries.METHODS.items():
    setattr(Module, _name, _function)

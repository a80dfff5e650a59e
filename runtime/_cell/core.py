"""What a cell does to values. `module.py` adds parameter names and all that wraps a call."""

from __future__ import annotations

import functools
import inspect
import threading
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, TypeVar

import torch

from .._base.devices import current_device
from .._base.origin import RUNTIME
from .._base.running import running
from .._base.steps import default_device_back
from .._state.parameters import set_data
from .._state.tensors import tensors_in
from . import unlisted
from .modes import UNCHOSEN, adopt, stock_members

_Self = TypeVar("_Self", bound="Core")
_META = torch.device("meta")


class _Building(threading.local):
    depth = 0  # how many constructors of the program's cells are running


building = _Building()


def _counted(init: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(init)
    def __init__(*args: Any, **kwargs: Any) -> None:
        if torch.compiler.is_compiling():
            return init(*args, **kwargs)
        building.depth += 1
        try:
            with default_device_back():
                return init(*args, **kwargs)
        finally:
            building.depth -= 1

    vars(__init__)["__signature__"] = inspect.signature(init)  # `getfullargspec` does not unwrap
    return __init__


def alias(attribute: str) -> Any:
    """A second name for an attribute, such as MindSpore's `in_channels` for torch's `in_features`."""
    return property(lambda self: getattr(self, attribute), lambda self, value: setattr(self, attribute, value))


class Core(torch.nn.Module):
    """Starts in inference mode, keeps tensor attributes as buffers, and updates a parameter that is assigned to."""

    _mindspore_names: ClassVar[Mapping[str, str] | None] = None
    _torch_keys: ClassVar[Mapping[str, str]] = {}
    auto_prefix: bool
    device: torch.device  # where its constants belong

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "__init__" in vars(cls) and not cls.__module__.startswith(RUNTIME):
            cls.__init__ = _counted(cls.__init__)  # type: ignore[method-assign]
        if (names := cls.__dict__.get("_mindspore_names")) is not None:
            cls._torch_keys = {name: key for key, name in names.items() if name != key}
            for name, key in cls._torch_keys.items():
                setattr(cls, name, alias(key))

    def __init__(self, auto_prefix: bool = True) -> None:
        super().__init__()
        self.__dict__.update({UNCHOSEN: True}, training=False, auto_prefix=auto_prefix, device=current_device())

    @property
    def cls_name(self) -> str:
        return type(self).__name__

    def train(self: _Self, mode: bool = True) -> _Self:
        for module in (self, *(each for child in self.children() for each in stock_members(child))):
            module.__dict__.pop(UNCHOSEN, None)
        return super().train(mode)

    def __setattr__(self, name: str, value: Any) -> None:
        if "_parameters" not in self.__dict__:
            super().__setattr__(name, value)
            return
        name = self._torch_keys.get(name, name)
        is_statistic = name in self._buffers and name in self._torch_keys.values()
        if isinstance(value, torch.nn.Parameter) and not is_statistic:
            self._set_parameter(name, value)
        elif isinstance(value, torch.Tensor):
            # What `__init__` computes from a parameter is a constant, unless a gradient function is recording.
            is_constant = not torch.compiler.is_compiling() and building.depth > 0 and not running.gradient_depth
            self._set_tensor(name, value.detach() if is_constant and value.grad_fn else value, is_statistic)
        elif self._parameters.get(name) is not None and isinstance(value, int | float):
            set_data(getattr(self, name), torch.full_like(getattr(self, name), value))
        else:
            self._set_object(name, value)

    def _set_parameter(self, name: str, value: torch.nn.Parameter) -> None:
        super().__setattr__(name, value)

    def _set_tensor(self, name: str, value: torch.Tensor, is_statistic: bool) -> None:
        if self._parameters.get(name) is not None or (is_statistic and not getattr(self, name).is_meta):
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
        if isinstance(value, torch.nn.Module):
            adopt(self, value)
        else:
            self._modules.pop(name, None)
        super().__setattr__(name, value)

    def _apply(self: _Self, fn: Callable[[torch.Tensor], torch.Tensor], recurse: bool = True) -> _Self:
        """Let `.to()` and `.cuda()` also move `device`, and the tensors and modules in plain containers."""
        before = list(unlisted.places(self))
        super()._apply(fn, recurse)  # type: ignore[no-untyped-call]
        if isinstance(self.__dict__.get("device"), torch.device):
            self.__dict__["device"] = fn(torch.empty(0, device=self.device)).device
        for place in before:
            unlisted.move(self, place, fn, recurse)
        return self

    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        """Constants travel beside the keys, for a model that is built on the meta device."""
        super()._save_to_state_dict(destination, prefix, keep_vars)
        for _, name, value in unlisted.places(self) if hasattr(destination, "_metadata") else ():
            if constants := unlisted.constants_in(value):
                destination._metadata[prefix[:-1]][f"constant {name}"] = [x.detach() for x in constants]

    def _load_from_state_dict(
        self, state: Any, prefix: str, metadata: Any, strict: bool, missing: list[str], *rest: Any
    ) -> None:
        super()._load_from_state_dict(state, prefix, metadata, strict, missing, *rest)
        device = next((x.device for x in tensors_in(state)), None) or current_device()
        if self.__dict__.get("device") == _META and metadata.get("assign_to_params_buffers"):
            for module in self.modules():
                vars(module).update({"device": device} if vars(module).get("device") == _META else {})
        device = own if isinstance(own := self.__dict__.get("device"), torch.device) else device
        for place in list(unlisted.places(self)) if device != _META else ():
            if not unlisted.restore(place, metadata.get(f"constant {place[1]}", []), device):
                missing.append(prefix + place[1])

    def load_state_dict(self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False) -> Any:
        result = super().load_state_dict(state_dict, strict, assign)
        for module in self.modules() if not any(x.is_meta for x in torch.nn.Module.parameters(self)) else ():
            for place in list(unlisted.places(module)):
                if not unlisted.follow_weights(place) and strict:
                    raise RuntimeError(f"No key has the weights that {type(module).__name__}.{place[1]} holds")
        return result

    def extra_repr(self) -> str:
        describe = getattr(self, "extend_repr", None)
        return str(describe()) if describe else super().extra_repr()

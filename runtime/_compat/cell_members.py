"""The members of MindSpore's cells that torch's modules have too, with another meaning."""

from __future__ import annotations

import functools
from collections import OrderedDict
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import torch

from .._base.unsupported import reject
from .._cell import cells
from .._state.parameters import write
from .._state.records import authored_name

SETTINGS = {
    "alpha", "axis", "dilation", "eps", "epsilon", "has_bias", "kernel_size", "momentum", "pad_mode", "padding",
    "stride",
}  # fmt: skip
_EXTRA = "_extra_state"
LATER_SETTINGS = "_mstorch_later_settings"
# These layers hand their settings to a primitive when they are built, and never read them again.
_BUILT_FOR_GOOD = ("AvgPool", "BatchNorm", "Conv", "Dense", "ELU", "LayerNorm", "LogSoftmax", "MaxPool", "Softmax")
_READ_AT_EACH_CALL = {("GroupNorm", "eps"): "eps", ("LeakyReLU", "alpha"): "negative_slope"}


class IncompatibleKeys(NamedTuple):
    missing_keys: list[str]
    unexpected_keys: list[str]


def _own_state(module: torch.nn.Module) -> dict[str, torch.Tensor]:
    own = dict(cells.named_parameters(module, recurse=False))
    for name, buffer in module.named_buffers(recurse=False):
        is_listed = name in module._non_persistent_buffers_set or name.endswith("batches_tracked")
        if not (is_listed or any(buffer is each for each in own.values())):
            own[name] = buffer
    return own


def _overrides(module: torch.nn.Module, method: str) -> bool:
    return getattr(type(module), method) is not getattr(torch.nn.Module, method)


def _children(module: torch.nn.Module, prefix: str) -> list[tuple[torch.nn.Module, str]]:
    return [(each, f"{prefix}{authored_name(name)}.") for name, each in module._modules.items() if each is not None]


def _state_dict(cell: torch.nn.Module, *, destination: Any = None, prefix: str = "", keep_vars: bool = False) -> Any:
    """`keep_vars` changes nothing in MindSpore either, which always gives the parameters themselves."""
    state = OrderedDict() if destination is None else destination
    for hook in cell._state_dict_pre_hooks.values():
        hook(cell, prefix, keep_vars)
    state.update((prefix + name, value) for name, value in _own_state(cell).items())
    if _overrides(cell, "get_extra_state"):
        state[prefix + _EXTRA] = cell.get_extra_state()
    for child, path in _children(cell, prefix):
        _state_dict(child, destination=state, prefix=path, keep_vars=keep_vars)
    for hook in cell._state_dict_hooks.values():
        hook(cell, state, prefix, {})
    return state


def _load(
    module: torch.nn.Module, state: dict[str, Any], prefix: str, keys: IncompatibleKeys, faults: list[str]
) -> None:
    for hook in module._load_state_dict_pre_hooks.values():
        hook(state, prefix, {}, True, *keys, faults)
    own, children = _own_state(module), _children(module, prefix)
    expected = [prefix + name for name in [*own, *[_EXTRA] * _overrides(module, "set_extra_state")]]
    keys.missing_keys.extend(key for key in expected if key not in state)
    paths = tuple(path for _, path in children)
    keys.unexpected_keys.extend(key for key in state if key not in expected and not key.startswith(paths))
    for key in (key for key in expected if key in state):
        if (target := own.get(key.removeprefix(prefix))) is None:
            module.set_extra_state(state[key])
        elif target.numel() == state[key].numel():
            write(target, state[key].reshape(target.shape))
        else:
            faults.append(f"{key} has another shape")
    for child, path in children:
        _load(child, {key: value for key, value in state.items() if key.startswith(path)}, path, keys, faults)
    for hook in module._load_state_dict_post_hooks.values():
        hook(module, keys)


def _load_state_dict(cell: torch.nn.Module, state_dict: Mapping[str, Any], strict: bool = True) -> IncompatibleKeys:
    keys, faults = IncompatibleKeys([], []), list[str]()
    _load(cell, dict(state_dict), "", keys, faults)
    if faults or (strict and any(keys)):
        raise RuntimeError(f"Cannot load the state of {type(cell).__name__}: {'; '.join([str(keys), *faults])}")
    return keys


MEMBERS: dict[str, Callable[[torch.nn.Module], Any]] = {
    "state_dict": lambda cell: functools.partial(_state_dict, cell),
    "load_state_dict": lambda cell: functools.partial(_load_state_dict, cell),
    "_params": lambda cell: OrderedDict(cells.named_parameters(cell, recurse=False)),
}


def with_height(convolution: Any, name: str) -> tuple[int, ...]:
    """MindSpore keeps a 1-D convolution's settings as those of a 2-D one, and a stock layer does not."""
    value = getattr(convolution, name)
    if name != "padding":
        return (1, *value)
    return (0, 0, 0, 0) if isinstance(value, str) else (0, 0, value[0], value[-1])


def change_setting(layer: torch.nn.Module, kind: str, name: str, value: Any) -> None:
    """An assignment to a setting of a built-in layer, whose class MindSpore calls `kind`."""
    if (kind, name) in _READ_AT_EACH_CALL:
        setattr(layer, _READ_AT_EACH_CALL[kind, name], value)
    elif name == "has_bias" and bool(value) == (getattr(layer, "bias", None) is not None):
        pass
    elif name == "has_bias" or not kind.startswith((*_BUILT_FOR_GOOD, "GroupNorm", "LeakyReLU")):
        reject(f"Setting `{name}` on a finished {kind}")
    vars(layer).setdefault(LATER_SETTINGS, {})[name] = value

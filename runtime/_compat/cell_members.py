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

SETTINGS = {
    "alpha", "axis", "dilation", "eps", "epsilon", "has_bias", "kernel_size", "momentum", "pad_mode", "padding",
    "stride",
}  # fmt: skip
LATER_SETTINGS = "_mstorch_later_settings"
# These layers hand their settings to a primitive when they are built, and never read them again.
_BUILT_FOR_GOOD = ("AvgPool", "BatchNorm", "Conv", "Dense", "ELU", "LayerNorm", "LogSoftmax", "MaxPool", "Softmax")
_READ_AT_EACH_CALL = {("GroupNorm", "eps"): "eps", ("LeakyReLU", "alpha"): "negative_slope"}


class IncompatibleKeys(NamedTuple):
    missing_keys: list[str]
    unexpected_keys: list[str]


def _state_dict(cell: torch.nn.Module, *, destination: Any = None, prefix: str = "", keep_vars: bool = False) -> Any:
    """`keep_vars` changes nothing in MindSpore either, which always gives the parameters themselves."""
    state, weights = OrderedDict() if destination is None else destination, dict(cells.named_parameters(cell))
    for path, module in cells.cells_and_names(cell):
        own = dict(cells.named_parameters(module, path, recurse=False))
        for name, buffer in module.named_buffers(path, recurse=False):
            is_listed = name.rpartition(".")[2] in module._non_persistent_buffers_set or name.endswith(
                "batches_tracked"
            )
            own |= {} if is_listed or any(buffer is each for each in weights.values()) else {name: buffer}
        state.update((prefix + name, value) for name, value in own.items())
    return state


def _load_state_dict(cell: torch.nn.Module, state_dict: Mapping[str, Any], strict: bool = True) -> IncompatibleKeys:
    own = _state_dict(cell)
    keys = IncompatibleKeys(
        [key for key in own if key not in state_dict], [key for key in state_dict if key not in own]
    )
    misfits = [key for key in own if key in state_dict and own[key].numel() != state_dict[key].numel()]
    if misfits or (strict and any(keys)):
        raise RuntimeError(f"Cannot load the state of {type(cell).__name__}: {keys}, of another shape: {misfits}")
    for key in own.keys() & state_dict.keys():
        write(own[key], state_dict[key].reshape(own[key].shape))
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

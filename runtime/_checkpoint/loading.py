"""`load_param_into_net`: match a checkpoint's names with a network's."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from typing import Any

import torch

from .. import log
from .._base.deferred import defer, formula_of, is_deferred
from .._cell.cells import get_parameters
from .._state.parameters import name_of, set_data
from .._state.records import current
from .._state.slicing import own_rank, slicing_of
from .sharing import with_replicas_values
from .slices import placed_in_whole

# An optimizer's state has the names and shapes of the weights, behind these prefixes.
_SLOT_PREFIXES = frozenset(
    "accu_grads accum accum_update adam_m adam_v lamb_m lamb_v linear mean_grad mean_square moment moment1 moment2 "  # noqa: SIM905
    "ax_ exp_avg exp_avg_sq exp_avg_sq_col exp_avg_sq_row moments prev stat step_size vhat".split()
)


class MismatchError(RuntimeError):
    """A checkpoint's tensor has another shape or kind than the parameter of its name."""


def load_param_into_net(
    net: torch.nn.Module, parameter_dict: Mapping[str, Any], strict_load: bool = False, remove_redundancy: bool = False
) -> tuple[list[str], list[str]]:
    """The names that the network still lacks, and the names that it had no use for."""
    if remove_redundancy:
        parameter_dict = with_replicas_values(net, parameter_dict)
    params = [(name_of(param), param) for param in get_parameters(net)]
    tensors = {key: value for key, value in parameter_dict.items() if isinstance(value, torch.Tensor)}
    sources, missing = match_names([name for name, _ in params], tensors, strict_load)
    unused = [key for key in parameter_dict if sources.get(key) != key]
    elsewhere = {name for name, param in params if (each := slicing_of(param)) and not each.is_held_by(own_rank())}
    missing = [name for name in missing if name not in elsewhere]
    updates = [(name, x, placed_in_whole(tensors[sources[name]], x)) for name, x in params if name in sources]
    # Everything is checked before anything is written, so a mismatch leaves the network as it was.
    for name, param, value in updates:
        check_fit(name, param, tuple(value.shape), value.dtype, strict_load)
    for _, param, value in updates:
        value = value.detach().reshape(param.shape)
        # A weight that holds values, as one made from an array does, gives them up until it is split.
        if is_deferred(value) and isinstance(param, torch.nn.Parameter) and current(param) is param:
            defer(param, formula_of(value.to(param.device, param.dtype, copy=True)))
        set_data(param, value)
    if missing:
        log.warning("load_param_into_net: %d parameters are not in the checkpoint: %s", len(missing), missing)
    return missing, unused


def match_names(names: list[str], keys: Iterable[str], strict: bool) -> tuple[dict[str, str], list[str]]:
    """The key that fills each name, and the names that none fills."""
    keys = dict.fromkeys(keys)
    sources = {name: name for name in names if name in keys}
    missing = [name for name in names if name not in sources and not name.startswith("accu_grads")]
    while not strict and (prefix := _extra_prefix(missing, keys)) is not None:
        log.warning("load_param_into_net: taking weights from behind the prefix %r", prefix)
        sources |= {name: prefix + name for name in missing if prefix + name in keys}
        missing = [name for name in missing if name not in sources]
    return sources, missing


def _extra_prefix(missing: list[str], keys: Iterable[str]) -> str | None:
    prefixes = (key.removesuffix(name) for name in missing for key in keys if key.endswith(name))
    return next((prefix for prefix in prefixes if _SLOT_PREFIXES.isdisjoint(prefix.split("."))), None)


def check_fit(name: str, param: torch.Tensor, shape: tuple[int, ...], dtype: torch.dtype, strict: bool) -> None:
    is_1d_kernel = len(shape) == 4 and param.ndim == 3 and shape[2] == 1
    axes = (*shape[:2], shape[3]) if is_1d_kernel else shape
    if axes[: param.ndim] != param.shape or math.prod(shape) != param.numel():
        raise MismatchError(f"{name} has the shape {tuple(param.shape)} in the network, but {shape} in the checkpoint")
    is_same_kind = dtype.is_floating_point == param.is_floating_point() and torch.bool not in (dtype, param.dtype)
    if dtype != param.dtype and (strict or not is_same_kind):
        raise MismatchError(f"{name} is {param.dtype} in the network, but {dtype} in the checkpoint")


def _update_param(param: torch.Tensor, new_param: torch.Tensor, strict_load: bool) -> None:
    value = placed_in_whole(new_param, param)
    check_fit(name_of(param), param, tuple(value.shape), value.dtype, strict_load)
    set_data(param, value.detach().reshape(param.shape))


def _get_merged_param_data(net: Any, *names_and_data: Any, param_data: Any = None, **unused: Any) -> Any:
    """A program reads a split weight whole, so nothing is left to merge. Older versions take no table of layouts."""
    return next(x for x in (*names_and_data, param_data) if isinstance(x, torch.Tensor))


def set_cur_net(net: Any) -> None:
    """It tells Ascend's graph engine where to fetch weights from before a save."""

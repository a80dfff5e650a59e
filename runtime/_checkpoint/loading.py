"""`load_param_into_net`: match a checkpoint's names with a network's."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import torch

from .. import log
from .._cells import get_parameters
from .._parameters import name_of, set_data
from .._unsupported import reject

# An optimizer's state has the names and shapes of the weights, behind these prefixes.
_SLOT_PREFIXES = frozenset(
    "accu_grads accum accum_update adam_m adam_v lamb_m lamb_v linear mean_grad mean_square moment moment1 moment2 "  # noqa: SIM905
    "moments stat vhat".split()
)


def load_param_into_net(
    net: torch.nn.Module, parameter_dict: Mapping[str, Any], strict_load: bool = False, remove_redundancy: bool = False
) -> tuple[list[str], list[str]]:
    """The names that the network still lacks, and the names that it had no use for."""
    if remove_redundancy:
        reject("load_param_into_net(remove_redundancy=True)")
    params = [(name_of(param), param) for param in get_parameters(net)]
    keys = [key for key, value in parameter_dict.items() if isinstance(value, torch.Tensor)]
    sources = {name: name for name, _ in params if isinstance(parameter_dict.get(name), torch.Tensor)}
    unused = [key for key in parameter_dict if key not in sources]
    missing = [name for name, _ in params if name not in sources and not name.startswith("accu_grads")]
    while not strict_load and (prefix := _extra_prefix(missing, keys)) is not None:
        log.warning("load_param_into_net: taking weights from behind the prefix %r", prefix)
        sources |= {name: prefix + name for name in missing if prefix + name in keys}
        missing = [name for name in missing if name not in sources]
    # Everything is checked before anything is written, so a mismatch leaves the network as it was.
    updates = [
        (param, _fitted(name, param, parameter_dict[sources[name]], strict_load))
        for name, param in params
        if name in sources
    ]
    for param, value in updates:
        set_data(param, value)
    if missing:
        log.warning("load_param_into_net: %d parameters are not in the checkpoint: %s", len(missing), missing)
    return missing, unused


def _extra_prefix(missing: list[str], keys: list[str]) -> str | None:
    prefixes = (key.removesuffix(name) for name in missing for key in keys if key.endswith(name))
    return next((prefix for prefix in prefixes if _SLOT_PREFIXES.isdisjoint(prefix.split("."))), None)


def _fitted(name: str, param: torch.Tensor, value: torch.Tensor, strict: bool) -> torch.Tensor:
    if value.ndim == 4 and param.ndim == 3 and value.shape[2] == 1:  # a 1-D kernel
        value = value.squeeze(2)
    if value.shape[: param.ndim] != param.shape or value.numel() != param.numel():
        shapes = f"{tuple(param.shape)} in the network, but {tuple(value.shape)} in the checkpoint"
        raise RuntimeError(f"load_param_into_net: {name} has the shape {shapes}")
    is_same_kind = value.is_floating_point() == param.is_floating_point() and torch.bool not in (
        value.dtype,
        param.dtype,
    )
    if value.dtype != param.dtype and (strict or not is_same_kind):
        raise RuntimeError(
            f"load_param_into_net: {name} is {param.dtype} in the network, but {value.dtype} in the checkpoint"
        )
    return value.detach().reshape(param.shape)

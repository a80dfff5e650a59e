"""Drive FSDP2's forward hooks directly. Every private name of FSDP2 that data parallelism needs is here.

FSDP2 times its backward collectives by a unit's inputs and outputs, which can differ between ranks and miss a value
that leaves by another way. So it is shown only an empty tensor, the token, which is handed from unit to unit.
"""

from __future__ import annotations

from typing import Any

import torch

from .._state import mixing
from ..communication._meshes import timeout_on_new_groups

Module = torch.nn.Module

_STATE_PREFIX = "__composable_api"
_FLAGS = ("_is_fsdp_managed_module", "_fsdp_use_orig_params")


def wrap(module: Module, mesh: Any, ignored: set[torch.nn.Parameter], **options: Any) -> Any:
    """The runtime's only call of `fully_shard`, which may join several axes in a group of its own."""
    from torch.distributed.fsdp import fully_shard

    with timeout_on_new_groups():
        return fully_shard(module, mesh=mesh, ignored_params=ignored, **options)


def sum_gradients(unit: Any) -> None:
    """FSDP2 would average them."""
    unit.set_gradient_divide_factor(1.0)
    unit.set_force_sum_reduction_for_comms(True)


def is_unit(module: Module) -> bool:
    from torch.distributed.fsdp import FSDPModule

    return isinstance(module, FSDPModule)


def own_class(unit: Module) -> type[Module]:
    """`fully_shard` makes a subclass of `FSDPModule` and the unit's class."""
    return type(unit).__bases__[-1]


def without_state(attributes: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in attributes.items() if not key.startswith(_STATE_PREFIX)}


def forget(unit: Module) -> None:
    """Let `fully_shard` take this module again."""
    from torch.distributed._composable_state import _module_state_mapping

    del _module_state_mapping[unit]
    for key in vars(unit).keys() - without_state(vars(unit)).keys():
        del vars(unit)[key]


def _without_modes(token: torch.Tensor) -> torch.Tensor:
    """FSDP2's backward work needs no watching. Autograd puts the modes back when it has run the token's node."""
    if token.grad_fn:
        token.register_hook(lambda _: mixing.switch_off())
    return token


class Engine:
    """FSDP2's side of one unit. Parents come first, since FSDP2 takes the first unit that it starts for the root."""

    def __init__(self, unit: Any) -> None:
        self._unit, self._state = unit, unit._get_fsdp_state()
        if len(self._state._modules) > 1:
            raise ValueError("`parallelize` must give `fully_shard` one module at a time, not a list")
        self._state._lazy_init()
        self._state._pre_forward_hook_handle.remove()
        self._state._post_forward_hook_handle.remove()
        group = self._state._fsdp_param_group
        self._params = group.fsdp_params if group else []
        if group:
            # Between passes the modules hold the parts anyway, and a copy of them must hold nothing of FSDP2's.
            hooks = group._module_to_pre_save_state_dict_hook_handle, group._module_to_pre_load_state_dict_hook_handle
            for handle in (handle for handles in hooks for handle in handles.values()):
                handle.remove()
        for param in self._params:
            param._post_load_hook_handle.remove()
        for module in unit.modules():
            for flag in _FLAGS:
                vars(module).pop(flag, None)
        sum_gradients(unit)

    @property
    def policy(self) -> Any:
        """The unit's `MixedPrecisionPolicy`."""
        return self._state._mp_policy

    def sharded(self) -> list[torch.nn.Parameter]:
        """In the order in which they are gathered."""
        return [param.sharded_param for param in self._params]

    def gathered(self) -> list[torch.nn.Parameter]:
        return [param.unsharded_param for param in self._params]

    def padded_sizes(self) -> list[int]:
        return [param.padded_sharded_param_size.numel() for param in self._params]

    def enter(self, token: torch.Tensor) -> torch.Tensor:
        """Gather the weights. When the backward pass has passed the result, FSDP2 reduces their `.grad`."""
        (result,), _ = self._state._pre_forward(self._unit, (token,), {})
        return _without_modes(result)

    def prefetch(self) -> None:
        """Start the gather that `enter` would make. `rest` drops it if nothing does."""
        if group := self._state._fsdp_param_group:
            group.unshard(async_op=True)

    def leave(self, token: torch.Tensor, frees: bool) -> torch.Tensor:
        """If the weights are freed, FSDP2 gathers them again when the backward pass reaches the result."""
        group = self._state._fsdp_param_group
        usual = group and group.post_forward_mesh_info
        if group and not frees:
            group.post_forward_mesh_info = None
        result: torch.Tensor = self._state._post_forward(self._unit, (), _without_modes(token.clone()))
        if group:
            group.post_forward_mesh_info = usual
        return result

    def rest(self) -> None:
        """At the end of a pass, also of one that had no backward pass or that raised."""
        state, group = self._state, self._state._fsdp_param_group
        idle = type(state._training_state).IDLE
        state._training_state, state._state_ctx.iter_forward_root = idle, None
        state._state_ctx.post_backward_final_callback_queued = False
        state._comm_ctx.post_forward_order.clear()
        if group:
            group._training_state = idle
            group.finalize_backward()
            group.reshard()

"""Hand a data-parallel network to FSDP2."""

from __future__ import annotations

import functools
import weakref
from collections.abc import Mapping, Sequence
from typing import Any

import torch
import torch.distributed as dist

from .._devices import notice
from .._parameters import name_of
from .._records import Record, claim, current, marked
from .._shards import is_distributed, is_split, local
from .._tensors import leaves, map_tensors
from ..communication._failures import Advice
from . import gathered, mixing, settings

_SUMS_GRADIENTS = "_mstorch_sums_gradients"
_LIKELY_CAUSE = (
    "The weights are sharded, so evaluating, saving or reading them needs all ranks: move that call out of "
    "`if rank == 0:`, or turn optimizer sharding off."
)

_replaced: weakref.WeakValueDictionary[int, torch.Tensor] = weakref.WeakValueDictionary()
_roots: weakref.WeakSet[torch.nn.Module] = weakref.WeakSet()
# The weights whose gradients FSDP2 leaves alone.
_unreduced: weakref.WeakSet[Record] = weakref.WeakSet()


@functools.cache
def mesh_of(device_type: str, shape: tuple[int, int], group: object) -> Any:
    """Cached, because FSDP2 compares meshes by identity. `group` keeps a mesh from outliving its process group."""
    from torch.distributed.device_mesh import init_device_mesh

    with torch.device("cpu"):
        return init_device_mesh(device_type, shape, mesh_dim_names=("replicate", "shard"))


def _shard_count() -> int:
    ranks, wanted = dist.get_world_size(), settings.get_auto_parallel_context("optimizer_weight_shard_size")
    if wanted > 0 and ranks % wanted:
        notice(f"optimizer_weight_shard_size={wanted} does not divide the {ranks} ranks, so all of them share")
    return int(wanted) if wanted > 0 and ranks % wanted == 0 else ranks


def shard(
    units: Mapping[torch.nn.Module, Sequence[torch.nn.Parameter]], split_weights: bool, reduces: bool = True
) -> None:
    """Wrap each unit. Unless `split_weights`, every rank keeps whole weights and may evaluate or save alone.

    Unless `reduces`, each rank's own gradients stay whole and unsummed, for `gathered.take_gradient`.
    """
    from torch.distributed.fsdp import fully_shard

    weights = [weight for own in units.values() for weight in own]
    ranks, shards = dist.get_world_size(), _shard_count() if split_weights else 1
    mesh = mesh_of(weights[0].device.type, (ranks // shards, shards), dist.group.WORLD)
    wanted = set(map(id, weights))
    inner = {module for unit in units for module in unit.modules() if module is not unit}
    for unit in units:
        ignored = {weight for weight in unit.parameters() if id(weight) not in wanted and not is_distributed(weight)}
        wrapped: Any = fully_shard(
            unit, mesh=mesh["shard"] if shards == ranks else mesh, reshard_after_forward=True, ignored_params=ignored
        )
        wrapped.set_gradient_divide_factor(1.0)
        wrapped.set_force_sum_reduction_for_comms(True)
        if not reduces:
            wrapped.set_requires_gradient_sync(False, recurse=False)
        gathered.watch(unit, units[unit], is_outermost=unit not in inner)
        unit.register_forward_hook(without_views, prepend=True)
        _roots.add(unit)
    for module in {module for unit in units for module in unit.modules()}:
        claim(module)
        if any(map(is_distributed, module.parameters(recurse=False))) and module not in units:
            module.register_forward_pre_hook(_gather, prepend=True)
            module.register_forward_hook(_release, always_call=True)
    for weight in weights:
        setattr(current(weight), _SUMS_GRADIENTS, True)
        _forward_reads(weight, current(weight))
        weight.grad, _replaced[id(weight)] = None, weight
        if not reduces and (record := marked(weight)):
            _unreduced.add(record)
    if shards > 1:
        notice(f"FSDP2 splits the weights between {shards} ranks")
        Advice.text = _LIKELY_CAUSE
    mixing.allow([weight for weight in weights if is_split(current(weight))])


def without_views(unit: torch.nn.Module, args: Any, output: Any) -> Any:
    """Copy the outputs that FSDP2 would spoil.

    A write into a view would drop the hook with which it gathers the unit for the backward pass. And it is about to
    free the gathered weights, which a cell may return, as for a penalty.
    """
    freed = set(map(_memory, unit.parameters()))

    def is_unsafe(x: torch.Tensor) -> bool:
        return (x.requires_grad and x._is_view()) or _memory(x) in freed

    if not any(isinstance(x, torch.Tensor) and is_unsafe(x) for x in leaves(output)):
        return output
    return map_tensors(lambda x: x.clone() if is_unsafe(x) else x, output)


def _memory(x: torch.Tensor) -> torch.UntypedStorage | None:
    return local(x).untyped_storage() if x.layout is torch.strided else None


def is_unreduced(weight: torch.Tensor) -> bool:
    record = marked(weight)
    return record is not None and record in _unreduced


def sums_gradients(weight: torch.Tensor) -> bool:
    """Whether `shard` wrapped this weight. Stock `fully_shard` averages instead."""
    return getattr(weight, _SUMS_GRADIENTS, False)


def managed_weights() -> list[torch.nn.Parameter]:
    return [weight for root in _roots for weight in root.parameters()]


def check_no_stray_gradient() -> None:
    """After a backward pass: a gradient that reached a replaced object is one that FSDP2 has missed."""
    for old in _replaced.values():
        if old.grad is not None:
            raise RuntimeError(f"The loss reads {name_of(old)} through a list, which the first step's loss did not do")


def _forward_reads(old: torch.Tensor, new: torch.Tensor) -> None:
    """Programs keep lists of the objects that FSDP2 replaced. Reading one must never give stale values."""
    if is_split(new):
        retire(old)
    else:
        old.data = local(new.detach())


def retire(old: torch.Tensor) -> None:
    """Free a replaced weight's memory, and leave values that cannot pass for real ones."""
    old.data = old.new_full((), torch.nan if old.is_floating_point() else 0).expand(old.shape)


def _gather(module: torch.nn.Module, args: Any) -> None:
    """A part of a unit may be called by itself, as in `net.encoder(x)`, when FSDP2 has gathered nothing."""
    stored: dict[str, Any] = module._parameters
    shards = {key: weight for key, weight in stored.items() if is_distributed(weight)}
    if shards:
        from torch.distributed.tensor import Partial

        module.__dict__["_mstorch_shards"] = shards
        for key, weight in shards.items():
            is_local = not (is_split(weight) or torch.is_grad_enabled())
            stored[key] = (
                local(weight) if is_local else weight.full_tensor(grad_placements=[Partial()] * weight.device_mesh.ndim)
            )


def _release(module: torch.nn.Module, args: Any, output: Any) -> None:
    module._parameters.update(module.__dict__.pop("_mstorch_shards", {}))

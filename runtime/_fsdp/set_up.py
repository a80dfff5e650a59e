"""Split a network's weights, through the project's `parallelize` or the default one."""

from __future__ import annotations

import atexit
import contextlib
import dataclasses
import functools
import os
import runpy
import sys
import weakref
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist

from .._base import settings
from .._base.devices import notice
from .._cell.forward import existing_options
from .._state import mixing
from .._state.first_values import Verdict, verdicts
from .._state.records import Record, all_current, claim, marked, record_of
from .._state.shards import IDLE, Splitting, is_distributed
from ..communication._failures import Advice
from ..communication._meshes import device_mesh
from . import access, choosing, joining
from .agreement import ADVICE, Want, checksums, digest
from .engine import Engine, is_unit, own_class, wrap
from .mode import WholeWeights
from .passes import Now, all_agree, meet
from .standing_in import stand_ins, take_first
from .units import unit_class
from .weights import UNIT, Network, Unit, Weight, decided, networks

__all__ = ["parallelize_with", "recompute_with"]

Module = torch.nn.Module
PathLike = str | os.PathLike[str]
Parallelize = Callable[[Module, Any], object]

_split_before: weakref.WeakSet[Record] = weakref.WeakSet()


def _by_default(model: Module, mesh: Any) -> None:
    whole = choosing.whole_weights(model)
    for unit in (*choosing.blocks(model), model):
        wrap(unit, mesh, whole)


class _Project:
    parallelize: Parallelize | Path = _by_default


def parallelize_with(parallelize: Parallelize | PathLike, relative_to: PathLike | None = None) -> None:
    """Name the function `parallelize(model, mesh)` that is to split the weights, or the file that defines it.

    The file's path starts in the folder of the file `relative_to`.
    """
    folder = Path(relative_to).resolve().parent if relative_to else Path.cwd()
    _Project.parallelize = parallelize if callable(parallelize) else folder / parallelize


def recompute_with(block: Module, checkpoint: Callable[..., Any]) -> None:
    """If `block` is marked for recomputation, let `checkpoint(forward, *inputs)` do that."""
    if (options := existing_options(block)) and options.recompute:
        options.recompute = dataclasses.replace(options.recompute, through=checkpoint)


@functools.cache
def _names_in(path: Path, changed: int) -> dict[str, Any]:
    return runpy.run_path(str(path))


def projects_file() -> tuple[Path, dict[str, Any]] | None:
    """The file that the program has named, with what it defines."""
    path = _Project.parallelize
    return (path, _names_in(path, path.stat().st_mtime_ns)) if isinstance(path, Path) and path.is_file() else None


def _parallelize() -> Parallelize:
    if not isinstance(path := _Project.parallelize, Path):
        return path
    if (found := projects_file()) is None:
        raise FileNotFoundError(f"{path} is to split the weights, but is missing. `mstorch convert` writes it.")
    if not callable(function := found[1].get("parallelize")):
        raise TypeError(f"{path} must define the function parallelize(model, mesh)")
    return function  # type: ignore[no-any-return]


def keep_whole(weights: Sequence[torch.Tensor]) -> None:
    """Other ranks hold other values of these weights."""
    choosing.own_values.update(record for weight in weights if (record := record_of(weight)))


def split_for_training(weights: Sequence[torch.Tensor]) -> None:
    """All ranks call this together."""
    if Now.running is not None:
        return
    joining.notice_replaced()
    undecided = [x for x in weights if not hasattr(x, IDLE) and marked(x) not in decided]
    with mixing.suspended():
        fresh = [x for x in all_current(undecided) if choosing.can_split(x) and record_of(x)]
        if not fresh:
            return
        split_networks_of(fresh)
    joining.let_optimizers_follow()


def split_networks_of(weights: Sequence[torch.Tensor]) -> None:
    # A weight that has been thawed or added joins the network that it belongs to.
    while touched := _touched_by(models := choosing.networks_of(weights)):
        weights = [*weights, *(weight.original for network in touched for weight in network.weights())]
        for network in touched:
            joining.make_whole(network)
    for model in models:
        _split(model)
    decided.update(record for x in weights if (record := marked(x)))


def _touched_by(models: Sequence[Module]) -> list[Network]:
    modules = {module for model in models for module in model.modules()}
    return [network for network in networks.values() if not modules.isdisjoint(network.model.modules())]


def _split(model: Module) -> None:
    for module in model.modules():
        claim(module)
    if any(map(is_distributed, model.parameters())):
        return  # the program has called `fully_shard` by itself
    later = _make_equal(model)
    decided.update(record for x in model.parameters() if x.requires_grad and (record := marked(x)))
    weights = [x for x in model.parameters() if choosing.can_split(x)]
    if not weights:
        return
    before = {(module, key): x for module in model.modules() for key, x in module._parameters.items() if x is not None}
    mesh = _mesh(weights[0].device.type, _shard_count(), dist.group.WORLD)
    with torch.inference_mode(False), torch.no_grad():
        for weight in (x for x in weights if x not in later):
            weight.data = weight.data.contiguous()
        with stand_ins(before, later):
            _parallelize()(model, mesh)
        network = _take_over(model, before)
    plan = [[tuple(weight.sharded.shape) for weight in unit.weights] for unit in network.units]
    if not all_agree(Want.SET_UP, value=digest(plan)):
        raise RuntimeError("`parallelize` must make the same units on all ranks")
    if any(plan):
        notice(f"FSDP2 splits the weights between {mesh.shape[-1]} ranks")


def _make_equal(model: Module) -> dict[torch.Tensor, Verdict]:
    """Weights start from rank 0's. Those that were split before, and have come to differ, stay whole.

    Returns the deferred ones, which get rank 0's values only in parts.
    """
    weights = [x for x in model.parameters() if choosing.can_split(x)]
    if not all_agree(Want.SET_UP, value=digest([(tuple(x.shape), x.dtype) for x in weights])):
        raise RuntimeError(f"The ranks' networks differ in their trainable weights. {ADVICE}")
    later: dict[torch.Tensor, Verdict] = {}
    for weight, verdict in zip(weights, verdicts(weights), strict=True):
        record = marked(weight)
        if record is not None and record in _split_before:
            mine = torch.stack(checksums([weight]))
            dist.all_reduce(extremes := torch.cat([mine, -mine]), dist.ReduceOp.MAX)
            if not torch.equal(extremes[: len(mine)], -extremes[len(mine) :]):
                choosing.own_values.add(record)
        elif record is not None:
            _split_before.add(record)
            if verdict.is_deferred:
                later[weight] = verdict
            else:
                take_first(weight)
    return later


def _shard_count() -> int:
    ranks, wanted = dist.get_world_size(), settings.weight_shard_size()
    if wanted and ranks % wanted:
        notice(f"optimizer_weight_shard_size={wanted} does not divide the {ranks} ranks, so all of them share")
    return wanted if wanted and ranks % wanted == 0 else ranks


@functools.cache
def _mesh(device_type: str, shards: int, world: object) -> Any:
    """`world` keeps a mesh from outliving its process group."""
    if shards == dist.get_world_size():
        return device_mesh(device_type, (shards,), ("weight_shards",))
    return device_mesh(device_type, (dist.get_world_size() // shards, shards), ("weight_copies", "weight_shards"))


def _take_over(model: Module, before: dict[tuple[Module, str], torch.nn.Parameter]) -> Network:
    network = Network(model)
    places: dict[int, list[tuple[Module, str]]] = {}
    for module, key in before:
        places.setdefault(id(module._parameters.get(key)), []).append((module, key))
    outermost: dict[Module, Unit] = {}
    for module in filter(is_unit, model.modules()):
        unit = Unit(network, module, Engine(module), outermost.get(module))
        network.units.append(unit)
        outermost = dict.fromkeys(module.modules(), unit) | outermost
        for sharded in unit.engine.sharded():
            own = places[id(sharded)]
            unit.weights.append(Weight(unit, own, before[own[0]], sharded))
        vars(module)[UNIT] = unit
        module.__class__ = unit_class(own_class(module))  # type: ignore[arg-type]
    if Splitting.access is None:
        atexit.register(_help_until_all_end)
    Splitting.access, Advice.text = access, ADVICE
    mixing.keep_on(WholeWeights)
    return network


def _help_until_all_end() -> None:
    """One rank often saves or prints the weights after the others have finished."""
    if dist.is_initialized() and not hasattr(sys, "last_value"):
        with contextlib.suppress(RuntimeError):  # the rank that cannot go on says why
            meet(Want.END)

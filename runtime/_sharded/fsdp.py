"""FSDP2 for weights that are already DTensors: it splits them further along axes on which they would be copies."""

from __future__ import annotations

import contextlib
import functools
import inspect
import math
import weakref
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch
from torch.distributed import fsdp
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.tensor import DTensor, Partial, Shard

from .._fsdp.engine import sum_gradients
from .._fsdp.engine import wrap as wrap_unit
from .._state.records import claim

IS_AVAILABLE = "dp_mesh_dims" in inspect.signature(fsdp.fully_shard).parameters
_WATCHED = "_mstorch_sums_pending"

_units: weakref.WeakSet[torch.nn.Module] = weakref.WeakSet()


class Calls:
    count = 0  # of all units, which shows whether a function ran any


def _is_fsdps(hook: Any) -> bool:
    return str(getattr(hook, "__module__", "")).startswith(fsdp.__name__)


def has_hooks(module: torch.nn.Module) -> bool:
    return any(map(_is_fsdps, module._forward_pre_hooks.values()))


@contextlib.contextmanager
def hooks_set_aside() -> Iterator[None]:
    tables = [table for unit in _units for table in (unit._forward_pre_hooks, unit._forward_hooks)]
    saved = [dict(table) for table in tables]
    for table in tables:
        for key in [key for key, hook in table.items() if _is_fsdps(hook) or isinstance(hook, _BeforeUnit)]:
            del table[key]
    try:
        yield
    finally:
        for table, hooks in zip(tables, saved, strict=True):
            table.clear()
            table.update(hooks)


def wrap(
    units: Mapping[torch.nn.Module, Sequence[torch.nn.Parameter]],
    mesh: DeviceMesh,
    axes: Sequence[int],
    dims: Mapping[int, int],
) -> None:
    """`dims` gives, by a weight's id, the dimension to split."""
    names = tuple((mesh.mesh_dim_names or ())[axis] for axis in axes)
    options: Any = {"dp_mesh_dims": fsdp.DataParallelMeshDims(shard=names), "reshard_after_forward": True}
    for unit, own in units.items():
        wanted = set(map(id, own))
        places = [
            (module, key) for module in unit.modules() for key, x in module._parameters.items() if id(x) in wanted
        ]
        ignored = {x for x in unit.parameters() if id(x) not in wanted}
        sum_gradients(wrap_unit(unit, mesh, ignored, shard_placement_fn=lambda x: Shard(dims[id(x)]), **options))
        unit.register_forward_pre_hook(_BeforeUnit(places, tuple(axes)))
        _units.add(unit)
        for module, _ in places:
            claim(module)


class _BeforeUnit:
    """Runs once FSDP2 has gathered the unit's weights."""

    def __init__(self, places: Sequence[tuple[torch.nn.Module, str]], axes: tuple[int, ...]) -> None:
        self._places, self._axes = places, axes

    def __call__(self, unit: torch.nn.Module, args: Any) -> None:
        Calls.count += 1
        for module, key in self._places:
            weight: Any = module._parameters[key]
            if weight.requires_grad and not hasattr(weight, _WATCHED):
                weight.register_hook(functools.partial(_as_pending_sum, weight.placements, self._axes))
                setattr(weight, _WATCHED, True)


def _as_pending_sum(home: Sequence[Any], axes: tuple[int, ...], grad: DTensor) -> DTensor:
    """FSDP2 sums over its axes without looking, which would multiply a gradient that is complete already."""
    mesh = grad.device_mesh
    complete = [axis for axis in axes if not grad.placements[axis].is_partial()]
    pending = [Partial() if axis in axes else place for axis, place in enumerate(home)]
    grad = grad.redistribute(mesh, [home[axis] if axis in complete else place for axis, place in enumerate(pending)])
    if not complete:
        return grad
    return DTensor.from_local(grad.to_local() / math.prod(map(mesh.size, complete)), mesh, pending)

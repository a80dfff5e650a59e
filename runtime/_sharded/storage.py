"""Distribute a traced program's weights: as its operators use them, and further wherever they would be copies."""

from __future__ import annotations

import itertools
import math
import weakref
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.fsdp import FSDPModule
from torch.distributed.tensor import DTensor

from .._base import settings
from .._base.internals import outside_modes
from .._cell.blocks import blocks_of
from .._state.records import current
from . import fsdp, layouts
from .cuts import Shape, Spread, edges_of, mesh_through, share
from .graph import Graph, Weight
from .replacing import Replacer
from .spreading import as_weight, lifted, placed_as
from .units import plan_units

_HOME = "_mstorch_home"
# Weights are split beyond their use only if a rank then holds at most this share: norms alone are not worth it.
_WORTH_GATHERING = 0.95
_placed: weakref.WeakValueDictionary[int, torch.Tensor] = weakref.WeakValueDictionary()


@dataclass(frozen=True)
class Home:
    """How operators see a weight, and how it is stored."""

    mesh: DeviceMesh
    spread: Spread
    stored: Spread
    fsdp_axes: Sequence[int]

    @property
    def copies(self) -> int:
        return self.mesh.size() // share(self.mesh.shape, self.spread)


def home_of(weight: torch.Tensor) -> Home | None:
    return getattr(weight, _HOME, None)


def placed_weights() -> list[torch.Tensor]:
    return list(_placed.values())


def _size_limit(ranks: int) -> int:
    """At most this many copies of a weight share its storage."""
    limit = settings.weight_shard_size()
    if limit is not None and limit > ranks:
        raise RuntimeError(f"optimizer_weight_shard_size is {limit}, but a stage has only {ranks} devices")
    return limit if limit and ranks % limit == 0 else ranks


def _storing_axes(mesh: Shape, axes: Iterable[int]) -> list[int]:
    """The innermost of these axes, whose ranks are closest, up to the limit."""
    left, chosen = _size_limit(math.prod(mesh)), list[int]()
    for axis in sorted(axes, reverse=True):
        if mesh[axis] > 1 and left % mesh[axis] == 0:
            left //= mesh[axis]
            chosen.insert(0, axis)
    return chosen


def with_room_for_limit(mesh: Shape, spreads: Iterable[Spread]) -> Shape:
    """Divide the axis within which the limit falls, for the axes on which most weights are copies."""
    copied = Counter(tuple(axis for axis, dim in enumerate(spread) if dim is None) for spread in spreads)
    ranks, edges = math.prod(mesh), edges_of(mesh)
    left = _size_limit(ranks)
    for axis in reversed(next(iter(dict(copied.most_common(1))), ())):
        if left < mesh[axis]:
            return mesh_through([*edges, edges[axis] // math.gcd(left, mesh[axis])], ranks)
        left //= mesh[axis]
    return mesh


def _free_dim(shape: Shape, spread: Spread, count: int) -> int | None:
    """Two splits of one dimension would interleave, which DTensor moves slowly and wrongly for some operators."""
    return next((dim for dim, size in enumerate(shape) if dim not in spread and size and size % count == 0), None)


def _fsdp_axes(mesh: Shape, spreads: Mapping[Weight, Spread]) -> tuple[list[int], dict[Weight, int]]:
    """The run of axes along which FSDP2 saves most, and the dimension to split of each weight that it can take."""
    trainable = [weight for weight in spreads if weight.tensor.requires_grad]
    usual_dtype = Counter(weight.tensor.dtype for weight in trainable).most_common(1)
    best: tuple[float, list[int], dict[Weight, int]] = 0, [], {}
    for start, end in itertools.combinations(range(len(mesh) + 1), 2):
        axes = list(range(start, end))
        count = math.prod(mesh[start:end])
        dims = {
            weight: dim
            for weight in trainable
            if weight.tensor.dtype == usual_dtype[0][0] and all(spreads[weight][axis] is None for axis in axes)
            if (dim := _free_dim(weight.value.shape, spreads[weight], count)) is not None
        }
        saved = sum(weight.value.size / share(mesh, spreads[weight]) for weight in dims) * (1 - 1 / count)
        if saved and saved >= best[0] and _storing_axes(mesh, axes) == axes:
            best = saved, axes, dims
    return best[1:]


def _units(graph: Graph, weights: Iterable[Weight]) -> dict[torch.nn.Module, list[torch.nn.Parameter]]:
    wanted, units = {id(weight.tensor) for weight in weights}, dict[torch.nn.Module, list[torch.nn.Parameter]]()
    for root in graph.differentiated if graph.takes_gradients else graph.called:
        inside = set(root.modules())
        if not any(isinstance(module, FSDPModule) or module in units for module in inside):
            fresh = plan_units(root, wanted, set(blocks_of(root)))
            wanted -= {id(weight) for own in fresh.values() for weight in own}
            units |= fresh
    return units


def distribute(graph: Graph, mesh: DeviceMesh, spreads: Mapping[Weight, Spread], *, is_dry: bool) -> None:
    """Rank 0's values are taken, since FSDP2 would make a patchwork of ranks that drew different ones."""
    fresh = {weight: spread for weight, spread in spreads.items() if not isinstance(weight.tensor, DTensor)}
    layouts.publish(fresh, mesh.shape)
    # One that several pipeline stages use stays whole on every rank.
    spreads = {weight: spread for weight, spread in fresh.items() if len(weight.stages) < 2}
    stored = {weight: _stored_alone(mesh.shape, weight.value.shape, spread) for weight, spread in spreads.items()}
    if is_pointless := _bytes_held(mesh.shape, stored) > _WORTH_GATHERING * _bytes_held(mesh.shape, spreads):
        stored = spreads
    uses_fsdp = graph.suits_fsdp and fsdp.IS_AVAILABLE and not is_pointless
    axes, dims = _fsdp_axes(mesh.shape, spreads) if uses_fsdp else ([], {})
    replacer, units = Replacer(graph, mesh, is_dry), _units(graph, dims)
    in_fsdp = {id(weight) for own in units.values() for weight in own}
    dims = {weight: dim for weight, dim in dims.items() if id(weight.tensor) in in_fsdp}
    if units:
        stand_ins = {id(weight.tensor): replacer.stand_in(weight.tensor, spreads[weight]) for weight in dims}
        new_units = {unit: [stand_ins[id(weight)] for weight in own] for unit, own in units.items()}
        with outside_modes():  # FSDP2 reads the ranks of a mesh from a tensor, also in a dry run
            fsdp.wrap(new_units, mesh, axes, {id(stand_ins[id(each.tensor)]): dim for each, dim in dims.items()})
    for weight, dim in dims.items():
        stored[weight] = tuple(dim if axis in axes else used for axis, used in enumerate(spreads[weight]))
    replacer.split(stored)
    for weight, spread in spreads.items():
        _settle_in(weight.tensor, Home(mesh, spread, stored[weight], axes if weight in dims else []))
    if fresh and not is_dry:
        replacer.share_constants()


def _bytes_held(mesh: Shape, spreads: Mapping[Weight, Spread]) -> float:
    return sum(weight.value.size / share(mesh, spread) for weight, spread in spreads.items())


def _stored_alone(mesh: Shape, shape: Shape, spread: Spread) -> Spread:
    """Without FSDP2, a weight is split further all the same, and each operator that uses it gathers it."""
    axes = _storing_axes(mesh, (axis for axis, dim in enumerate(spread) if dim is None))
    while axes and (dim := _free_dim(shape, spread, math.prod(mesh[axis] for axis in axes))) is None:
        axes.pop(0)
    return tuple(dim if axis in axes else used for axis, used in enumerate(spread))


def _settle_in(old: torch.Tensor, home: Home) -> None:
    new: Any = current(old)
    only_storing = [axis for axis, dim in enumerate(home.spread) if dim is None]
    setattr(as_weight(new, frozenset(only_storing)), _HOME, home)
    if new.requires_grad:
        mesh, stored = new.device_mesh, new.placements
        new.register_hook(lambda grad: grad if grad is None else placed_as(lifted(grad, mesh), stored))
    _placed[id(new)] = new

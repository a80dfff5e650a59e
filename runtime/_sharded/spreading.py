"""Move tensors between spreads. A plain tensor counts as the same on every rank."""

from __future__ import annotations

import functools
import itertools
from typing import Any, cast

import torch
import torch.distributed as dist
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.tensor import DTensor, Partial, Placement, Replicate, Shard

from .._base.deferred import realized
from .._base.internals import outside_modes
from .._state.records import current, marked
from ..communication._meshes import device_mesh
from .cuts import Shape, Spread
from .fakes import all_to_all, for_real, layout_of, stored_part, with_layout

Axes = tuple[bool, ...]  # a flag for each axis of a mesh

_STORED_ON = "_mstorch_stored_on"
_NO_AXES = frozenset[int]()
_mesh_numbers = itertools.count()


def unique_names(count: int) -> tuple[str, ...]:
    """DTensor's caches compare meshes by value, so equal names would hand back the groups of an ended dry run."""
    number = next(_mesh_numbers)
    return tuple(f"{axis}@{number}" for axis in range(count))


@functools.cache
def _mesh(device_type: str, shape: Shape, stages: int, group: object) -> DeviceMesh:
    names = unique_names(len(shape))
    with for_real():
        if stages == 1:
            return device_mesh(device_type, shape, names)
        return device_mesh(device_type, (stages, *shape), ("stage", *names))[names]


def mesh_of_shape(device_type: str, shape: Shape) -> DeviceMesh:
    """A mesh of this rank's pipeline stage, which is all ranks if there is one stage."""
    ranks = functools.reduce(int.__mul__, shape)
    return _mesh(device_type, shape, dist.get_world_size() // ranks, dist.group.WORLD)


@functools.cache
def placements(spread: Spread, pending: Axes = (), operation: str = "sum") -> tuple[Placement, ...]:
    """`pending` marks the axes over which the ranks' values still have to be combined."""
    return tuple(
        Shard(dim) if dim is not None else Partial(operation) if is_pending else Replicate()
        for dim, is_pending in itertools.zip_longest(spread, pending)
    )


def spread_on(mesh: DeviceMesh, x: torch.Tensor) -> Spread:
    """How `x` is split on this mesh. A tensor of another mesh, or in unequal parts, counts as whole."""
    if not (isinstance(x, DTensor) and x.device_mesh == mesh):
        return (None,) * mesh.ndim
    return tuple(place.dim if type(place) is Shard else None for place in x.placements)


@functools.lru_cache(maxsize=4096)
def _layout(mesh: DeviceMesh, spread: Spread, pending: Axes, shape: Shape, stride: Shape, dtype: torch.dtype) -> Any:
    with outside_modes():
        like = torch.empty_strided(shape, stride, dtype=dtype, device="meta")
        return layout_of(DTensor.from_local(like, mesh, placements(spread, pending)))


def _wrapped(part: torch.Tensor, mesh: DeviceMesh, spread: Spread, pending: Axes) -> DTensor:
    if mesh.get_coordinate() is None or part.device.type != mesh.device_type:
        return DTensor.from_local(part, mesh, placements(spread, pending))
    return with_layout(part, _layout(mesh, spread, pending, part.shape, part.stride(), part.dtype))


class _Join(torch.autograd.Function):
    """This and `_Take` are each other's gradient. DTensor's own pair is silently wrong in the second order."""

    @staticmethod
    def forward(ctx: Any, part: torch.Tensor, mesh: DeviceMesh, spread: Spread, pending: Axes) -> DTensor:
        ctx.layout = mesh, spread, pending
        ctx.set_materialize_grads(False)
        return _wrapped(part, mesh, spread, pending)

    @staticmethod
    def backward(ctx: Any, grad: DTensor | None) -> tuple[torch.Tensor | None, ...]:
        return None if grad is None else part_of(grad, *ctx.layout), None, None, None


class _Take(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: DTensor, spread: Spread, shared: Axes) -> torch.Tensor:
        ctx.layout = x.device_mesh, spread, shared
        ctx.set_materialize_grads(False)
        return stored_part(x).detach()

    @staticmethod
    def backward(ctx: Any, grad: torch.Tensor | None) -> tuple[torch.Tensor | None, ...]:
        return None if grad is None else joined_parts(grad, *ctx.layout), None, None


def _redistributed(x: DTensor, wanted: tuple[Placement, ...]) -> DTensor:
    """For an all-to-all on a CPU, DTensor would gather the whole."""
    mesh, pairs = x.device_mesh, list(zip(x.placements, wanted, strict=True))
    axis, *others = [axis for axis, (old, new) in enumerate(pairs) if old != new]
    (old, new), count = pairs[axis], mesh.size(axis)
    is_swap = type(old) is Shard and type(new) is Shard and x.placements.count(old) == wanted.count(new) == 1
    if others or not is_swap or mesh.device_type != "cpu" or mesh.get_coordinate() is None:
        return x.redistribute(mesh, wanted)
    source, target = cast(Shard, old).dim, cast(Shard, new).dim
    if x.shape[source] % count or x.shape[target] % count:
        return x.redistribute(mesh, wanted)
    sent = torch.stack(stored_part(x).chunk(count, target))
    received = all_to_all(sent, mesh.get_group(axis))
    return DTensor.from_local(torch.cat(received.unbind(), source), mesh, wanted)


class _Move(torch.autograd.Function):
    """Its own gradient. Before torch 2.13, `redistribute` drops gradients of second order without a word."""

    @staticmethod
    def forward(ctx: Any, x: DTensor, wanted: tuple[Placement, ...]) -> DTensor:
        ctx.source = tuple(Replicate() if place.is_partial() else place for place in x.placements)
        ctx.set_materialize_grads(False)
        return _redistributed(x, wanted)

    @staticmethod
    def backward(ctx: Any, grad: DTensor | None) -> tuple[torch.Tensor | None, ...]:
        return None if grad is None else placed_as(grad, ctx.source), None


def placed_as(x: DTensor, wanted: tuple[Placement, ...]) -> DTensor:
    if x.placements == wanted:
        return x
    if x.requires_grad and torch.is_grad_enabled():
        return cast(DTensor, _Move.apply(x, wanted))  # type: ignore[no-untyped-call]
    return _redistributed(x, wanted)


def joined_parts(part: torch.Tensor, mesh: DeviceMesh, spread: Spread, pending: Axes = ()) -> DTensor:
    if part.requires_grad and torch.is_grad_enabled():
        return cast(DTensor, _Join.apply(part, mesh, spread, pending))  # type: ignore[no-untyped-call]
    return _wrapped(part, mesh, spread, pending)


def part_of(x: torch.Tensor, mesh: DeviceMesh, spread: Spread, shared: Axes = ()) -> torch.Tensor:
    """Along the `shared` axes the work on this part is split, so that each rank finds only a term of its gradient."""
    return taken(moved(x, mesh, spread), spread, shared)


def taken(x: DTensor, spread: Spread, shared: Axes) -> torch.Tensor:
    if x.requires_grad and torch.is_grad_enabled():
        return cast(torch.Tensor, _Take.apply(x, spread, shared))  # type: ignore[no-untyped-call]
    return stored_part(x)


def lifted(x: torch.Tensor, mesh: DeviceMesh) -> DTensor:
    if isinstance(x, DTensor) and x.device_mesh == mesh:
        return x
    return joined_parts(realized(gathered(x)), mesh, (None,) * mesh.ndim)


def moved(x: torch.Tensor, mesh: DeviceMesh, spread: Spread) -> DTensor:
    return placed_as(lifted(x, mesh), placements(spread))


def laid_out_like(x: torch.Tensor, model: torch.Tensor) -> torch.Tensor:
    return placed_as(lifted(x, model.device_mesh), model.placements) if isinstance(model, DTensor) else gathered(x)


def gathered(x: torch.Tensor) -> torch.Tensor:
    return part_of(x, x.device_mesh, (None,) * x.device_mesh.ndim) if isinstance(x, DTensor) else x


def resolved(x: torch.Tensor) -> torch.Tensor:
    """Programs keep parameters in lists, and sharding replaces the objects."""
    return current(x) if marked(x) and isinstance(x, torch.nn.Parameter) else x


def stored_on(x: torch.Tensor) -> frozenset[int] | None:
    """None for an activation. For a weight, or what follows from weights alone: the axes that only store it."""
    found: frozenset[int] | None = getattr(x, _STORED_ON, None)
    # `isinstance` would take a tenth of a remembered operator's time.
    return _NO_AXES if found is None and (type(x) is torch.nn.Parameter or getattr(x, "_is_param", False)) else found


def as_weight(x: torch.Tensor, axes: frozenset[int] | None) -> torch.Tensor:
    if axes is not None:
        setattr(x, _STORED_ON, axes)
    return x

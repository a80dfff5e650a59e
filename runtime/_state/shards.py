"""Read and write tensors that may be spread over ranks."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeGuard

import torch

from .._base.deferred import is_deferred, part_of_values, take_values, value_of
from .._base.formulas import Region
from .._base.origin import warn_at_users_line
from .._base.running import Stage, running
from .._base.unsupported import reject

if TYPE_CHECKING:
    from torch.distributed.tensor import DTensor

PLAIN_TYPES = (torch.Tensor, torch.nn.Parameter)
STAGE = "_mstorch_stage"  # set on the mesh of a pipeline stage
IDLE = "_mstorch_idle"  # on the objects that stand for a split weight between passes: the original
# The meshes over which data parallelism has split weights.
part_meshes: set[Any] = set()


class Splitting:
    access: Any = None  # `_fsdp.access`, once it has. Ranks may free a network at different times, so this stays.


def is_distributed(x: object) -> TypeGuard[DTensor]:
    if type(x) in PLAIN_TYPES:
        return False
    # Importing DTensor takes most of a second, and none can exist before something else imports it.
    module = sys.modules.get("torch.distributed.tensor")
    return module is not None and isinstance(x, module.DTensor)


def is_part(x: object) -> bool:
    """Whether data parallelism has split `x`: a weight, a reduced gradient, or an optimizer's state."""
    return is_distributed(x) and x.device_mesh in part_meshes


def any_distributed(xs: Sequence[torch.Tensor]) -> bool:
    return not set(map(type, xs)).issubset(PLAIN_TYPES) and any(map(is_distributed, xs))


def stage_of(x: torch.Tensor) -> Stage | None:
    """The pipeline stage that alone holds `x`."""
    return getattr(x.device_mesh, STAGE, None) if is_distributed(x) else None


def device_of(x: torch.Tensor) -> torch.device:
    """DTensor's operators put the empty parts of another stage's tensors on the CPU, whatever their mesh."""
    return torch.device(x.device_mesh.device_type) if is_distributed(x) and stage_of(x) else x.device


def is_split(x: torch.Tensor) -> bool:
    """Whether this rank holds only a part of `x`."""
    if not is_distributed(x):
        return False
    if stage_of(x):
        return True
    return any(
        size > 1 and not place.is_replicate() for size, place in zip(x.device_mesh.shape, x.placements, strict=True)
    )


def local(x: torch.Tensor) -> torch.Tensor:
    """This rank's part of `x`, sharing its storage."""
    if not is_distributed(x):
        return x
    stage = getattr(x.device_mesh, STAGE, None)
    part = x.to_local() if torch.is_grad_enabled() or torch.compiler.is_compiling() else x._local_tensor
    return part if stage is None or stage.is_mine else part.to(x.device_mesh.device_type)


def whole(x: torch.Tensor) -> torch.Tensor:
    """All of `x` as a plain tensor. When `x` is split, every rank must make this call."""
    if is_distributed(x) and (stage := stage_of(x)):
        return stage.whole(x)
    if is_part(x):
        found: torch.Tensor = Splitting.access.whole(x)
        return found
    return x.full_tensor() if is_distributed(x) and is_split(x) else local(x)


def readable(x: torch.Tensor) -> torch.Tensor:
    """`x` as any torch function can take it. Inside a global program, those work on parts by themselves."""
    return x if running.guard else whole(x)


def local_like(value: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
    """The part of `value` that lines up with `local(target)`. A plain `value` is taken to be whole."""
    if not (is_distributed(target) and is_split(target)):
        return whole(value)
    if is_distributed(value) and value.device_mesh == target.device_mesh:
        return local(value.redistribute(target.device_mesh, target.placements))
    if is_part(target):
        part: torch.Tensor = Splitting.access.lined_up(whole(value).clone(), target)
        return part
    return sliced_like(whole(value.detach()), target)


def region_of(shape: Sequence[int], mesh: Any, placements: Sequence[Any]) -> Region:
    """This rank's elements, as DTensor cuts them: the last ranks may get fewer, or none."""
    bounds = [range(size) for size in shape]
    for count, index, place in zip(mesh.shape, mesh.get_coordinate(), placements, strict=True):
        if place.is_shard():
            length = -(-len(bounds[place.dim]) // count)
            bounds[place.dim] = bounds[place.dim][index * length : (index + 1) * length]
    return tuple(slice(each.start, each.start + len(each)) for each in bounds)


def sliced_like(value: torch.Tensor, target: Any) -> torch.Tensor:
    """This rank's part of a plain `value`."""
    from torch.distributed.tensor import distribute_tensor

    mesh = target.device_mesh
    if is_deferred(value) and value.shape == target.shape and mesh.get_coordinate() is not None:
        return part_of_values(value, region_of(target.shape, mesh, target.placements)).to(mesh.device_type)
    if mesh.get_coordinate() is None and target.ndim:  # another stage's
        return torch.empty(0, dtype=value.dtype, device=mesh.device_type)
    value = value_of(value).expand(target.shape)
    return local(distribute_tensor(value, mesh, target.placements, src_data_rank=None))


def usable(x: torch.Tensor) -> torch.Tensor:
    """`x` for a write or an autograd function: during a forward pass, a split weight is gathered."""
    return x if Splitting.access is None or torch.compiler.is_compiling() else Splitting.access.usable(x)


def shown(x: torch.Tensor) -> torch.Tensor:
    """The object by which the program knows a weight, for the DTensor that FSDP2 has put in its place."""
    return getattr(x, IDLE, x)


def retire(old: torch.Tensor) -> None:
    """Free a replaced weight's memory, and leave values that cannot pass for real ones."""
    poison = torch.full((), torch.nan if old.is_floating_point() else 0, dtype=old.dtype, device=old.device)
    take_values(old, poison.expand(old.shape))


_SEES_WHOLE_VALUES = "it would get the whole value, where MindSpore gives it the rank's own part"


def plain_operand(x: torch.Tensor) -> torch.Tensor:
    """What a hand-written collective takes in place of `x`."""
    guard = running.guard
    if guard is None and Splitting.access:
        return Splitting.access.operand(x)  # type: ignore[no-any-return]
    if guard is None or not guard.is_global(x):
        return x
    if not guard.is_tracing:
        reject(f"A hand-written collective in the semi-automatic and automatic modes ({_SEES_WHOLE_VALUES})")
    warn_at_users_line(f"this collective stops a real run: {_SEES_WHOLE_VALUES}")
    return x

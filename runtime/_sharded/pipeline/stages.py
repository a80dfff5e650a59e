"""Tensors that only one stage holds. Elsewhere they are DTensors of that stage's mesh, with empty parts."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
import torch.distributed as dist
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.tensor import DTensor

from ..._state.shards import STAGE, device_of, stage_of, whole
from ...communication._meshes import device_mesh
from ..cuts import Shape
from ..fakes import for_real, tree_map_only
from ..signatures import Call
from ..spreading import gathered, unique_names


@dataclass(eq=False)
class Stage:
    index: int
    mesh: DeviceMesh
    peers: Any  # the group of this rank and its counterparts in the other stages
    is_running: bool = False

    @property
    def is_mine(self) -> bool:
        return self.mesh.get_coordinate() is not None

    def whole(self, x: DTensor) -> torch.Tensor:
        """On every stage, unless the pipeline is running, when the others are busy."""
        if self.is_running:
            return gathered(x)
        value = (
            gathered(x).detach().contiguous()
            if self.is_mine
            else torch.empty(x.shape, dtype=x.dtype, device=device_of(x))
        )
        dist.broadcast(value, group=self.peers, group_src=self.index)
        return value

    def absent(self, shape: Shape, dtype: torch.dtype, placements: Any = None) -> DTensor:
        stride = torch.empty(shape, device="meta").stride()
        nothing = torch.empty(0, dtype=dtype, device=self.mesh.device_type)
        sizes: Any = {"shape": torch.Size(shape), "stride": stride} if shape else {}
        return DTensor.from_local(nothing if shape else nothing.sum().to(dtype), self.mesh, placements, **sizes)


@functools.cache
def stages_beside(mesh: DeviceMesh) -> list[Stage]:
    """Each stage gets a mesh of its own, so that its tensors differ from those that all stages compute."""
    count = dist.get_world_size() // mesh.size()
    with for_real():
        grid = device_mesh(mesh.device_type, (count, mesh.size()), unique_names(2))
        firsts = range(0, dist.get_world_size(), mesh.size())
        meshes = [device_mesh(mesh.device_type, mesh.shape, unique_names(mesh.ndim), first) for first in firsts]
    stages = [Stage(index, own, grid.get_group(0)) for index, own in enumerate(meshes)]
    for stage in stages:
        setattr(stage.mesh, STAGE, stage)
    return stages


def involves_stages(call: Call) -> bool:
    return any((stage := stage_of(operand.tensor)) and not stage.is_running for operand in call.operands)


def between_steps(call: Call, run: Callable[[Call], Any], *, writes: bool) -> Any:
    """Outside the pipeline, as in clipping, a stage works on its own tensors, and tells the others only scalars."""
    found = [stage for operand in call.operands if (stage := stage_of(operand.tensor))]
    home = max(found, key=lambda stage: stage.index) if call.has_rule else None
    if writes:
        home = stage_of(call.operands[0].tensor)
    for operand in call.operands:
        if stage_of(operand.tensor) is not home or (home and stage_of(operand.tensor) is None):
            operand.tensor = whole(operand.tensor)
    if home is None:
        is_plain = not any(isinstance(operand.tensor, DTensor) for operand in call.operands)
        return call.with_operands(lambda operand: operand.tensor) if is_plain else run(call)
    if home.is_mine:
        result = run(call)
    elif writes:
        return None
    else:
        own: list[Any] = [operand.tensor for operand in call.operands if stage_of(operand.tensor)]
        shapes = call.with_operands(lambda each: torch.empty(each.shape, dtype=each.tensor.dtype, device="meta"))

        def absent(x: torch.Tensor) -> DTensor:
            return home.absent(x.shape, x.dtype, next((y.placements for y in own if y.shape == x.shape), None))

        result = tree_map_only(torch.Tensor, absent, shapes)
    return tree_map_only(DTensor, lambda x: x if x.ndim else home.whole(x), result)

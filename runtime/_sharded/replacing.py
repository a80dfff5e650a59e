"""Put DTensors in the place of a program's weights, one weight at a time."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping

import torch
import torch.distributed as dist
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.tensor import DTensor

from .._base.deferred import realized, take_values
from .._base.formulas import shape_of
from .._base.internals import outside_modes
from .._fsdp.choosing import is_optimizer
from .._state.first_values import first_part, verdicts
from .._state.records import mark, marked
from .._state.shards import is_split, local, region_of, retire
from .._state.slicing import originals
from .cuts import Spread
from .fakes import as_parameter
from .graph import Graph, Weight
from .pipeline.stages import stages_beside
from .spreading import placements


class Replacer:
    def __init__(self, graph: Graph, mesh: DeviceMesh, is_dry: bool) -> None:
        self._mesh, self._is_dry = mesh, is_dry
        owners = [record.module() for weight in graph.weights.values() if (record := marked(weight.tensor))]
        roots = (root for root in (*graph.called, *owners) if root is not None)
        self._modules = list(dict.fromkeys(module for root in roots for module in root.modules()))
        self._places: dict[int, list[tuple[torch.nn.Module, str]]] = defaultdict(list)
        for module in self._modules:
            for key, x in module._parameters.items():
                self._places[id(x)].append((module, key))

    def _put(self, old: torch.Tensor, new: torch.nn.Parameter) -> torch.nn.Parameter:
        if record := marked(old):
            mark(new, record)
        for module, key in self._places[id(old)]:
            module._parameters[key] = new
        return new

    def stand_in(self, old: torch.Tensor, spread: Spread) -> torch.nn.Parameter:
        """FSDP2 plans with one that holds no memory, and gets the part afterwards."""
        shape = shape_of(region_of(old.shape, self._mesh, placements(spread)))
        with outside_modes():
            nothing = torch.empty(shape, dtype=old.dtype, device="meta")
            new = torch.nn.Parameter(DTensor.from_local(nothing, self._mesh, placements(spread)), old.requires_grad)
        return self._put(old, new)

    def _with_slots(self, weights: Iterable[Weight]) -> list[tuple[torch.Tensor, Weight]]:
        """The weights, and the state that the program's optimizers keep for them."""
        by_record, found = {marked(weight.tensor): weight for weight in weights}, {}
        for x in (x for module in filter(is_optimizer, self._modules) for x in module._parameters.values()):
            weight = by_record.get(originals.get(record)) if x is not None and (record := marked(x)) else None
            if weight and x is not None and x.shape == weight.tensor.shape and not isinstance(x, DTensor):
                found[id(x)] = x, weight
        return list((found | {id(weight.tensor): (weight.tensor, weight) for weight in weights}).values())

    def split(self, stored: Mapping[Weight, Spread]) -> None:
        pairs, own_stage = self._with_slots(stored), dist.get_rank() // self._mesh.size()
        elsewhere = {id(x) for x, weight in pairs if weight.stages and own_stage not in weight.stages}
        found = [] if self._is_dry else verdicts([x for x, _ in pairs], not_held=elsewhere)
        for index, (old, weight) in enumerate(pairs):
            stage, wanted = min(weight.stages, default=None), placements(stored[weight])
            if id(old) in elsewhere:
                absent = stages_beside(self._mesh)[stage or 0].absent(old.shape, old.dtype, wanted)
                new = as_parameter(absent, old.requires_grad)
            else:
                mesh = self._mesh if stage is None else stages_beside(self._mesh)[stage].mesh
                part = first_part(old, mesh, wanted, self._is_dry or found[index].is_common)
                new = torch.nn.Parameter(part, old.requires_grad)
            self._put(old, new)
            # Programs keep lists of the replaced objects. Reading one must never give stale values.
            if not self._is_dry:
                retire(old) if is_split(new) else take_values(old, local(new.detach()))

    def share_constants(self) -> None:
        """A plain tensor counts as the same on every rank, so moving statistics and drawn constants must be."""
        held = (x for module in self._modules for x in (*module._parameters.values(), *module._buffers.values()))
        plain = (x for x in held if x is not None and not isinstance(x, DTensor))
        shared = (x for x in plain if not getattr(marked(x), "layerwise_parallel", False))
        constants = [x for x in shared if x.is_floating_point() and x.is_contiguous() and x.numel()]
        for x, verdict in zip(constants, verdicts(constants), strict=True):
            if not verdict.is_common:
                dist.broadcast(realized(x).detach(), 0)

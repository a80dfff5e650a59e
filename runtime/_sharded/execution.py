"""Run each torch call of a global program on this rank's parts of its operands."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.tensor import DTensor

from .._base.origin import warn_at_users_line
from .._state.shards import stage_of
from . import randomness, writes
from .cuts import Choice, Cut, Label, Shape, follow, parts, spread_of
from .fakes import tree_map_only, unguarded
from .guard import Guard
from .pipeline.routes import Route
from .pipeline.stages import between_steps, involves_stages
from .signatures import Call, Operand
from .spreading import joined_parts, lifted, moved, part_of, placements, spread_on, stored_on

# DTensor's own rules for these hand a pending sum on to the weight, where it is reduced once.
KEEP_SUMS_PENDING = frozenset("T bfloat16 clone contiguous double float half mT permute t to transpose".split())  # noqa: SIM905
_ALWAYS_NATIVE = frozenset({"detach", "view_as"})


@dataclass(frozen=True)
class Planned:
    name: str
    shapes: tuple[Shape, ...]
    choice: Choice


class _Part:
    def __init__(self, call: Call, mesh: DeviceMesh, choice: Choice) -> None:
        self.call, self.mesh, self.choice = call, mesh, choice
        self._counts = parts(mesh.shape, choice)
        self.made: dict[Operand, torch.Tensor] = {}

    def __call__(self, operand: Operand) -> torch.Tensor:
        if operand not in self.made:
            self.made[operand] = self._of(operand.tensor, spread_of(operand.labels, self.choice))
        return self.made[operand]

    def _of(self, x: torch.Tensor, spread: Any) -> torch.Tensor:
        is_shared = [label is not None and dim is None for label, dim in zip(self.choice, spread, strict=True)]
        if isinstance(x, DTensor) or any(dim is not None for dim in spread) or (x.requires_grad and any(is_shared)):
            return part_of(x, self.mesh, spread, is_shared)
        return x

    def plainly(self) -> Any:
        return self.call.with_operands(self)

    def count(self, *labels: Label) -> int:
        return math.prod(self._counts.get(label, 1) for label in labels)

    def index(self, label: Label) -> int:
        return self.number(lambda each: each == label)

    def number(self, is_counted: Callable[[Label], bool]) -> int:
        """This rank's place among those that differ along the counted labels."""
        number = 0
        for size, place, label in zip(self.mesh.shape, self.mesh.get_coordinate() or (), self.choice, strict=True):
            number = number * size + place if label is not None and is_counted(label) else number
        return number

    def run(self) -> Any:
        signature = self.call.signature
        is_split_draw = signature.is_random and self._counts
        device = self.call.operands[0].tensor.device
        with randomness.apart(self.number(lambda _: True), device) if is_split_draw else contextlib.nullcontext():
            return signature.local(self) if signature.local else self.plainly()


class Execution(Guard):
    def __init__(self, mesh: DeviceMesh, plan: Mapping[int, Planned] | None = None, routes: Any = None) -> None:
        super().__init__(mesh.size())
        self.mesh, self._plan, self._is_composing = mesh, plan or {}, False
        self.routes: dict[torch.nn.Module, Route] = routes or {}
        # A dry run sets this to learn of each call, its choice, and whether it had to gather.
        self.observe: Callable[[Call, DeviceMesh, Choice, bool], None] | None = None

    def is_global(self, x: torch.Tensor) -> bool:
        return isinstance(x, DTensor)

    def _place(self, x: torch.Tensor, cut: Cut) -> torch.Tensor:
        if (stage := stage_of(x)) and not stage.is_running:
            return x
        if not cut.fits(self.mesh.shape):
            warn_at_users_line(
                f"the device matrix {cut.matrix} does not fit the mesh {self.mesh.shape} that earlier strategies "
                "chose, so this is split into fewer parts"
            )
        with unguarded():
            return moved(x, self.mesh, cut.on(self.mesh.shape))

    def operate(self, call: Call) -> Any:
        if call.name not in _ALWAYS_NATIVE and involves_stages(call):
            return between_steps(call, self._operate, writes=False)
        return self._operate(call)

    def overwrite(self, call: Call) -> None:
        between_steps(call, self._overwrite, writes=True) if involves_stages(call) else self._overwrite(call)

    def _operate(self, call: Call) -> Any:
        first = call.operands[0].tensor
        is_of_weight = call.name in KEEP_SUMS_PENDING and call.has_rule and stored_on(first) is not None
        if call.name in _ALWAYS_NATIVE or (is_of_weight and len(call.operands) == 1):
            result = call.with_operands(lambda operand: operand.tensor)
            return result if call.name in _ALWAYS_NATIVE else writes.noting_views(call, result)
        part = self._split(call)
        if call.signature.composed and any(label is not None for label in set(part.choice) & {*call.signature.coupled}):
            return self._compose(call, part)
        result = part.run()
        if result is part.made.get(call.operands[0]) and call.name != "__getitem__" and not self._moves(call, part):
            return first
        return writes.noting_views(call, tree_map_only(torch.Tensor, lambda x: self._joined(x, part), result))

    def _overwrite(self, call: Call) -> None:
        target, part = call.operands[0], self._split(call)
        if not isinstance(target.tensor, DTensor):
            part.run()
            return
        changed = part.made[target] = part(target).clone()
        part.run()
        writes.commit(target.tensor, self._joined(changed, part))

    def _moves(self, call: Call, part: _Part) -> bool:
        first = call.operands[0]
        return spread_on(part.mesh, first.tensor) != spread_of(first.labels, part.choice)

    def _split(self, call: Call) -> _Part:
        spread_out = [operand for operand in call.operands if isinstance(operand.tensor, DTensor)]
        activations = [operand for operand in spread_out if operand.ndim and stored_on(operand.tensor) is None]
        leaders = activations or [operand for operand in spread_out if operand.ndim] or spread_out
        mesh = leaders[0].tensor.device_mesh  # type: ignore[attr-defined]
        choice = self._planned(call, mesh) or self._followed(call, mesh, spread_out, activations)
        gathers = (not call.has_rule or self.demand is not None) and any(
            operand.labels[dim] is None and (stored_on(operand.tensor) is None or self.demand is not None)
            for operand in spread_out
            for dim in parts(mesh.shape, spread_on(mesh, operand.tensor))
            if isinstance(dim, int)
        )
        if gathers and not self._is_composing:
            what = self.demand.name if self.demand else f"`{call.name}`"
            warn_at_users_line(f"{what} cannot run on parts that are split this way, so each rank gathers its input")
        if self.observe and not self._is_composing:
            self.observe(call, mesh, choice, gathers)
        return _Part(call, mesh, choice)

    def _planned(self, call: Call, mesh: DeviceMesh) -> Choice | None:
        """The program may take another branch than its trace did. Any choice is right, so only the fit is checked."""
        if self._is_composing or mesh is not self.mesh or self.position not in self._plan:
            return None
        planned, shapes = self._plan[self.position], tuple(operand.shape for operand in call.operands)
        if (planned.name, planned.shapes) != (call.name, shapes):
            return None
        extents = call.extents
        fits = all(extents.get(label, 1) % count == 0 for label, count in parts(mesh.shape, planned.choice).items())
        return planned.choice if fits else None

    def _followed(self, call: Call, mesh: DeviceMesh, spread_out: list[Operand], activations: list[Operand]) -> Choice:
        """Large activations stay where they are. A product takes the axes that are left for its batch."""
        voters = []
        for operand in sorted(spread_out, key=lambda each: (each not in activations, -math.prod(each.shape))):
            silent = stored_on(operand.tensor) if activations else None
            spread = spread_on(mesh, operand.tensor)
            voters.append(
                (operand.labels, tuple(None if axis in (silent or ()) else dim for axis, dim in enumerate(spread)))
            )
        spare = None
        if call.signature.is_heavy and activations and self.demand is None:
            spare = next((label for label in activations[0].labels if label in (call.signature.result or ())), None)
        return follow(mesh.shape, call.extents, voters, spare)

    def _compose(self, call: Call, part: _Part) -> Any:
        for operand in call.operands:
            if any(label is not None for label in operand.labels):
                operand.tensor = moved(operand.tensor, part.mesh, spread_of(operand.labels, part.choice))
        before = self.position, self._is_composing
        self._is_composing = True
        try:
            with self:
                return call.signature.composed and call.signature.composed()
        finally:
            self.position, self._is_composing = before

    def _joined(self, x: torch.Tensor, part: _Part) -> DTensor:
        signature = part.call.signature
        if signature.result is None:
            return lifted(x, part.mesh) if x.device.type == part.mesh.device_type else x  # type: ignore[return-value]
        spread = spread_of(signature.result, part.choice)
        is_pending = [label is not None and dim is None for label, dim in zip(part.choice, spread, strict=True)]
        if signature.combine == "sum":
            joined = joined_parts(x, part.mesh, spread, is_pending)
        else:  # only where there is no gradient
            joined = DTensor.from_local(x, part.mesh, placements(spread, is_pending, signature.combine))
        if not any(is_pending):
            return joined
        if self.demand and self.demand.form.result and part.mesh is self.mesh:
            # An output strategy may turn the all-reduce into a reduce-scatter.
            spread = next((cut.on(self.mesh.shape) for cut in self.demand.result_cuts([joined.shape])), spread)
        return moved(joined, part.mesh, spread)

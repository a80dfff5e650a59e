"""One stage's share of a network, as a module that torch's pipelining can call."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import torch

from ..._state.records import current
from ..._state.tensors import tensors_in
from ..cuts import Spread
from ..decisions import Memory
from ..execution import Execution
from ..fakes import tree_leaves, tree_map_only, unguarded
from ..spreading import gathered, joined_parts, lifted, part_of
from .routes import Route, SameAsInput, Slot, cells_routed
from .stages import Stage


class Boundary:
    """All that crosses to the next stage, as one flat tensor: torch wants a gradient for each that it sends."""

    def __init__(self, slots: Sequence[Slot], stage: Stage) -> None:
        self.slots, self._mesh = slots, stage.mesh
        exact = [slot.dtype for slot in slots if slot.dtype.is_floating_point]
        self.dtype = functools.reduce(torch.promote_types, exact, exact[0]) if exact else torch.float32

    def _spread(self, slot: Slot) -> Spread:
        is_even = bool(slot.shape) and slot.shape[0] % self._mesh.size() == 0
        return (0 if is_even else None,) * self._mesh.ndim

    def _part_shape(self, slot: Slot) -> tuple[int, ...]:
        return slot.shape if None in self._spread(slot) else (slot.shape[0] // self._mesh.size(), *slot.shape[1:])

    def _length(self, slot: Slot) -> int:
        """Integers travel as their bytes, so that they need no wider buffer."""
        count = math.prod(self._part_shape(slot))
        return count if slot.dtype.is_floating_point else -(-count * slot.dtype.itemsize // self.dtype.itemsize)

    def _encoded(self, part: torch.Tensor, slot: Slot) -> torch.Tensor:
        if slot.dtype.is_floating_point:
            return part.reshape(-1).to(self.dtype)
        raw = part.contiguous().view(-1).view(torch.uint8)
        return torch.cat([raw, raw.new_zeros(-len(raw) % self.dtype.itemsize)]).view(self.dtype)

    def _decoded(self, piece: torch.Tensor, slot: Slot) -> torch.Tensor:
        shape = self._part_shape(slot)
        if slot.dtype.is_floating_point:
            return piece.reshape(shape).to(slot.dtype, copy=True)
        raw = piece.detach().view(torch.uint8)[: math.prod(shape) * slot.dtype.itemsize]
        return raw.clone().view(slot.dtype).reshape(shape)

    def blank(self) -> torch.Tensor:
        return torch.zeros(1 + sum(map(self._length, self.slots)), dtype=self.dtype, device=self._mesh.device_type)

    def packed(self, values: dict[Slot, torch.Tensor], link: torch.Tensor) -> torch.Tensor:
        parts = [self._encoded(part_of(values[slot], self._mesh, self._spread(slot)), slot) for slot in self.slots]
        return torch.cat([link.reshape(-1).to(self.dtype), *parts])

    def unpacked(self, flat: torch.Tensor) -> tuple[dict[Slot, torch.Tensor], torch.Tensor]:
        """The first element is a zero that links every stage's result to its input."""
        link, *pieces = flat.split([1, *map(self._length, self.slots)])
        return {
            slot: joined_parts(self._decoded(piece, slot), self._mesh, self._spread(slot))
            for slot, piece in zip(self.slots, pieces, strict=True)
        }, link


class StageModule(torch.nn.Module):
    _network: torch.nn.Module

    def __init__(self, network: torch.nn.Module, route: Route, stages: Sequence[Stage], index: int) -> None:
        """`index` counts on through the rounds."""
        super().__init__()
        self.__dict__["_network"] = network  # not a child: torch's schedule must leave its gradients alone
        self._route, self._stages, self._memory = route, stages, Memory()
        self.index, self.stage, self.is_last = index, stages[index % len(stages)], index == route.length - 1
        self.inbound = Boundary(route.leaving(index - 1), self.stage)
        self.outbound = Boundary(route.leaving(index), self.stage)
        self.start([], 1.0, None)

    def start(self, batches: Sequence[tuple[Any, ...]], loss_scale: Any, observe: Any) -> None:
        self._batches, self._loss_scale, self._observe = iter(batches), loss_scale, observe
        self.totals: list[torch.Tensor] = []

    def blank_result(self) -> torch.Tensor:
        return torch.zeros(1, device=self.stage.mesh.device_type).float() if self.is_last else self.outbound.blank()

    def forward(self, flat: torch.Tensor) -> torch.Tensor:
        """Schedules call this for the micro-batches in order."""
        self._values, link = self.inbound.unpacked(flat)
        link = link if link.requires_grad else link.clone().requires_grad_(torch.is_grad_enabled())
        self._steps = iter(self._route.steps)
        batch = tree_map_only(torch.Tensor, lambda x: lifted(x, self.stage.mesh), next(self._batches))
        execution = Execution(self.stage.mesh, memory=self._memory)
        execution.observe = self._observe
        with execution.in_force(), cells_routed(self._network), execution.routed_by(self._step):
            results = self._network(*batch)
        values, self._values = self._values, {}
        if not self.is_last:
            return self.outbound.packed(values, link)
        results = [gathered(x) for x in tensors_in(results)]
        earlier: list[Any] = self.totals or [0] * len(results)
        self.totals = [total + x.detach() for total, x in zip(earlier, results, strict=True)]
        loss: torch.Tensor = link.float() + results[0].float().sum() * self._loss_scale
        return loss

    def _step(self, name: str, inputs: Any, run: Callable[[], Any], cell: torch.nn.Module | None) -> Any:
        step = next(self._steps, None)
        if step is None or step.name != name:
            raise RuntimeError(f"Between pipeline stages, {name} ran where the first micro-batch ran something else")
        tensors = tensors_in(inputs)
        if step.stage not in (None, self.index):
            with unguarded():
                return tree_map_only(
                    (Slot, SameAsInput, torch.Tensor), lambda each: self._stand_in(each, tensors), step.result
                )
        holders = iter(each for each in tree_leaves(step.result) if isinstance(each, Slot | SameAsInput | torch.Tensor))

        def kept(x: torch.Tensor) -> torch.Tensor:
            if isinstance(slot := next(holders), Slot):
                x = lifted(x, self.stage.mesh)
                if slot in self.outbound.slots:
                    self._values[slot] = x
            return x

        return tree_map_only(torch.Tensor, kept, run())

    def _stand_in(self, holder: Any, inputs: Sequence[torch.Tensor]) -> torch.Tensor:
        if not isinstance(holder, Slot):
            return inputs[holder.index] if isinstance(holder, SameAsInput) else current(holder)
        if holder in self._values:
            return self._values[holder]
        return self._stages[(holder.stage or 0) % len(self._stages)].absent(holder.shape, holder.dtype)

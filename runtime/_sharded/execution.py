"""Run each torch call of a global program on this rank's parts of its operands."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.tensor import DTensor

from .._base.functions import COMMON_DESCRIPTIONS
from .._base.internals import is_faking
from .._base.origin import warn_at_users_line
from .._state.shards import STAGE, stage_of
from . import shortcuts, writes
from .custom_gradients import Placements
from .cuts import Choice, Cut, Shape, Spread, follow, parts, spread_of
from .decisions import Decision, Memory, OnParts, Unknown, key_of
from .guard import Guard, guard_set_aside, passes_through, stored_axes
from .local_code import LocalCall
from .pipeline.routes import Route
from .pipeline.stages import between_steps, involves_stages
from .signatures import Call, Operand
from .spreading import moved, spread_on, stored_on
from .strategies import Demand

# DTensor's own rules for these hand a pending sum on to the weight, where it is reduced once.
KEEP_SUMS_PENDING = frozenset("T bfloat16 clone contiguous double float half mT permute t to transpose".split())  # noqa: SIM905
_ALWAYS_NATIVE = frozenset({"detach", "view_as"})


@dataclass(frozen=True)
class Planned:
    name: str
    shapes: tuple[Shape, ...]
    choice: Choice


class Execution(Guard):
    def __init__(
        self,
        mesh: DeviceMesh,
        plan: Mapping[int, Planned] | None = None,
        routes: Any = None,
        memory: Memory | None = None,
    ) -> None:
        super().__init__(mesh.size())
        self.mesh, self._plan, self._is_composing = mesh, plan or {}, False
        self._placements: Placements | None = None  # inside a cell that has a `bprop`
        self._memory = Memory() if memory is None else memory
        self.routes: dict[torch.nn.Module, Route] = routes or {}
        # A dry run sets this to learn of each call, its choice, and whether it had to gather.
        self.observe: Callable[[Call, DeviceMesh, Choice, bool], None] | None = None

    def is_global(self, x: torch.Tensor) -> bool:
        return isinstance(x, DTensor)

    def __torch_function__(self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        if func in COMMON_DESCRIPTIONS:
            return func(*args, **(kwargs or {}))
        if func in shortcuts.REDIRECTED:
            return shortcuts.REDIRECTED[func](*args, **(kwargs or {}))
        tensors: list[torch.Tensor] = []
        may_recall = self._router is None and not passes_through(func)
        if may_recall and (decision := self._memory.get(self._key(func, args, kwargs, tensors))):
            self.position += 1
            return decision.run(tensors, self._wish)
        return super().__torch_function__(func, types, args, kwargs)

    @property
    def may_compile(self) -> bool:
        """Not in a dry run, nor between the cells of a pipeline."""
        return self._router is None and not is_faking()

    def forget_plan(self) -> None:
        """After operators that were not counted."""
        self._plan = {}

    def _key(self, function: Any, args: Any, kwargs: Any, tensors: list[torch.Tensor]) -> Hashable:
        planned = self._plan.get(self.position) if self._plan and not self._is_composing else None
        try:
            arguments = key_of(args, tensors), key_of(kwargs, tensors) if kwargs else None
        except Unknown:
            return None
        return function, self.demand is None, torch.is_grad_enabled(), planned, arguments

    def _demand_of(self, op: Any, args: tuple[Any, ...]) -> Demand:
        """A setting of the primitive may have changed since, which can cost time but no value."""
        try:
            key = id(op), op._in_strategy, op._out_strategy, key_of(args, [])
        except Unknown:
            return super()._demand_of(op, args)
        if key not in self._memory:
            self._memory.keep(key, (super()._demand_of(op, args), op))  # its id must stay its own
        return self._memory[key][0]  # type: ignore[no-any-return]

    def with_bprop(self, cell: Any, args: tuple[Any, ...], forward: Callable[[], Any]) -> tuple[Any, Any]:
        outer, self._placements = self._placements, (placements := Placements(self.mesh))
        try:
            return forward(), placements.on_parts(cell, args)
        finally:
            self._placements = outer

    def _note_placed(self, given: Any, placed: Any, result: Any) -> None:
        if self._placements:
            self._placements.note(given, placed, result)

    def _call_on_parts(self, op: Any, args: tuple[Any, ...]) -> Any:
        with guard_set_aside():
            return LocalCall(op, args, self.ranks).run(self.mesh)

    def _wish(self, shape: torch.Size) -> Spread | None:
        cuts = self.demand.result_cuts([shape]) if self.demand and self.demand.form.result else []
        return cuts[0].on(self.mesh.shape) if cuts else None

    def _place(self, x: torch.Tensor, cut: Cut) -> torch.Tensor:
        if (stage := stage_of(x)) and not stage.is_running:
            return x
        if not cut.fits(self.mesh.shape):
            warn_at_users_line(
                f"the device matrix {cut.matrix} does not fit the mesh {self.mesh.shape} that earlier strategies "
                "chose, so this is split into fewer parts"
            )
        return moved(x, self.mesh, cut.on(self.mesh.shape))

    def operate(self, call: Call) -> Any:
        if call.name in _ALWAYS_NATIVE:
            return call.with_tensors(call.tensors)
        return between_steps(call, self._operate, writes=False) if involves_stages(call) else self._operate(call)

    def overwrite(self, call: Call) -> None:
        between_steps(call, self._overwrite, writes=True) if involves_stages(call) else self._overwrite(call)

    def _operate(self, call: Call) -> Any:
        tensors, stored = call.tensors, stored_axes(call, self.is_global)
        is_of_weight = call.name in KEEP_SUMS_PENDING and call.has_rule and stored is not None and len(tensors) == 1
        decision, gathers = (Decision(call, stored), False) if is_of_weight else self._split(call)
        if isinstance(decision, OnParts) and call.signature.composed and _splits_coupled(decision):
            return self._compose(decision)
        # Another line may gather too, and is to be named. Between steps, a stage's tensors need the other stages.
        is_at_home = all(x.device_mesh == self.mesh for x in tensors if isinstance(x, DTensor))
        is_running = (stage := getattr(self.mesh, STAGE, None)) is None or stage.is_running
        key = self._key(call.function, call.args, call.kwargs, [])
        if key is not None and is_at_home and is_running and not (gathers or self.observe):
            self._memory.keep(key, decision)
        with _releasing(call):
            return decision.run(tensors, self._wish if is_at_home else None)

    def _overwrite(self, call: Call) -> None:
        tensors, (decision, _) = call.tensors, self._split(call)
        target, own = tensors[0], decision.parts_of(tensors)
        if not isinstance(target, DTensor):
            decision.compute(own)
            return
        decision.compute([changed := own[0].clone(), *own[1:]])
        writes.commit(target, decision.joined(changed))

    def _split(self, call: Call) -> tuple[OnParts, bool]:
        """Also tells whether an input has to be gathered."""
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
        return OnParts(call, stored_axes(call, self.is_global), mesh, choice), gathers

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

    def _compose(self, decision: OnParts) -> Any:
        call = decision.call
        for operand in call.operands:
            if any(label is not None for label in operand.labels):
                operand.tensor = moved(operand.tensor, decision.mesh, spread_of(operand.labels, decision.choice))
        before = self.position, self._is_composing
        self._is_composing = True
        try:
            with self:
                return call.signature.composed and call.signature.composed()
        finally:
            self.position, self._is_composing = before


def _splits_coupled(decision: OnParts) -> bool:
    return any(label is not None and label in decision.call.signature.coupled for label in decision.choice)


@contextlib.contextmanager
def _releasing(call: Call) -> Iterator[None]:
    """A remembered call must not keep its tensors alive."""
    try:
        yield
    finally:
        for operand in call.operands:
            del operand.tensor

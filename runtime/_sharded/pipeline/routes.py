"""Which stage runs each step of a network's `forward`, and which tensors pass between stages.

An interleaved network goes round the stages several times. The numbers here count on through those rounds.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import torch

from ..._base import settings
from ..._cell.cells import named_parameters
from ..._state.tensors import tensors_in
from ..cuts import Shape
from ..fakes import tree_map_only
from ..guard import current_guard
from ..spreading import stored_on
from ..strategies import StrategyError

if TYPE_CHECKING:
    from ..tracing import Tracing

_SLOT = "_mstorch_slot"


@dataclass(eq=False)
class Slot:
    """A result of a step. One without a stage follows from the batch alone, and every stage computes it."""

    shape: Shape
    dtype: torch.dtype
    stage: int | None
    last_reader: int = -1


@dataclass
class SameAsInput:
    index: int


@dataclass
class Step:
    name: str
    stage: int | None
    result: Any  # with a `Slot`, a `SameAsInput` or a weight in place of each tensor


@dataclass(eq=False)
class Route:
    steps: list[Step] = field(default_factory=list)
    slots: list[Slot] = field(default_factory=list)
    results: Any = None  # with a fake tensor in place of each real one
    state: list[tuple[int, torch.Tensor]] = field(default_factory=list)  # such as moving statistics, by stage
    length: int = 0  # the stages of all rounds

    def leaving(self, stage: int) -> list[Slot]:
        return [slot for slot in self.slots if slot.stage is not None and slot.stage <= stage < slot.last_reader]


def _marks(cell: torch.nn.Module) -> set[int]:
    return {stage for module in cell.modules() if (stage := vars(module).get("pipeline_stage")) is not None}


def _whole_cells(cell: torch.nn.Module) -> Iterator[torch.nn.Module]:
    """The outermost cells that lie within one stage."""
    for child in cell.children():
        is_container = type(child).forward is torch.nn.Module.forward
        is_one_stage = not _marks(child) or (len(_marks(child)) == 1 and "pipeline_stage" in vars(child))
        yield from [child] if is_one_stage and not is_container else _whole_cells(child)


@contextlib.contextmanager
def cells_routed(network: torch.nn.Module) -> Iterator[None]:
    """Make each whole cell one step. torch looks a module's `_call_impl` up at each call."""

    def call(cell: torch.nn.Module, /, *args: Any, **kwargs: Any) -> Any:
        run = functools.partial(type(cell)._call_impl, cell, *args, **kwargs)
        guard = current_guard()
        return guard.routed(type(cell).__name__, (args, kwargs), run, cell) if guard else run()

    earlier = {cell: vars(cell).get("_call_impl") for cell in _whole_cells(network)}
    for cell in earlier:
        vars(cell)["_call_impl"] = functools.partial(call, cell)
    try:
        yield
    finally:
        for cell, own in earlier.items():
            vars(cell).pop("_call_impl") if own is None else vars(cell).update(_call_impl=own)


class _Recorder:
    def __init__(self, tracing: Tracing, stages: int) -> None:
        self.route, self._tracing, self._stages, self._latest_mark = Route(), tracing, stages, 0

    def new_slot(self, x: torch.Tensor, stage: int | None) -> Slot:
        self.route.slots.append(Slot(tuple(x.shape), x.dtype, stage))
        setattr(x, _SLOT, self.route.slots[-1])
        return self.route.slots[-1]

    def slots_of(self, name: str, tensors: list[torch.Tensor]) -> list[Slot]:
        if any(self._tracing.is_global(x) and stored_on(x) is None and not hasattr(x, _SLOT) for x in tensors):
            raise StrategyError(f"{name} reads a tensor that a pipeline stage's cell made but did not return")
        return [getattr(x, _SLOT) for x in tensors if hasattr(x, _SLOT)]

    def __call__(self, name: str, inputs: Any, run: Callable[[], Any], cell: torch.nn.Module | None) -> Any:
        tensors = tensors_in(inputs)
        slots, versions = self.slots_of(name, tensors), [x._version for x in tensors]
        with self._tracing.noting_weights(cell) as weights:
            result = run()
        stage = self._stage(name, slots, cell, bool(weights))
        for slot in slots:
            slot.last_reader = max(slot.last_reader, -1 if stage is None else stage)
        for weight in weights:
            weight.stages.add((stage or 0) % self._stages)
        if cell is not None and stage is not None:
            kept = [x for _, x in named_parameters(cell) if not (x.requires_grad or self._tracing.is_global(x))]
            self.route.state += [(stage % self._stages, x) for x in kept]
        for x, version in zip(tensors, versions, strict=True):
            if x._version != version and getattr(getattr(x, _SLOT, None), "stage", None) != stage:
                raise StrategyError(f"{name} in pipeline stage {stage} writes into a tensor from outside that stage")

        def own_object(x: torch.Tensor) -> torch.Tensor:
            is_known = isinstance(x, torch.nn.Parameter) or any(x is each for each in tensors)
            return x if is_known else self._tracing.new_input(x)

        def place_holder(x: torch.Tensor) -> Any:
            same = next((SameAsInput(index) for index, each in enumerate(tensors) if each is x), None)
            return same or (x if isinstance(x, torch.nn.Parameter) else self.new_slot(x, stage))

        result = tree_map_only(torch.Tensor, own_object, result)
        self.route.steps.append(Step(name, stage, tree_map_only(torch.Tensor, place_holder, result)))
        return result

    def _stage(self, name: str, slots: list[Slot], cell: torch.nn.Module | None, has_weights: bool) -> int | None:
        earliest = max((slot.stage for slot in slots if slot.stage is not None), default=None)
        mark: int | None = vars(cell).get("pipeline_stage") if cell is not None else None
        if mark is None:
            return self._latest_mark if earliest is None and has_weights else earliest
        reached = earliest or 0
        stage = reached + (mark - reached) % self._stages
        if not 0 <= mark < self._stages or (stage >= self._stages and not _is_interleaved()):
            advice = "" if mark >= self._stages else ". A network that goes round again needs `pipeline_interleave`"
            raise StrategyError(
                f"{name} has pipeline_stage {mark}, but its input comes from stage {reached} of {self._stages}{advice}"
            )
        self._latest_mark = stage
        return stage


def _is_interleaved() -> bool:
    given = settings.get_auto_parallel_context
    return bool(given("pipeline_config").get("pipeline_interleave") or given("pipeline_segments") > 1)


def record(tracing: Tracing, network: torch.nn.Module, batch: tuple[Any, ...], stages: int) -> Route:
    recorder = _Recorder(tracing, stages)
    for x in tensors_in(batch):
        recorder.new_slot(x, None)
    with cells_routed(network), tracing.routed_by(recorder):
        recorder.route.results = network(*batch)
    used = {step.stage for step in recorder.route.steps if step.stage is not None}
    recorder.route.length = (max(used, default=0) // stages + 1) * stages
    for slot in recorder.slots_of("The network's result", tensors_in(recorder.route.results)):
        slot.last_reader = recorder.route.length - 1
    if idle := set(range(stages)) - {stage % stages for stage in used}:
        raise StrategyError(
            f"pipeline_stages is {stages}, but the network calls no cell with pipeline_stage {min(idle)}"
        )
    return recorder.route

"""Run a `PipelineCell` by torch's schedules, which take the gradients as they go."""

from __future__ import annotations

import collections
import weakref
from collections.abc import Sequence
from typing import Any

import torch
import torch.distributed as dist
from torch.distributed.pipelining import (
    PipelineStage,
    Schedule1F1B,
    ScheduleGPipe,
    ScheduleInterleaved1F1B,
    ScheduleLoopedBFS,
)
from torch.distributed.tensor import DTensor

from ..._base import settings
from ..._base.devices import current_device
from ..._base.running import running
from ..._base.unsupported import reject
from ..._state.records import current
from ..._state.shards import local
from ..._state.tensors import map_tensors, tensors_in
from ...ops._control._layout import spread_like
from .. import randomness
from ..execution import Execution
from ..fakes import is_fake, unguarded
from ..guard import Guard, guard_set_aside
from ..spreading import gathered, lifted
from ..tracing import Tracing
from .routes import Route, record
from .stage_module import StageModule
from .stages import stages_beside

# By whether the network is interleaved, and whether forward and backward passes alternate.
_SCHEDULES = {
    (False, False): ScheduleGPipe,
    (False, True): Schedule1F1B,
    (True, False): ScheduleLoopedBFS,
    (True, True): ScheduleInterleaved1F1B,
}


class _Pipeline:
    def __init__(self, cell: Any, route: Route, execution: Execution) -> None:
        self.stages = stages_beside(execution.mesh)
        self.stage = next(stage for stage in self.stages if stage.is_mine)
        own = range(self.stage.index, route.length, len(self.stages))
        self._modules = [StageModule(cell.network, route, self.stages, index) for index in own]
        self._count, self._route = cell.micro_size, route
        self._schedules: dict[bool, Any] = {}

    def _alternates(self, trains: bool) -> bool:
        """Whether backward passes begin before all forward passes have ended, which torch allows for these counts."""
        asked = settings.get_auto_parallel_context("pipeline_config").get("pipeline_scheduler")
        rounds = self._count // len(self.stages)
        return trains and asked != "gpipe" and rounds > 0 and (len(self._modules) == 1 or self._count % rounds == 0)

    def _torch_stage(self, module: StageModule, trains: bool) -> PipelineStage:
        blanks = module.inbound.blank().requires_grad_(trains and module.index > 0), module.blank_result()
        place = module.index, self._route.length, current_device()
        return PipelineStage(module, *place, blanks[0], blanks[1].requires_grad_(trains), group=self.stage.peers)

    def _schedule(self, trains: bool) -> Any:
        if trains not in self._schedules:
            own = [self._torch_stage(module, trains) for module in self._modules]
            kind: Any = _SCHEDULES[len(own) > 1, self._alternates(trains)]
            loss_fn = (lambda loss, target: loss.sum()) if trains else None
            self._schedules[trains] = kind(own if own[1:] else own[0], self._count, loss_fn=loss_fn, scale_grads=False)
        return self._schedules[trains]

    def run(
        self, batches: Sequence[tuple[Any, ...]], loss_scale: Any, trains: bool, observe: Any
    ) -> list[torch.Tensor]:
        """The sums of the micro-batches' results, on every stage."""
        stage, module = self.stage, self._modules[-1]
        for each in self._modules:
            each.start(batches, loss_scale, observe)
        starts = torch.zeros(self._count, device=current_device())
        stage.is_running = True
        try:
            with torch.set_grad_enabled(trains), randomness.apart(stage.index, current_device()):
                if is_fake(starts):
                    self._pretend(trains)
                else:
                    target = {"target": starts} if trains and module.is_last else {}
                    self._schedule(trains).step(*[starts][: stage.index == 0], **target)
        finally:
            stage.is_running = False
        blanks = [torch.empty(x.shape, dtype=x.dtype, device=starts.device) for x in tensors_in(self._route.results)]
        totals = [total.contiguous() for total in module.totals] or blanks
        for total in totals:
            dist.broadcast(total, group=stage.peers, group_src=len(self.stages) - 1)
        for index, state in self._route.state:
            dist.broadcast(current(state).detach(), group=stage.peers, group_src=index)
        return totals

    def _pretend(self, trains: bool) -> None:
        """A dry run has no other stage to wait for. It keeps as many passes in flight as the schedule would."""
        later, rounds = len(self.stages) - 1 - self.stage.index, len(self._modules)
        warm_up = later if rounds == 1 else 2 * later + (rounds - 1) * len(self.stages)
        passes, waiting = self._modules * self._count, collections.deque[torch.Tensor]()
        for number, module in enumerate(passes, 1):
            waiting.append(module(module.inbound.blank().requires_grad_(trains)))
            sent = [waiting[-1]] * (not module.is_last) + [module.inbound.blank()] * (trains and module.index > 0)
            for x in sent:
                dist.isend(x.detach(), group=self.stage.peers, group_dst=(self.stage.index + 1) % len(self.stages))
            kept = 0 if number == len(passes) or not trains else warm_up if self._alternates(trains) else number
            while len(waiting) > kept:
                result = waiting.popleft()
                if trains:
                    result.backward(torch.ones_like(result))


class _Trained(torch.autograd.Function):
    """Hands the gradients that the schedule has found to the gradient function around it."""

    @staticmethod
    def forward(ctx: Any, run: Any, peers: Any, scale: Any, *weights: torch.Tensor) -> tuple[torch.Tensor, ...]:
        saved = [weight.grad for weight in weights]
        for weight in weights:
            weight.grad = None
        try:
            totals = run()
            ctx.grads = [torch.zeros_like(weight) if weight.grad is None else weight.grad for weight in weights]
        finally:
            for weight, grad in zip(weights, saved, strict=True):
                weight.grad = grad
        for grad in ctx.grads:
            if not isinstance(grad, DTensor):  # of a weight that several stages hold
                dist.all_reduce(grad, group=peers)
        ctx.scale = scale
        ctx.set_materialize_grads(False)
        return tuple(totals)

    @staticmethod
    def backward(ctx: Any, seed: torch.Tensor | None, *others: torch.Tensor | None) -> tuple[Any, ...]:
        is_uneven = seed is not None and seed.numel() > 1 and not is_fake(seed) and bool(seed.min() != seed.max())
        if seed is None or is_uneven or any(other is not None for other in others):
            reject("A gradient through a pipeline of anything but the sum of its first result")
        factor = seed.reshape(-1)[0] / ctx.scale
        return None, None, None, *(spread_like(local(grad) * factor.to(grad.dtype), grad) for grad in ctx.grads)


_pipelines: weakref.WeakKeyDictionary[Route, _Pipeline] = weakref.WeakKeyDictionary()


def run(guard: Guard, cell: Any, inputs: tuple[Any, ...]) -> Any:
    guard.pipelines_run += 1
    if isinstance(guard, Tracing):
        batch = map_tensors(lambda x: guard.new_input(x, (len(x) // cell.micro_size, *x.shape[1:])), inputs)
        route = record(guard, cell.network, batch, settings.get_auto_parallel_context("pipeline_stages"))
        guard.graph.routes.setdefault(cell, route)
        guard.graph.suits_fsdp = False  # stages call their cells without the network around them
        return map_tensors(guard.new_input, route.results)
    assert isinstance(guard, Execution)
    if cell not in guard.routes:
        raise RuntimeError("A pipeline cannot follow an operator that needs tensor values, which stops its trace")
    route = guard.routes[cell]
    trains = torch.is_grad_enabled()
    if trains and any(x.requires_grad for x in tensors_in(inputs)):
        reject("A gradient with respect to a pipeline's input")
    with guard_set_aside():
        if route not in _pipelines:
            _pipelines[route] = _Pipeline(cell, route, guard)
        pipeline, batches = _pipelines[route], cell._micro_batches(map_tensors(gathered, inputs))
        scale = 1.0 if running.loss_scale is None else running.loss_scale
        scale = gathered(scale).detach().float().reshape(()) if isinstance(scale, torch.Tensor) else scale
        weights = [weight for weight in cell.network.parameters() if weight.requires_grad]

        def step() -> list[torch.Tensor]:
            return pipeline.run(batches, scale, trains, guard.observe)

        totals = _Trained.apply(step, pipeline.stage.peers, scale, *weights) if trains else step()  # type: ignore[no-untyped-call]
    results = iter(totals)
    with unguarded():
        return map_tensors(lambda _: lifted(next(results), guard.mesh), route.results)

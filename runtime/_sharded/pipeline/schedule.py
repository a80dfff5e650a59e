"""Run a `PipelineCell` by torch's schedules, which take the gradients as they go."""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from typing import Any

import torch
import torch.distributed as dist
from torch.distributed.pipelining import PipelineStage, Schedule1F1B, ScheduleGPipe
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


class _Pipeline:
    def __init__(self, cell: Any, route: Route, execution: Execution) -> None:
        self.stages = stages_beside(execution.mesh)
        self.module = StageModule(cell.network, route, self.stages)
        self._count, self._route = cell.micro_size, route
        self._schedules: dict[bool, Any] = {}

    def _schedule(self, trains: bool) -> Any:
        if trains not in self._schedules:
            module, stage = self.module, self.module.stage
            blanks = (module.inbound.blank().requires_grad_(trains and stage.index > 0), module.blank_result())
            torch_stage = PipelineStage(
                module,
                stage.index,
                len(self.stages),
                current_device(),
                blanks[0],
                blanks[1].requires_grad_(trains),
                group=stage.peers,
            )
            asked = settings.get_auto_parallel_context("pipeline_config").get("pipeline_scheduler")
            kind = Schedule1F1B if trains and self._count >= len(self.stages) and asked != "gpipe" else ScheduleGPipe
            loss_fn = (lambda loss, target: loss.sum()) if trains else None
            self._schedules[trains] = kind(torch_stage, self._count, loss_fn=loss_fn, scale_grads=False)
        return self._schedules[trains]

    def run(
        self, batches: Sequence[tuple[Any, ...]], loss_scale: Any, trains: bool, observe: Any
    ) -> list[torch.Tensor]:
        """The sums of the micro-batches' results, on every stage."""
        module, stage = self.module, self.module.stage
        module.start(batches, loss_scale, observe)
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
        """A dry run has no other stage to wait for."""
        for _ in range(self._count):
            result = self.module(self.module.inbound.blank().requires_grad_(trains))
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

        totals = _Trained.apply(step, pipeline.module.stage.peers, scale, *weights) if trains else step()  # type: ignore[no-untyped-call]
    results = iter(totals)
    with unguarded():
        return map_tensors(lambda _: lifted(next(results), guard.mesh), route.results)

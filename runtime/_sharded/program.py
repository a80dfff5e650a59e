"""A call from outside any cell or gradient function is one global program, as it is one graph in MindSpore."""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
import torch.distributed as dist
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.tensor import DTensor

from .._base import settings
from .._base.devices import current_device, notice
from .._base.programs import begins_program, run_program
from .._base.unsupported import UnsupportedError, reject
from .._cell.module import Module
from .._state import mixing
from .._state.records import current
from .._state.tensors import map_tensors, tensors_in
from . import feeding, randomness, storage
from .arrangement import Arrangement, as_written, take_planned
from .cuts import mesh_through
from .decisions import Memory
from .execution import Execution
from .graph import Graph
from .planning.planner import plan
from .spreading import mesh_of_shape
from .strategies import StrategyError
from .tracing import Tracing, trace


@dataclass
class Invocation:
    function: Callable[..., Any]
    args: Sequence[Any]
    kwargs: dict[str, Any]
    inputs_are_whole: bool = False

    def with_inputs(self, ranks: int, feed: feeding.Feed) -> Any:
        args, kwargs = feeding.fed(self.args, self.kwargs, ranks, feed, are_whole=self.inputs_are_whole)
        return self.function(*args, **kwargs)

    def traced(self, ranks: int, *, applies_strategies: bool = True) -> Graph:
        tracing = Tracing(ranks, applies_strategies)

        def feed(x: torch.Tensor, cut: Any) -> torch.Tensor:
            return tracing.new_input(x, feeding.whole_shape(x, cut), cut)

        with mixing.suspended():
            return trace(tracing, lambda: self.with_inputs(ranks, feed), current_device())


def _known_mesh(graph: Graph) -> DeviceMesh | None:
    """A program that uses distributed weights shares their mesh."""
    homes = (storage.home_of(weight.tensor) for weight in graph.weights.values())
    return next((home.mesh for home in homes if home), None)


def _arranged(graph: Graph, ranks: int, known: DeviceMesh | None) -> Arrangement:
    planned = take_planned(graph, ranks)
    fixed = known.shape if known else planned
    mesh = fixed or mesh_through((edge for cut in graph.cuts for edge in cut.boundaries), ranks)
    if not fixed:
        mesh = storage.with_room_for_limit(mesh, as_written(graph, mesh).weights.values())
    if settings._get_parallel_mode() != settings.ParallelMode.AUTO_PARALLEL or graph.routes:
        return as_written(graph, mesh)
    return plan(graph, mesh, is_mesh_fixed=fixed is not None)


class Program:
    def __init__(self, graph: Graph, ranks: int, *, is_dry: bool = False) -> None:
        """Arrange a traced call, and distribute the weights that it uses."""
        known = _known_mesh(graph)
        arrangement = _arranged(graph, ranks, known)
        self.mesh = known or mesh_of_shape(current_device().type, arrangement.mesh)
        self._operators, self._routes, self.remark = arrangement.operators, graph.routes, arrangement.remark
        self.weights = [weight.tensor for weight in graph.weights.values()]
        with mixing.suspended():
            storage.distribute(graph, self.mesh, arrangement.weights, is_dry=is_dry)
        _open_programs_at(module for root in graph.called for module in root.modules())
        self._memory = Memory()
        self._seed = 0  # a call without weights needs no other rank, so that one rank may make it alone
        if self.weights and not is_dry:
            mixing.allow([weight for weight in self.weights if current(weight) is not weight])
            self._seed = _shared_seed()
            if self.remark:
                notice(self.remark)

    def call(self, invocation: Invocation, observe: Any = None) -> Any:
        execution = Execution(self.mesh, self._operators, self._routes, self._memory)
        execution.observe = observe
        self._seed += 1

        def run(*args: Any, **kwargs: Any) -> Any:
            with execution.in_force():
                return invocation.function(*args, **kwargs)

        guarded = Invocation(run, invocation.args, invocation.kwargs, invocation.inputs_are_whole)
        with mixing.suspended(), randomness.seeded(self._seed, current_device()):
            results = guarded.with_inputs(self.mesh.size(), lambda x, cut: feeding.joined(x, cut, self.mesh))
        took_batches = any(
            x.ndim and not isinstance(x, DTensor) for x in tensors_in((invocation.args, invocation.kwargs))
        )
        is_whole = invocation.inputs_are_whole or not took_batches
        return map_tensors(lambda x: feeding.returned(x, self.mesh, is_whole=is_whole), results)


def _shared_seed() -> int:
    seed = torch.tensor(randomness.draw_seed(), device=current_device())
    dist.broadcast(seed, 0)
    return int(seed)


# By the cell or the code that is called. None stands for a program that one process runs whole.
_programs: weakref.WeakKeyDictionary[Any, dict[Hashable, Program | None]] = weakref.WeakKeyDictionary()


def ranks_per_stage() -> int:
    devices, stages = (settings.get_auto_parallel_context(key) for key in ("device_num", "pipeline_stages"))
    if devices % stages:
        raise RuntimeError(f"{devices} devices cannot form {stages} pipeline stages of one size")
    return int(devices // stages)


def run(owner: Any, variant: Hashable, invocation: Invocation, rehearse: Callable[..., None]) -> Any:
    """`rehearse` makes a dry run."""
    launched = dist.get_world_size() if dist.is_initialized() else 1
    devices = settings.get_auto_parallel_context("device_num")
    if launched not in (1, devices):
        raise RuntimeError(f"device_num is {devices}, but {launched} ranks were started")
    known = _programs.setdefault(owner, {})
    # A pipeline sends tensors of the shapes that its trace saw.
    shapes = tuple(x.shape for x in tensors_in((invocation.args, invocation.kwargs)))
    key = variant, devices, dist.group.WORLD, shapes if ranks_per_stage() < devices else None
    if key not in known and launched > 1:
        known[key] = Program(invocation.traced(ranks_per_stage()), ranks_per_stage())
    elif key not in known:
        graph = invocation.traced(ranks_per_stage())
        if graph.local_code:
            reject(f"{graph.local_code[0]} on the parts of {devices} devices, in the only process that was started,")
        if not dist.is_initialized():
            try:
                rehearse(invocation, graph=graph)
            except (StrategyError, UnsupportedError):
                raise
            except Exception as error:  # a true fault comes again, with real tensors
                notice(f"the dry run for {devices} devices ended early, at {error!r}")
        notice(f"device_num is {devices}, but this is the only process: it checks the strategies and runs unsharded")
        known[key] = None
    program = known[key]
    return program.call(invocation) if program else invocation.function(*invocation.args, **invocation.kwargs)


def _open_programs_at(modules: Iterable[torch.nn.Module]) -> None:
    """Let stock layers with distributed weights be called from outside a cell, too."""
    for module in modules:
        if not isinstance(module, Module) and next(module.parameters(), None) is not None:
            vars(module).setdefault("_call_impl", functools.partial(_call_stock, module))


def _call_stock(module: torch.nn.Module, /, *args: Any, **kwargs: Any) -> Any:
    call = functools.partial(type(module)._call_impl, module)
    return run_program(module, module.training, call, args, kwargs) if begins_program() else call(*args, **kwargs)

"""What one step of a program does to each rank, measured on a dry run."""

from __future__ import annotations

import contextlib
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch

from ..._base import settings
from ..._base.deferred import formula_of
from ..._base.devices import current_device
from ..._base.origin import users_line
from ..._cell.blocks import blocks_of
from ..._fsdp.choosing import blocks
from ..._state.parameters import ParameterTuple, name_of
from ..._state.records import current, own_parameters, owners
from ..._state.replay import is_replaying
from ..._state.shards import is_distributed, local, stage_of
from ...nn._training._updater import Updater
from .. import storage
from ..cuts import Choice, Spread, parts, share, spread_of
from ..dry_run import dry_run
from ..graph import Graph
from ..meter import Meter, bytes_sent
from ..program import Invocation, Program, ranks_per_stage
from ..signatures import Call
from ..tracing import without_effects
from ..units import plan_units


@dataclass
class Parameter:
    name: str
    path: str | None  # torch's name for it in the model
    shape: list[int]
    placements: list[str]  # as operators see it
    stored_as: list[str]
    bytes: int
    stage: int | None = None


@dataclass
class Operator:
    name: str
    path: str
    line: int
    strategy: list[list[int]]
    calls: int


@dataclass
class Collective:
    kind: str
    calls: int
    bytes: int


@dataclass
class Report:
    devices: int
    mode: str
    takes_gradients: bool
    mesh: list[int] = field(default_factory=list)
    stages: int = 1
    model: str | None = None
    fsdp_axes: list[int] = field(default_factory=list)
    fsdp_units: list[str] = field(default_factory=list)
    parameters: list[Parameter] = field(default_factory=list)
    operators: list[Operator] = field(default_factory=list)
    gathers: list[Operator] = field(default_factory=list)
    collectives: list[Collective] = field(default_factory=list)
    memory: dict[str, int] = field(default_factory=dict)
    construction_peak: int = 0
    stage_memory: list[dict[str, int]] = field(default_factory=list)  # on each rank of each pipeline stage
    remarks: list[str] = field(default_factory=list)


def _described(spread: Spread) -> list[str]:
    return ["Replicate()" if dim is None else f"Shard({dim})" for dim in spread]


def _bytes(x: torch.Tensor) -> int:
    return (local(x.detach()) if is_distributed(x) else x).numel() * x.element_size()


def _slot_counts(graph: Graph) -> dict[int, int]:
    """By a weight's id, how many tensors of its size the optimizers keep for it."""
    counts = dict.fromkeys(graph.weights, 0)
    for optimizer in (module for module in owners() if isinstance(module, Updater)):
        members = [current(each) for each in optimizer.parameters]
        tuples = {id(each): each for each in vars(optimizer).values() if isinstance(each, ParameterTuple)}
        for mirror in (each for each in tuples.values() if each is not optimizer.parameters):
            for member, slot in zip(members, mirror, strict=True) if len(mirror) == len(members) else ():
                counts[id(member)] = counts.get(id(member), 0) + (slot.shape == member.shape)
    return counts


def _describe_model(report: Report, graph: Graph) -> dict[int, str]:
    """Name the model and its FSDP2 units, and give the torch path of each of its weights."""
    wanted = set(graph.weights)
    roots = (
        plan_units(root, wanted, set(blocks_of(root) if settings.is_global() else blocks(root)))
        for root in graph.differentiated or graph.called
    )
    units = list(max(roots, key=lambda found: sum(map(len, found.values())), default={}))
    if not units:
        return {}
    paths = {module: path for path, module in units[-1].named_modules()}
    report.model, report.fsdp_units = type(units[-1]).__name__, [paths[unit] for unit in units]
    return {id(weight): path for path, weight in units[-1].named_parameters()}


def _state(weights: Sequence[tuple[torch.Tensor, int, int]], report: Report) -> dict[str, int]:
    """Each weight comes with its bytes on one rank and its count of slots."""
    trained = [(size, slots) for weight, size, slots in weights if weight.requires_grad and report.takes_gradients]
    return {
        "weights": sum(size for _, size, _ in weights),
        "gradients": sum(size for size, _ in trained),
        "optimizer": sum(size * slots for size, slots in trained),
    }


def _memory(weights: Sequence[tuple[torch.Tensor, int, int]], report: Report, meter: Meter) -> dict[str, int]:
    memory = _state(weights, report) | {"activations": meter.held_for_backward, "largest_gather": meter.largest_gather}
    return memory | {"total": sum(memory.values())}


def _construction_peak(report: Report, graph: Graph) -> int:
    """What holds its values from the start, all parts, and the largest weight as it is made and cut."""
    weights = [weight.tensor for weight in graph.weights.values()]
    held = {id(x): x for x in (*(x for owner in owners() for _, x, _ in own_parameters(owner)), *weights)}
    whole = sum(x.nbytes for x in held.values() if formula_of(x) is None)
    if not settings.splits_weights():
        return whole
    largest = max((x.nbytes for x in weights if formula_of(x)), default=0)
    return whole + report.memory["weights"] + max(2 * largest, report.memory["optimizer"] + largest)


class _Watcher:
    def __init__(self, report: Report, paths: dict[int, str], slots: dict[int, int]) -> None:
        self._report, self._paths, self._slots = report, paths, slots
        self._calls: Counter[tuple[Any, ...]] = Counter()

    def _observe(self, call: Call, mesh: Any, choice: Choice, gathers: bool) -> None:
        counts = [(parts(mesh.shape, spread_of(each.labels, choice)), each.ndim) for each in call.operands if each.ndim]
        strategy = tuple(tuple(found.get(dim, 1) for dim in range(ndim)) for found, ndim in counts)
        if strategy and not is_replaying():
            self._calls[call.name.strip("_"), users_line(), strategy, gathers] += 1

    @contextlib.contextmanager
    def watching(self, program: Program) -> Iterator[Any]:
        report, weights = self._report, []
        of_stages: list[list[Any]] = [[] for _ in range(report.stages)]
        with Meter() as meter:
            yield self._observe
        report.mesh, report.remarks = list(program.mesh.shape), list(filter(None, [program.remark]))
        for old in program.weights:
            weight: Any = current(old)
            home, stage = storage.home_of(weight), stage_of(weight)
            used = _described(home.spread if home else (None,) * program.mesh.ndim)
            stored = _described(home.stored) if home else used
            place = name_of(weight), self._paths.get(id(old)), list(weight.shape), used, stored
            report.parameters.append(Parameter(*place, _bytes(weight), stage.index if stage else None))
            report.fsdp_axes = list(home.fsdp_axes) if home and home.fsdp_axes else report.fsdp_axes
            weights.append((weight, _bytes(weight), self._slots[id(old)]))
            size = weight.numel() * weight.element_size() // (share(program.mesh.shape, home.stored) if home else 1)
            for held in [of_stages[stage.index]] if stage else of_stages:
                held.append((weight, size, self._slots[id(old)]))
        report.stage_memory = [_state(held, report) for held in of_stages] if report.stages > 1 else []
        for (name, (path, line), strategy, gathers), calls in self._calls.items():
            report.operators.append(Operator(name, path, line, [list(each) for each in strategy], calls))
            report.gathers += report.operators[-1:] if gathers else []
        report.collectives = [Collective(kind, calls, meter.sent[kind]) for kind, calls in meter.calls.items()]
        report.memory = _memory(weights, report, meter)


def _of_replicas(report: Report, graph: Graph, invocation: Invocation, paths: dict[int, str]) -> None:
    """Each rank runs the whole network. Its gradients' traffic follows from the weights' sizes."""
    is_alone = report.mode == settings.ParallelMode.STAND_ALONE
    ranks = report.devices
    shards = (settings.weight_shard_size() or ranks) if settings.wants_sharded_weights() and not is_alone else 1
    report.mesh, report.fsdp_axes = [ranks // shards, shards], [1]
    report.remarks += ["the program sets no parallel mode, so each rank would run alone"] * is_alone
    weights, slots = [], _slot_counts(graph)
    for weight in (each.tensor for each in graph.weights.values()):
        is_split = shards > 1 and weight.requires_grad
        size = math.ceil(len(weight) / shards) * _bytes(weight) // len(weight) if is_split else _bytes(weight)
        place = _described((None, None)), _described((None, 0 if is_split else None))
        report.parameters.append(Parameter(name_of(weight), paths.get(id(weight)), list(weight.shape), *place, size))
        weights.append((weight, size, slots[id(weight)]))
    with (
        settings.changed(parallel_mode=settings.ParallelMode.STAND_ALONE),
        without_effects(current_device()),
        Meter() as meter,
    ):
        invocation.function(*invocation.args, **invocation.kwargs)
    trained = sum(_bytes(weight) for weight, _, _ in weights if weight.requires_grad) * (not is_alone)
    steps = [("all-gather", 1 + report.takes_gradients, trained, shards)]
    steps += [
        ("reduce-scatter", 1, trained, shards),
        ("all-reduce", 1, trained // shards, ranks // shards),
    ] * report.takes_gradients
    for kind, times, size, group in steps:
        if size and group > 1:
            sent = round(times * bytes_sent(kind, size, group))
            report.collectives.append(Collective(kind, times * len(report.fsdp_units), sent))
    report.memory = _memory(weights, report, meter)


def report_on(invocation: Invocation) -> Report | None:
    """None if the call uses no weights."""
    given, is_global = settings.get_auto_parallel_context, settings.is_global()
    graph = invocation.traced(ranks_per_stage()) if is_global else invocation.traced(1, applies_strategies=False)
    if not graph.weights:
        return None
    report = Report(given("device_num"), given("parallel_mode"), graph.takes_gradients, stages=given("pipeline_stages"))
    paths = _describe_model(report, graph)
    if is_global:
        dry_run(
            invocation,
            _Watcher(report, paths, _slot_counts(graph)),
            graph,
        )
    else:
        _of_replicas(report, graph, invocation, paths)
    report.construction_peak = _construction_peak(report, graph)
    return report

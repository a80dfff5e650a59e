"""Turn a trace into a search problem for each mesh that might serve, and the best solution into an arrangement."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from ..._base import algorithm
from ..._cell.blocks import blocks_of
from .. import feeding, storage
from ..arrangement import Arrangement
from ..cuts import Choice, Shape, Spread, follow, spread_of
from ..execution import Planned
from ..graph import Graph, Node, Value, Weight
from . import costs
from .search import TABLE_LIMIT, Array, Problem, Solution, minimise

DEFAULT_MEMORY = 80e9  # fixed rather than read from the device, so that every rank reaches the same plan
_WORTH_AN_AXIS = 0.99


class _Builder:
    """Each weight and each operator is a node of the problem."""

    def __init__(self, graph: Graph, mesh: Shape) -> None:
        self.mesh = mesh
        self.seconds: list[Array] = []
        self.memory: list[Array] = []
        self.edges: list[tuple[int, int, Array]] = []
        self.weights: dict[Weight, tuple[int, list[Any]]] = {}
        self.operators: list[tuple[Node, int, list[Choice]]] = []
        self._sources: dict[Value, tuple[int, tuple[Spread, ...]]] = {}
        self._of_gradients: set[Value] = set()
        units = sum(len(blocks_of(root)) for root in set(graph.differentiated or graph.called)) or 1
        for weight in graph.weights.values():
            self._add_weight(weight, graph.takes_gradients and weight.value.needs_gradient, units)
        for node in graph.nodes:
            self._add_operator(node)
        for value in graph.results:
            self._add_result(value)

    def _add(self, seconds: Array, memory: Array) -> int:
        self.seconds.append(seconds)
        self.memory.append(memory)
        return len(self.seconds) - 1

    def _add_weight(self, weight: Weight, trains: bool, units: int) -> None:
        home = storage.home_of(weight.tensor)
        fixed = home.spread if home else weight.cut.on(self.mesh) if weight.cut else None
        spreads: list[Any] = [fixed] if fixed else costs.choices(self.mesh, dict(enumerate(weight.value.shape)))
        self.weights[weight] = (
            self._add(*costs.of_weight(self.mesh, weight.value.size, trains, spreads, units)),
            spreads,
        )

    def _candidates(self, node: Node) -> list[Choice]:
        if node.cut:
            return [node.cut.on(self.mesh)]
        if not node.is_pinned:
            return costs.choices(self.mesh, node.extents)
        sources = [(labels, self._sources[value][1]) for value, labels in node.inputs if value in self._sources]
        return [
            follow(self.mesh, node.extents, [(labels, spreads[0]) for labels, spreads in sources if len(spreads) == 1])
        ]

    def _add_operator(self, node: Node) -> None:
        is_gradient = not node.inputs and node.cut is None
        if is_gradient or any(value in self._of_gradients for value, _ in node.inputs):
            self._of_gradients.update(value for value, _ in node.outputs)  # these follow the weights
            return
        candidates = self._candidates(node)
        index = self._add(*costs.of_operator(self.mesh, node, candidates))
        for value, labels in node.inputs:
            if value and value.weight:
                source, spreads = self.weights[value.weight]
                labels = tuple(labels[value.weight_dims.index(dim)] for dim in range(len(labels)))
            elif value in self._sources:
                source, spreads = self._sources[value]  # type: ignore[assignment]
            else:
                continue
            uses = tuple(costs.use_of(labels, choice) for choice in candidates)
            per_byte = costs.moves(self.mesh, tuple(spreads), uses, value.needs_gradient, value.weight is not None)
            self.edges.append((source, index, value.size * per_byte))
        for value, labels in node.outputs:
            self._sources[value] = index, tuple(spread_of(labels, choice) for choice in candidates)
        if node.position is not None and not node.is_pinned:
            self.operators.append((node, index, candidates))

    def _add_result(self, value: Value) -> None:
        if value in self._sources and value.shape:
            index, spreads = self._sources[value]
            is_whole = feeding.is_full_batch() or value.shape[0] % math.prod(self.mesh)
            use = (None if is_whole else 0,) * len(self.mesh), (False,) * len(self.mesh)
            self.seconds[index] += value.size * costs.moves(self.mesh, spreads, (use,), False, False)[:, 0]

    def problem(self) -> Problem:
        return Problem(self.seconds, self.memory, self.edges)

    def arrangement(self, picks: Sequence[int], remark: str | None) -> Arrangement:
        planned = {
            node.position: Planned(node.name, node.shapes, candidates[picks[index]])
            for node, index, candidates in self.operators
            if node.position is not None
        }
        weights = {weight: spreads[picks[index]] for weight, (index, spreads) in self.weights.items()}
        return Arrangement(self.mesh, weights, planned, remark)


def _meshes(given: Shape) -> list[Shape]:
    """The strategies that the user gave may need a mesh of their own. Otherwise it has one axis or two."""
    ranks = math.prod(given)
    pairs = [(ranks // inner, inner) for inner in range(2, math.isqrt(ranks) + 1) if ranks % inner == 0]
    return [given] if len(given) > 1 else [given, *pairs]


def _remark(problem: Problem, solution: Solution, limit: float) -> str | None:
    if (memory := problem.memory_of(solution.picks)) > limit:
        return f"no plan fits {limit / 1e9:.3g} GB for each rank; this one needs least, about {memory / 1e9:.3g} GB"
    if not solution.is_exact:
        return (
            f"an exact search needs more than {TABLE_LIMIT:,} entries in a table, so part of this plan is a heuristic's"
        )
    return None


def plan(graph: Graph, mesh: Shape, *, is_mesh_fixed: bool) -> Arrangement:
    limit = algorithm.memory_limit() or DEFAULT_MEMORY
    best: tuple[float, float, Arrangement] | None = None
    for shape in [mesh] if is_mesh_fixed else _meshes(mesh):
        builder = _Builder(graph, shape)
        problem = builder.problem()
        solution = minimise(problem, limit)
        excess, seconds = max(problem.memory_of(solution.picks), limit), problem.cost_of(solution.picks)
        if best is None or (excess, seconds) < (best[0], best[1] * _WORTH_AN_AXIS):
            best = excess, seconds, builder.arrangement(solution.picks, _remark(problem, solution, limit))
    assert best is not None
    return best[2]

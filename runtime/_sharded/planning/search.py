"""Pick one candidate for each node of a graph, so that the costs of nodes and edges sum to the least.

Eliminating a node replaces the tables that mention it by one over its neighbours. MindSpore's operator, edge, merge,
contract, triangle and star eliminations are this step for nodes with one, two or more neighbours.
"""

from __future__ import annotations

import heapq
import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

TABLE_LIMIT = 2**18  # entries; past it, a node is fixed at what looks best from where it stands
_FRONT_LIMIT = 200_000  # pairs of partial plans that the search within a memory limit may compare
_BISECTIONS = 8

Array = np.ndarray[Any, Any]
Table = tuple[tuple[int, ...], Array]  # its nodes in ascending order, and one axis for each


@dataclass
class Problem:
    costs: Sequence[Array]  # by node, for each of its candidates
    memory: Sequence[Array]
    edges: Sequence[tuple[int, int, Array]]

    def cost_of(self, picks: Sequence[int]) -> float:
        of_edges = sum(table[picks[first], picks[second]] for first, second, table in self.edges)
        return float(of_edges + sum(costs[pick] for costs, pick in zip(self.costs, picks, strict=True)))

    def memory_of(self, picks: Sequence[int]) -> float:
        return float(sum(memory[pick] for memory, pick in zip(self.memory, picks, strict=True)))

    def tables(self, memory_price: float = 0.0) -> list[Table]:
        pairs = enumerate(zip(self.costs, self.memory, strict=True))
        singles: list[Table] = [((node,), costs + memory_price * memory) for node, (costs, memory) in pairs]
        return singles + [((a, b), table) if a < b else ((b, a), table.T) for a, b, table in self.edges]


@dataclass
class Solution:
    picks: list[int]
    is_exact: bool


def _order(problem: Problem, table_limit: int) -> Iterator[tuple[int, tuple[int, ...] | None]]:
    """Each node with its neighbours when it goes, smallest table first. None marks one that must be fixed instead."""
    sizes = [len(costs) for costs in problem.costs]
    around: dict[int, set[int]] = {node: set() for node in range(len(sizes))}
    for first, second, _ in problem.edges:
        around[first].add(second)
        around[second].add(first)

    def weight(node: int) -> int:
        return 0 if sizes[node] == 1 else sizes[node] * math.prod(sizes[other] for other in around[node])

    queue = [(weight(node), node) for node in around]
    heapq.heapify(queue)
    while around:
        size, node = queue[0]
        if node not in around or size != weight(node):
            heapq.heappop(queue)
            continue
        if size > table_limit:
            node = max(sorted({node, *around[node]}), key=lambda each: len(around[each]))
        is_fixed, neighbours = not 0 < size <= table_limit, around.pop(node)
        yield node, None if is_fixed else tuple(sorted(neighbours))
        for other in neighbours:
            around[other] = (around[other] if is_fixed else around[other] | neighbours) - {node, other}
            heapq.heappush(queue, (weight(other), other))


def _cheapest(problem: Problem, order: Sequence[tuple[int, Any]], memory_price: float) -> list[int]:
    mentions: dict[int, dict[int, Table]] = defaultdict(dict)
    keys = itertools.count()

    def add(table: Table) -> None:
        key = next(keys)
        for node in table[0]:
            mentions[node][key] = table

    for table in problem.tables(memory_price):
        add(table)
    best: list[tuple[int, tuple[int, ...], Array]] = []
    for node, neighbours in order:
        tables = mentions.pop(node)
        for key, (nodes, _) in tables.items():
            for other in set(nodes) - {node}:
                del mentions[other][key]
        if neighbours is None:
            floors = (
                np.moveaxis(a, nodes.index(node), 0).reshape(len(problem.costs[node]), -1)
                for nodes, a in tables.values()
            )
            pick = np.argmin(sum(floor.min(1) for floor in floors))
            best.append((node, (), np.array(pick)))
            for nodes, array in tables.values():
                add((tuple(each for each in nodes if each != node), array.take(pick, nodes.index(node))))
            continue
        scope = sorted((node, *neighbours))
        shapes = ([len(problem.costs[each]) if each in nodes else 1 for each in scope] for nodes, _ in tables.values())
        total: Any = sum(array.reshape(shape) for (_, array), shape in zip(tables.values(), shapes, strict=True))
        best.append((node, neighbours, total.argmin(scope.index(node))))
        add((neighbours, total.min(scope.index(node))))
    picks = [0] * len(problem.costs)
    for node, neighbours, array in reversed(best):
        picks[node] = int(array[tuple(picks[each] for each in neighbours)])
    return picks


Partial = tuple[float, float, tuple[tuple[int, int], ...]]  # memory, cost, and the picks of eliminated nodes


def _front(partials: Sequence[Partial], limit: float) -> list[Partial]:
    """Those that fit, and that no other beats in both memory and cost."""
    kept: list[Partial] = []
    for partial in sorted(partials, key=lambda each: each[:2]):
        if partial[0] <= limit and (not kept or partial[1] < kept[-1][1]):
            kept.append(partial)
    return kept


def _cheapest_within(problem: Problem, order: Sequence[tuple[int, Any]], limit: float) -> list[int] | None:
    """The same elimination, with a front of partial plans in each entry. None if that takes too long."""
    sizes, work = [len(costs) for costs in problem.costs], 0
    tables: list[tuple[tuple[int, ...], dict[tuple[int, ...], list[Partial]]]] = []
    for nodes, array in problem.tables():
        memory = problem.memory[nodes[0]] if len(nodes) == 1 else np.zeros(array.shape)
        tables.append(
            (nodes, {index: [(float(memory[index]), float(array[index]), ())] for index in np.ndindex(array.shape)})
        )
    for node, _ in [*order, (None, None)]:  # in the end, only tables without nodes are left to join
        joined = [table for table in tables if node is None or node in table[0]]
        tables = [table for table in tables if node is not None and node not in table[0]]
        others = tuple(sorted({each for nodes, _ in joined for each in nodes} - {node}))
        entries: dict[tuple[int, ...], list[Partial]] = defaultdict(list)
        for *index, pick in np.ndindex(*(sizes[each] for each in others), 1 if node is None else sizes[node]):
            at = dict(zip((*others, node), (*index, pick), strict=True))
            front: list[Partial] = [(0.0, 0.0, () if node is None else ((node, pick),))]
            for nodes, table in joined:
                terms = table[tuple(at[each] for each in nodes)]
                if (work := work + 1 + len(front) * len(terms)) > _FRONT_LIMIT:
                    return None
                front = _front([(a[0] + b[0], a[1] + b[1], a[2] + b[2]) for a in front for b in terms], limit)
            entries[tuple(index)] = _front(entries[tuple(index)] + front, limit)
        tables.append((others, entries))
    return [pick for _, pick in sorted(tables[0][1][()][-1][2])]


def minimise(problem: Problem, memory_limit: float = math.inf, table_limit: int = TABLE_LIMIT) -> Solution:
    """If no plan fits the limit, this gives the cheapest of those that need least memory."""
    order = list(_order(problem, table_limit))
    is_exact = all(neighbours is not None or len(problem.costs[node]) == 1 for node, neighbours in order)
    picks = _cheapest(problem, order, 0.0)
    least = float(sum(memory.min() for memory in problem.memory))
    limit = max(memory_limit, least * (1 + 1e-12))
    if problem.memory_of(picks) <= limit:
        return Solution(picks, is_exact)
    if is_exact and (within := _cheapest_within(problem, order, limit)):
        return Solution(within, True)
    # Put a price on memory, and look for the lowest at which the plan fits.
    usual = (problem.cost_of(picks) or 1.0) / problem.memory_of(picks)
    low, high, picks = usual * 1e-4, usual * 1e6, [int(memory.argmin()) for memory in problem.memory]
    for _ in range(_BISECTIONS):
        price = math.sqrt(low * high)
        found = _cheapest(problem, order, price)
        if problem.memory_of(found) <= limit:
            high, picks = price, min(picks, found, key=problem.cost_of)
        else:
            low = price
    return Solution(picks, False)

"""The planner's search, against trying every plan."""

import itertools
import math

import numpy as np
import pytest

from mstorch.runtime._sharded.planning import search
from mstorch.runtime._sharded.planning.search import Problem, minimise

SHAPES = {
    "star": lambda rng, count: [(0, node) for node in range(1, count)],
    "star of triangles": lambda rng, count: [(a, b) for b in range(1, count) for a in {0, b - 1}],
    "triangle and tail": lambda rng, count: [(0, 2), *((node - 1, node) for node in range(1, count))],
    "clique": lambda rng, count: list(itertools.combinations(range(count), 2)),
    "random, with parallel edges": lambda rng, count: [
        rng.permutation(count)[:2] for _ in range(rng.integers(2 * count))
    ],
}


def random_problem(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(1, 5, rng.integers(3, 7))
    pairs = list(SHAPES.values())[seed % len(SHAPES)](rng, len(sizes))
    costs, memory = ([rng.integers(100, size=size).astype(float) for size in sizes] for _ in range(2))
    return Problem(costs, memory, [(int(a), int(b), rng.integers(100, size=(sizes[a], sizes[b]))) for a, b in pairs])


def every_plan(problem):
    plans = itertools.product(*(range(len(costs)) for costs in problem.costs))
    return [(problem.cost_of(plan), problem.memory_of(plan)) for plan in plans]


def test_500_graphs_cost_what_exhaustive_search_finds_with_and_without_a_memory_limit():
    bound = 0
    for seed in range(500):
        problem = random_problem(seed)
        plans = every_plan(problem)
        tight = float(np.quantile([memory for _, memory in plans], 0.2))
        for limit in (math.inf, tight):
            found = minimise(problem, limit)
            assert found.is_exact and problem.memory_of(found.picks) <= limit
            assert problem.cost_of(found.picks) == min(cost for cost, memory in plans if memory <= limit), seed
        bound += min(plans)[1] > tight
    assert bound > 250


def test_a_limit_that_nothing_meets_gives_the_least_memory():
    problem = random_problem(3)
    assert problem.memory_of(minimise(problem, 0).picks) == min(memory for _, memory in every_plan(problem))


@pytest.mark.parametrize("limits", ["table", "front"])
def test_past_its_limits_the_search_says_so_and_stays_near(limits, monkeypatch):
    monkeypatch.setattr(search, "_FRONT_LIMIT", 0)
    ratios = []
    for seed in range(3, 200, len(SHAPES)):
        problem = random_problem(seed)
        plans = every_plan(problem)
        limit = math.inf if limits == "table" else float(np.median([memory for _, memory in plans]))
        found = minimise(problem, limit, table_limit=4 if limits == "table" else search.TABLE_LIMIT)
        best = min(cost for cost, memory in plans if memory <= limit)
        assert problem.memory_of(found.picks) <= limit
        assert not found.is_exact or problem.cost_of(found.picks) == best
        ratios += [] if found.is_exact else [problem.cost_of(found.picks) / best]
    assert len(ratios) > 10 and np.mean(ratios) < 1.15

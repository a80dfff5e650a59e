"""The seconds that one rank spends on an operator or a move, on a model of a GPU cluster. Only the ratios matter."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Mapping, Sequence

import numpy as np

from ..cuts import Choice, Label, Shape, Spread, parts, share, spread_of
from ..graph import Node
from .search import Array

FLOPS, MEMORY_BYTES_PER_SECOND, LINK_BYTES_PER_SECOND = 1e14, 2e12, 5e10
_BACKWARD = 3  # a step does about this many times the work of its forward pass
_KEPT_PER_PRODUCT = 2  # a product's result, and about as much again from the operators that follow it
_LOOKUPS = ("__getitem__", "embedding", "index_select")

# How an operator takes a tensor: the spread that it needs, and the axes over which it leaves the gradient unsummed.
Use = tuple[Spread, tuple[bool, ...]]


def choices(mesh: Shape, extents: Mapping[Label, int]) -> list[Choice]:
    def fits(choice: Choice) -> bool:
        return all(extents[label] % count == 0 for label, count in parts(mesh, choice).items())

    return [choice for choice in itertools.product([*extents, None], repeat=len(mesh)) if fits(choice)]


def use_of(labels: tuple[Label, ...], choice: Choice) -> Use:
    spread = spread_of(labels, choice)
    return spread, tuple(label is not None and dim is None for label, dim in zip(choice, spread, strict=True))


def traffic(mesh: Shape, source: Spread, target: Spread, pending: Sequence[bool] = ()) -> float:
    """The share of a tensor's bytes that each rank sends to move it, with the `pending` axes still to be summed."""
    total = 0.0
    for axis, (ranks, old, new) in enumerate(zip(mesh, source, target, strict=True)):
        # Parts of one dimension nest, so an inner split is undone while an outer one changes.
        is_disturbed = old is not None and any(
            a != b and old in (a, b) for a, b in zip(source[:axis], target, strict=False)
        )
        kept = [
            a if a == b and index != axis else None for index, (a, b) in enumerate(zip(source, target, strict=True))
        ]
        gather = (ranks - 1) / ranks / share(mesh, kept)
        if pending and pending[axis]:
            total += gather * (2 if new is None else 1)
        elif old is not None and (old != new or is_disturbed):
            total += gather if new is None or is_disturbed else gather / ranks
    return total


@functools.lru_cache(maxsize=4096)
def moves(mesh: Shape, sources: tuple[Spread, ...], uses: tuple[Use, ...], backward: bool, is_weight: bool) -> Array:
    """Seconds for each byte, from each source to each use and back. A weight's own cost covers its copies."""
    # An operator that gathers a weight for itself keeps it, so this must cost more than FSDP2's two gathers.
    there = 2.1 if is_weight and backward else 1

    def there_and_back(source: Spread, target: Spread, shared: tuple[bool, ...]) -> float:
        pending = [
            is_shared and (not is_weight or dim is not None) for is_shared, dim in zip(shared, source, strict=True)
        ]
        return there * traffic(mesh, source, target) + (traffic(mesh, target, source, pending) if backward else 0)

    return np.array([[there_and_back(source, *use) / LINK_BYTES_PER_SECOND for use in uses] for source in sources])


def _work(node: Node) -> float:
    """On one rank alone, in the forward pass."""
    values = [value for value, _ in (*node.inputs, *node.outputs) if value]
    if not node.is_heavy or not node.outputs or len(node.inputs) < 2:
        return sum(value.size for value in values) / MEMORY_BYTES_PER_SECOND
    result, result_labels = node.outputs[0]
    if node.name in _LOOKUPS:
        return 2 * result.size / MEMORY_BYTES_PER_SECOND
    pairs = zip(node.shapes[1], node.inputs[1][1], strict=True)
    terms = math.prod(size for size, label in pairs if label is None or label not in result_labels)
    return 2 * math.prod(result.shape) * terms / FLOPS


def of_operator(mesh: Shape, node: Node, candidates: Sequence[Choice]) -> tuple[Array, Array]:
    """Its seconds, and the bytes of results that the backward pass may need, for each candidate."""
    work = _work(node) * (_BACKWARD if any(value.needs_gradient for value, _ in node.outputs) else 1)
    seconds, kept = np.array([work / share(mesh, choice) for choice in candidates]), np.zeros(len(candidates))
    for value, labels in node.outputs:
        for index, choice in enumerate(candidates):
            spread, pending = use_of(labels, choice)
            seconds[index] += value.size * _sum_traffic(mesh, spread, pending) / LINK_BYTES_PER_SECOND
            kept[index] += value.size / share(mesh, spread) if value.needs_gradient and node.is_heavy else 0
    return seconds, kept * _KEPT_PER_PRODUCT


@functools.cache
def _sum_traffic(mesh: Shape, spread: Spread, pending: tuple[bool, ...]) -> float:
    return traffic(mesh, spread, spread, pending)


def of_weight(mesh: Shape, size: int, trains: bool, candidates: Sequence[Spread], units: int) -> tuple[Array, Array]:
    """Copies are stored split: they are gathered for each pass, and their gradients are scattered."""
    ranks, shares = math.prod(mesh), np.array([share(mesh, spread) for spread in candidates])
    gathered = size / shares - size / ranks
    stored = size / ranks * (4 if trains else 1)  # with its gradient and two slots
    return gathered * (3 if trains else 1) / LINK_BYTES_PER_SECOND, stored + gathered * (2 if trains else 1) / units

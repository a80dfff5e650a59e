"""Where a program's weights and operators go."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from .cuts import Shape, Spread
from .execution import Planned
from .graph import Graph, Weight


@dataclass
class Arrangement:
    mesh: Shape
    weights: dict[Weight, Spread]
    operators: Mapping[int, Planned] = field(default_factory=dict)  # by position; the others follow their inputs
    remark: str | None = None


def as_written(graph: Graph, mesh: Shape) -> Arrangement:
    weights = graph.weights.values()
    return Arrangement(mesh, {each: each.cut.on(mesh) if each.cut else (None,) * len(mesh) for each in weights})

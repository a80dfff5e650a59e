"""Where a program's weights and operators go."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, cast

from .._base.internals import outside_modes
from .._fsdp.set_up import projects_file
from .cuts import Cut, Shape, Spread, parts
from .execution import Planned
from .graph import Graph, Weight


@dataclass
class Arrangement:
    mesh: Shape
    weights: dict[Weight, Spread]
    operators: Mapping[int, Planned] = field(default_factory=dict)  # by position; the others follow their inputs
    remark: str | None = None


def take_planned(graph: Graph, ranks: int) -> Shape | None:
    """Give the weights the placements that the project's `parallelize.py` lists, and return its mesh."""
    with outside_modes():
        path, names = projects_file() or (None, {})
    if "PLACEMENTS" not in names:
        return None
    mesh = tuple(names.get("MESH", ()))
    if math.prod(mesh) != ranks:
        raise RuntimeError(
            f"{path} has the MESH {mesh}, but a stage has {ranks} ranks. Plan again, or delete its table"
        )
    for weight in graph.weights.values():
        if (given := names["PLACEMENTS"].get(weight.name)) is not None:
            spread, shape = tuple(getattr(place, "dim", None) for place in given), weight.value.shape
            is_known = len(spread) == len(mesh) and set(spread) <= {None, *range(len(shape))}
            if not is_known or any(shape[dim] % count for dim, count in cast(Any, parts(mesh, spread)).items()):
                raise RuntimeError(
                    f"{path} places {weight.name} of shape {tuple(shape)} as {given}, which does not fit"
                )
            weight.cut = Cut(mesh, spread)
    return mesh


def as_written(graph: Graph, mesh: Shape) -> Arrangement:
    weights = graph.weights.values()
    return Arrangement(mesh, {each: each.cut.on(mesh) if each.cut else (None,) * len(mesh) for each in weights})

"""Tell the program how its weights are sliced: through `parameter_layout_dict`, and in a strategy file."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping

from .._checkpoint.slices import save_strategy, strategy_path
from .._state.records import marked, own_parameters, owners
from .._state.slicing import Slicing, originals, slicings
from .cuts import Cut, Shape, Spread
from .graph import Weight


def _slicing(weight: Weight, mesh: Shape, spread: Spread) -> Slicing:
    """On the device matrix of its strategy, if it has one."""
    if len(weight.stages) > 1:
        cut = Cut((math.prod(mesh),), (None,))
    elif weight.cut and weight.cut.fits(mesh) and weight.cut.on(mesh) == spread:
        has_no_spares = len(weight.cut.matrix) > 1 and weight.cut.matrix[-1] == 1 and weight.cut.dims[-1] is None
        cut = Cut(weight.cut.matrix[:-1], weight.cut.dims[:-1]) if has_no_spares else weight.cut
    else:
        runs = [
            (dim, [size for size, _ in run]) for dim, run in itertools.groupby(zip(mesh, spread, strict=True), _dim)
        ]
        cut = Cut(tuple(math.prod(sizes) for _, sizes in runs), tuple(dim for dim, _ in runs))
    axes = tuple(tuple(axis for axis, each in enumerate(cut.dims) if each == dim) for dim in range(weight.tensor.ndim))
    return Slicing(cut.matrix, axes, min(weight.stages) if len(weight.stages) == 1 else None)


def _dim(pair: tuple[int, int | None]) -> int | None:
    return pair[1]


def publish(spreads: Mapping[Weight, Spread], mesh: Shape) -> None:
    records = {record: weight for weight in spreads if (record := marked(weight.tensor))}
    slicings.update({record: _slicing(weight, mesh, spreads[weight]) for record, weight in records.items()})
    if strategy_path():
        stored = (each for owner in owners() for each in own_parameters(owner))
        own = [(record, x) for _, x, record in stored if record in records or originals.get(record) in records]
        save_strategy([x for _, x in sorted(own, key=lambda pair: pair[0].name or "")], math.prod(mesh))

"""How strategies divide tensors and ranks. This is plain arithmetic: no tensor or process group appears here."""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass

Shape = tuple[int, ...]
# The name that an operator gives to a dimension. Dimensions of one name are split alike, and None is never split.
Label = Hashable
Labels = tuple[Label, ...]
# For each axis of a mesh, the dimension of a tensor that it splits.
Spread = tuple[int | None, ...]
# For each axis of a mesh, the label of an operator that it splits.
Choice = tuple[Label, ...]

MOST_AXES = 4  # DTensor takes seconds to add two gradients on a mesh of more


def _spans(sizes: Sequence[int]) -> list[tuple[int, int]]:
    return list(itertools.pairwise(itertools.accumulate(sizes, operator.mul, initial=1)))


@dataclass(frozen=True)
class Cut:
    """A tensor on a device matrix of all ranks, in row-major order: `dims[i]` is what axis `i` splits."""

    matrix: Shape
    dims: Spread

    def on(self, mesh: Shape) -> Spread:
        """The same split on a mesh. An axis of the mesh that straddles two of the matrix splits nothing."""
        return _on_mesh(self.matrix, self.dims, mesh)[0]

    def fits(self, mesh: Shape) -> bool:
        return _on_mesh(self.matrix, self.dims, mesh)[1]

    @property
    def boundaries(self) -> list[int]:
        spans = zip(_spans(self.matrix), self.dims, strict=True)
        return [edge for span, dim in spans if dim is not None for edge in span]


@functools.cache
def _on_mesh(matrix: Shape, dims: Spread, mesh: Shape) -> tuple[Spread, bool]:
    spans = list(zip(_spans(matrix), dims, strict=True))
    spread = tuple(
        next((dim for (start, end), dim in spans if low % start == 0 and end % high == 0), None)
        for low, high in _spans(mesh)
    )
    return spread, parts(mesh, spread) == parts(matrix, dims)


def parts(mesh: Shape, split: Sequence[Label]) -> dict[Label, int]:
    """Into how many parts each dimension of a spread, or each label of a choice, is split."""
    counts: dict[Label, int] = defaultdict(lambda: 1)
    for size, name in zip(mesh, split, strict=True):
        if name is not None and size > 1:
            counts[name] *= size
    return dict(counts)


def share(mesh: Shape, split: Sequence[Label]) -> int:
    """A rank has one part in this many."""
    return math.prod(parts(mesh, split).values())


def mesh_through(boundaries: Iterable[int], ranks: int) -> Shape:
    """The mesh with the fewest axes that has these boundaries. Where they do not all fit, the first ones win."""
    kept = {1, ranks}
    for edge in boundaries:
        if len(kept) <= MOST_AXES and all(edge % other == 0 or other % edge == 0 for other in kept):
            kept.add(edge)
    return tuple(high // low for low, high in itertools.pairwise(sorted(kept))) or (1,)


def edges_of(mesh: Shape) -> list[int]:
    return [high for _, high in _spans(mesh)]


def spread_of(labels: Labels, choice: Choice) -> Spread:
    return tuple(labels.index(label) if label is not None and label in labels else None for label in choice)


def follow(
    mesh: Shape, extents: Mapping[Label, int], voters: Sequence[tuple[Labels, Spread]], spare: Label = None
) -> Choice:
    """Split an operator as its operands already are, earlier ones first. Axes that none of them uses split `spare`."""
    left, choice = dict(extents), list[Label]()
    for axis, size in enumerate(mesh):
        wishes = [labels[dim] for labels, spread in voters if (dim := spread[axis]) is not None]
        label = next((each for each in (*wishes, spare) if left.get(each) and left[each] % size == 0), None)
        if label is not None:
            left[label] //= size
        choice.append(label)
    return tuple(choice)

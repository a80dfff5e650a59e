"""What a trace finds: the operators of one call of a program, with whole shapes. It holds no activations."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

from .cuts import Cut, Label, Labels, Shape


@dataclass(eq=False)
class Value:
    shape: Shape
    item_size: int
    needs_gradient: bool
    # Set if this is a weight, at most cast or transposed: that weight, and its dimension behind each of these.
    weight: Weight | None = None
    weight_dims: Labels = ()

    @property
    def size(self) -> int:
        return math.prod(self.shape) * self.item_size


@dataclass(eq=False)
class Weight:
    tensor: Any
    name: str
    value: Value
    cut: Cut | None = None  # what its first sharded consumer, or a parameter plan, asks for
    stages: set[int] = field(default_factory=set)  # of a pipeline, those that use it


@dataclass(eq=False)
class Node:
    """An operator, or with a `cut` an input of the program or a move that a strategy demands."""

    name: str
    inputs: list[tuple[Value | None, Labels]]  # None for a constant
    outputs: list[tuple[Value, Labels]]
    shapes: tuple[Shape, ...] = ()
    extents: dict[Label, int] = field(default_factory=dict)
    position: int | None = None
    cut: Cut | None = None
    is_pinned: bool = False
    is_heavy: bool = False


@dataclass
class Graph:
    nodes: list[Node] = field(default_factory=list)
    weights: dict[int, Weight] = field(default_factory=dict)
    results: list[Value] = field(default_factory=list)
    # The modules that the program calls from outside any other, and those that its gradient functions do.
    called: list[Any] = field(default_factory=list)
    differentiated: list[Any] = field(default_factory=list)
    routes: dict[Any, Any] = field(default_factory=dict)  # by pipeline cell
    local_code: list[str] = field(default_factory=list)  # the primitives that see only parts
    takes_gradients: bool = False
    suits_fsdp: bool = True

    @property
    def cuts(self) -> list[Cut]:
        demanded = [node.cut for node in sorted(self.nodes, key=lambda node: not node.inputs)]
        return [cut for cut in (*demanded, *(weight.cut for weight in self.weights.values())) if cut]

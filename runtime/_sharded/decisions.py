"""How one torch call runs on parts, and the key under which that is remembered.

The key holds all that the decision follows from, so another branch or shape is only a miss.
"""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import torch
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.tensor import DTensor

from .._state.shards import device_of
from .._state.tensors import tensors_in
from . import randomness, shortcuts, writes
from .cuts import Choice, Label, Spread, parts, spread_of
from .fakes import layout_of, tree_map_only
from .signatures import Call, Operand
from .spreading import as_weight, joined_parts, lifted, moved, part_of, placements, resolved, spread_on, stored_on

Tensors = Sequence[torch.Tensor]
# Gives the spread that an output strategy wants for a result of this shape, if there is one.
Wish = Callable[[torch.Size], Spread | None]

_SETTINGS = frozenset(
    {int, bool, str, type(None), type(...), torch.dtype, torch.device, torch.memory_format, torch.layout}
)
_SEQUENCES = frozenset({tuple, list, torch.Size})
_MOST_REMEMBERED = 2**14  # a number that changes at each step makes a new key each time


class Unknown(Exception):
    """An argument that a key cannot stand for."""


def key_of(value: Any, tensors: list[torch.Tensor]) -> Hashable:
    """The tensors that it meets are added to the list."""
    kind: Any = type(value)
    if kind in _SETTINGS:
        return kind, value
    if kind in _SEQUENCES:
        return kind is list, *[key_of(item, tensors) for item in value]
    if isinstance(value, torch.Tensor):
        tensors.append(x := resolved(value))
        return layout_of(x) if type(x) is DTensor else (x.shape, x.dtype), x.requires_grad, stored_on(x)
    if kind is float:
        return value.hex()  # type: ignore[no-any-return]
    if kind is dict:
        return kind, *[(name, key_of(item, tensors)) for name, item in value.items()]
    if kind is slice and _SETTINGS.issuperset(map(type, bounds := (value.start, value.stop, value.step))):
        return kind, bounds
    if kind is Operand:
        return key_of(value.tensor, tensors)
    raise Unknown


class Memory(dict[Hashable, Any]):
    def keep(self, key: Hashable, value: object) -> None:
        if len(self) >= _MOST_REMEMBERED:
            self.clear()
        self[key] = value


class Decision:
    """It reads only the shapes and labels of the call's operands, so it can serve other tensors."""

    def __init__(self, call: Call, stored: frozenset[int] | None) -> None:
        self.call, self._stored = call, stored

    def _result(self, tensors: Tensors, wish: Wish | None) -> Any:
        """By DTensor's own rule."""
        return self.call.with_tensors(tensors)

    def run(self, tensors: Tensors, wish: Wish | None) -> Any:
        result = self._result(tensors, wish)
        if result is tensors[0]:
            return result
        for x in tensors_in(result) if self._stored is not None else ():
            if stored_on(x) is None:
                as_weight(x, self._stored)
        return writes.noting_views(self.call, tensors[0], result)


class OnParts(Decision):
    def __init__(self, call: Call, stored: frozenset[int] | None, mesh: DeviceMesh, choice: Choice) -> None:
        super().__init__(call, stored)
        self.mesh, self.choice, self.counts = mesh, choice, parts(mesh.shape, choice)
        self._takers = [self._taker(operand) for operand in call.operands]
        first, labels = call.operands[0], call.signature.result
        self._moves_first = spread_on(mesh, first.tensor) != spread_of(first.labels, choice)
        self._spread = None if labels is None else spread_of(labels, choice)
        is_settled = _has_spread(first.tensor, mesh, spread_of(first.labels, choice))
        self._only_reshapes = call.name in ("reshape", "view") and call.has_rule and is_settled
        self._pending = self._beyond(self._spread or (None,) * mesh.ndim)

    def _beyond(self, spread: Spread) -> tuple[bool, ...]:
        """The axes that split the work, but not a tensor of this spread."""
        return tuple(label is not None and dim is None for label, dim in zip(self.choice, spread, strict=True))

    def _taker(self, operand: Operand) -> Callable[[torch.Tensor], torch.Tensor]:
        x, mesh, spread = operand.tensor, self.mesh, spread_of(operand.labels, self.choice)
        shared = self._beyond(spread)
        sums_gradient = x.requires_grad and any(shared)
        if not isinstance(x, DTensor) and not sums_gradient and all(dim is None for dim in spread):
            return lambda x: x
        if _has_spread(x, mesh, spread) and not sums_gradient:
            return lambda x: shortcuts.part_of_settled(x, spread)
        return lambda x: part_of(x, mesh, spread, shared)

    def parts_of(self, tensors: Tensors) -> list[torch.Tensor]:
        return [take(x) for take, x in zip(self._takers, tensors, strict=True)]

    def compute(self, own: Tensors) -> Any:
        signature = self.call.signature
        if not (signature.local or signature.is_random):
            return self.call.with_tensors(own)
        part, is_split_draw = _Part(self, own), signature.is_random and self.counts
        apart = randomness.apart(part.number(lambda _: True), device_of(own[0])) if is_split_draw else None
        with apart or contextlib.nullcontext():
            return signature.local(part) if signature.local else part.plainly()

    def _result(self, tensors: Tensors, wish: Wish | None) -> Any:
        own = self.parts_of(tensors)
        result = self.compute(own)
        if result is own[0] and not self._moves_first and self.call.name != "__getitem__":
            return tensors[0]
        if self._only_reshapes and result.requires_grad:
            return shortcuts.joined_reshape(result, tensors[0], self._spread or ())
        if isinstance(result, torch.Tensor):
            return self.joined(result, wish)
        return tree_map_only(torch.Tensor, lambda x: self.joined(x, wish), result)

    def joined(self, x: torch.Tensor, wish: Wish | None = None) -> torch.Tensor:
        mesh, spread, combine = self.mesh, self._spread, self.call.signature.combine
        if spread is None:
            return lifted(x, mesh) if x.device.type == mesh.device_type else x
        if not any(self._pending):
            return shortcuts.joined(x, mesh, spread)
        if combine == "sum":
            terms = joined_parts(x, mesh, spread, self._pending)
        else:  # only where there is no gradient
            terms = DTensor.from_local(x, mesh, placements(spread, self._pending, combine))
        # An output strategy may turn the all-reduce into a reduce-scatter.
        return moved(terms, mesh, (wish and wish(terms.shape)) or spread)


def _has_spread(x: torch.Tensor, mesh: DeviceMesh, spread: Spread) -> bool:
    return isinstance(x, DTensor) and (x.device_mesh, x.placements) == (mesh, placements(spread))


class _Part:
    """The `Part` of signatures.py."""

    def __init__(self, decision: OnParts, own: Tensors) -> None:
        self._decision, self._own = decision, own

    def __call__(self, operand: Operand) -> torch.Tensor:
        return self._own[self._decision.call.operands.index(operand)]

    def plainly(self) -> Any:
        return self._decision.call.with_tensors(self._own)

    def count(self, *labels: Label) -> int:
        return math.prod([self._decision.counts.get(label, 1) for label in labels])

    def index(self, label: Label) -> int:
        return self.number(lambda each: each == label)

    def number(self, is_counted: Callable[[Label], bool]) -> int:
        """This rank's place among those that differ along the counted labels."""
        number, mesh = 0, self._decision.mesh
        for size, place, label in zip(mesh.shape, mesh.get_coordinate() or (), self._decision.choice, strict=True):
            number = number * size + place if label is not None and is_counted(label) else number
        return number

"""What `forward` can read and `state_dict` has no key for: constants, and all that plain containers hold."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import torch

from .._state.constants import with_values
from .._state.records import current
from .._state.tensors import leaves, map_tensors, tensors_in

Place = tuple[dict[str, Any], str, Any]  # a store, a name in it, and its value
_NOT_THE_PROGRAMS = frozenset({*vars(torch.nn.Module()), "_mstorch_held"})


def places(cell: torch.nn.Module) -> Iterator[Place]:
    yield from ((cell._buffers, name, cell._buffers.get(name)) for name in cell._non_persistent_buffers_set)
    for name, value in vars(cell).items():
        if type(value) in (list, tuple, dict) and name not in _NOT_THE_PROGRAMS:
            yield vars(cell), name, value


def constants_in(value: Any) -> list[torch.Tensor]:
    return [x for x in tensors_in(value) if not isinstance(x, torch.nn.Parameter)]


def _replace(place: Place, function: Callable[[torch.Tensor], torch.Tensor]) -> None:
    store, name, value = place
    if new := {id(x): function(x) for x in constants_in(value)}:
        store[name] = map_tensors(lambda x: new.get(id(x), x), value)


def move(cell: torch.nn.Module, place: Place, fn: Callable[[torch.Tensor], torch.Tensor], recurse: bool) -> None:
    """`place` is from before torch applied `fn` to the buffers. `to_empty` must not lose what no key brings back."""
    if "to_empty" in getattr(fn, "__qualname__", ""):
        _replace(place, lambda x: with_values(x, fn(x.new_empty(0)).device))
    elif place[0] is vars(cell):
        _replace(place, fn)
        for item in leaves(place[2]):
            if isinstance(item, torch.nn.Module) and not any(module is cell for module in item.modules()):
                item._apply(fn, recurse)


def restore(place: Place, saved: list[torch.Tensor], device: torch.device) -> bool:
    """Give values to the constants that were made on the meta device. False if one is left without."""
    store, name, value = place
    if any(x.is_meta for x in constants_in(value)):
        given = dict(zip(map(id, constants_in(value)), saved, strict=False))
        _replace(place, lambda x: with_values(x, device, given.get(id(x))) if x.is_meta else x)
    return not any(x.is_meta for x in constants_in(store.get(name)))


def follow_weights(place: Place) -> bool:
    """Let a plain container follow its weights off the meta device. False if one is in no other place."""
    store, name, value = place
    if any(x.is_meta for x in tensors_in(value)):
        value = store[name] = map_tensors(current, value)
    inner = [list(torch.nn.Module.parameters(item)) for item in leaves(value) if isinstance(item, torch.nn.Module)]
    return not any(x.is_meta and isinstance(x, torch.nn.Parameter) for x in tensors_in([value, inner]))

"""Torch functions on split tensors between passes.

An elementwise one on reduced gradients, or in an optimizer, runs on each rank's part. Any other gets whole copies, and
what it writes to them, or later to a view of them, goes back to the parts.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import torch

from .._base import functions
from .._base.autograd import version_of
from .._state.records import mark, marked
from .._state.shards import is_part
from .._state.tensors import map_tensors, tensors_in
from . import access
from .agreement import History, Want
from .passes import meet
from .weights import Weight, as_part, note_memory, split_weight_of, weight_of

Function = Callable[..., Any]
Found = Sequence[tuple[torch.Tensor, Any]]


class _State:
    in_optimizer = False


@contextlib.contextmanager
def updating() -> Iterator[None]:
    """Around the call of an optimizer."""
    before, _State.in_optimizer = _State.in_optimizer, True
    try:
        yield
    finally:
        _State.in_optimizer = before


@dataclass(eq=False)
class _Copy:
    """The note on the memory of a whole copy."""

    part: Any
    weight: Weight | None
    replacements: int
    version: int

    def is_left_behind(self) -> bool:
        return self.weight is not None and (self.weight.replacements != self.replacements or not self.weight.is_split)


def copied_weight(note: object) -> Weight | None:
    return note.weight if isinstance(note, _Copy) and not note.is_left_behind() else None


def replaced(args: Sequence[Any], kwargs: Mapping[str, Any], swaps: Mapping[int, Any]) -> Any:
    return map_tensors(lambda x: swaps.get(id(x), x), (tuple(args), dict(kwargs)))


def detached(x: torch.Tensor) -> torch.Tensor:
    result = x.detach()
    if is_part(x):
        access.set_serial(result, access.serial_of(x))
    return result


def blank(part: torch.Tensor) -> torch.Tensor:
    return torch.empty((), dtype=part.dtype, device=part.device).expand(part.shape)


def seen_as(x: torch.Tensor, whole: torch.Tensor) -> torch.Tensor:
    """What `x` shows of the tensor that it stands for, taken from `whole`."""
    if is_part(x) or weight_of(x):
        return whole
    return whole.view(-1).view(x.dtype).as_strided(x.shape, x.stride(), x.storage_offset())


def call(func: Function, name: str, args: Sequence[Any], kwargs: Mapping[str, Any], found: Found) -> Any:
    if name in functions.ELEMENTWISE and (parts := _lined_up(name, args, kwargs, found)):
        return _on_parts(func, name, args, kwargs, parts)
    if name == "sum" and len(args) == 1 and not kwargs and _sums_in_parts(*found[0]):
        return _sum(args[0])
    return on_wholes(func, name, args, kwargs, found)


def _lined_up(name: str, args: Sequence[Any], kwargs: Mapping[str, Any], found: Found) -> dict[int, Any]:
    """The split operands, if the function can run on their parts. Ranks may each read a weight in their own way."""
    is_of_weights = all(note is not None for _, note in found)
    if (is_of_weights and not _State.in_optimizer) or not all(is_part(x) or weight_of(x) for x, _ in found):
        return {}
    parts = {id(x): note.sharded if note else x for x, note in found}
    first, operands = next(iter(parts.values())), tensors_in((args, kwargs))
    moves = name == "to" and not all(isinstance(x, torch.dtype) for x in (*args[1:], *kwargs.values()))
    is_special = moves or "out" in kwargs or (name == "where" and len(args) + len(kwargs) == 1)
    if is_special or (functions.is_in_place(name) and id(args[0]) not in parts):
        return {}
    are_alike = all(_layout(x) == _layout(first) for x in parts.values())
    return parts if are_alike and all(id(x) in parts or (x.numel() == 1 and x.ndim <= 1) for x in operands) else {}


def _layout(part: Any) -> tuple[Any, ...]:
    return part.shape, part.device_mesh, part.placements


def _on_parts(func: Function, name: str, args: Sequence[Any], kwargs: Mapping[str, Any], parts: dict[int, Any]) -> Any:
    with torch._C.DisableTorchFunction(), torch.no_grad():
        access.note_settings(*(x for x in (*args, *kwargs.values()) if id(x) not in parts))
        serial = History.add(name, [access.serial_of(part) for part in parts.values()])
        own = {key: part.to_local() for key, part in parts.items()}
        own_args, own_kwargs = replaced(args, kwargs, own)
        values = func(*own_args, **own_kwargs)
        if not isinstance(values, torch.Tensor):  # NotImplemented
            return values
        if args and values is own.get(id(args[0])):
            return args[0]
        result = as_part(values, next(iter(parts.values())))
    access.set_serial(result, serial)
    return result


def _sums_in_parts(x: torch.Tensor, note: object) -> bool:
    return note is None and x.dtype in (torch.float32, torch.float64)


def _sum(part: Any) -> torch.Tensor:
    meet(Want.GATHER, access.serial_of(part) + 1)
    with torch._C.DisableTorchFunction(), torch.no_grad():
        total: torch.Tensor = part.to_local().sum()
        for axis, placement in enumerate(part.placements):
            if not placement.is_replicate():
                torch.distributed.all_reduce(total, group=part.device_mesh.get_group(axis))
    return total


def on_wholes(func: Function, name: str, args: Sequence[Any], kwargs: Mapping[str, Any], found: Found) -> Any:
    copies: dict[int, tuple[_Copy, torch.Tensor]] = {}  # by the id of the part
    swaps, watched = {}, []
    for x, note in found:
        if isinstance(note, _Copy):
            if not note.is_left_behind():
                watched.append((note, _refreshed(note, x), x, version_of(x)))
            continue
        part = note.sharded if note else x
        if id(part) not in copies:
            copy, whole = copies[id(part)] = _copy_of(part)
            watched.append((copy, whole, whole, version_of(whole)))
        swaps[id(x)] = seen_as(x, copies[id(part)][1])
        if note and x.requires_grad and torch.is_grad_enabled():
            swaps[id(x)] = swaps[id(x)].detach().requires_grad_()
            swaps[id(x)].register_hook(_refuse_gradient)
    if name in functions.COPYING:
        return _copied(name, args, swaps.get(id(args[0]), args[0]))
    whole_args, whole_kwargs = replaced(args, kwargs, swaps)
    result = func(*whole_args, **whole_kwargs)
    for copy, whole, x, version in watched:
        if version_of(x) != version:
            note_memory(whole, None)
            access.store(copy.part, whole)
            copy.version = version_of(copy.part._local_tensor)
            note_memory(whole, copy)
    return args[0] if args and functions.is_in_place(name) and result is swaps.get(id(args[0]), args) else result


def _refuse_gradient(grad: torch.Tensor) -> NoReturn:
    raise RuntimeError("`backward()` cannot reach weights that mstorch has split. Use `mst.value_and_grad`.")


def _copy_of(part: Any) -> tuple[_Copy, torch.Tensor]:
    whole, weight = access.whole(part), split_weight_of(part)
    copy = _Copy(part, weight, weight.replacements if weight else 0, version_of(part._local_tensor))
    note_memory(whole, copy)
    return copy, whole


def _refreshed(copy: _Copy, view: torch.Tensor) -> torch.Tensor:
    """The whole copy that `view` looks at, with the values of now."""
    part = copy.part
    whole = view.new_empty(0, dtype=part.dtype).set_(view.untyped_storage()).view(part.shape)
    if copy.version != (version := version_of(part._local_tensor)):
        whole.copy_(access.whole(part))
        copy.version = version
    return whole


def _copied(name: str, args: Sequence[Any], whole: torch.Tensor) -> Any:
    """A deep copy or a pickle is a plain tensor."""
    x, result = args[0], whole.detach().clone()
    if isinstance(x, torch.nn.Parameter):
        result = torch.nn.Parameter(result, x.requires_grad)
    if name == "__deepcopy__":
        return args[1].setdefault(id(x), result)
    if record := marked(x):
        mark(result, record)
    return result.__reduce_ex__(*args[1:])

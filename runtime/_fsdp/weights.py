"""What is known about a split network, and the way to it from any tensor that stands for one of its weights."""

from __future__ import annotations

import functools
import itertools
import operator
import weakref
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import torch

from .._base.autograd import hooks_of
from .._state.records import Record, mark, marked
from .._state.shards import IDLE, PLAIN_TYPES, is_part, part_meshes, retire, shown

if TYPE_CHECKING:
    from .engine import Engine

Module = torch.nn.Module

UNIT = "_mstorch_unit"
_WEIGHT, _NOTE, _PART_OF = "_mstorch_weight", "_mstorch_note", "_mstorch_part_of"

# All ranks set up together and in one order, so a number means the same on each.
_numbers = itertools.count(1)
numbered: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
networks: weakref.WeakValueDictionary[int, Network] = weakref.WeakValueDictionary()
# The weights that have been split, or that are to stay whole.
decided: weakref.WeakSet[Record] = weakref.WeakSet()


@dataclass(eq=False)
class Network:
    model: Module
    units: list[Unit] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.number = _number(self)
        networks[self.number] = self

    def weights(self) -> Iterator[Weight]:
        return (weight for unit in self.units for weight in unit.weights)


@dataclass(eq=False)
class Unit:
    network: Network
    module: Module
    engine: Engine
    outermost: Unit | None  # None for that one itself
    weights: list[Weight] = field(default_factory=list)
    follower: Unit | None = None  # the one that all ranks opened next, the last time

    def __post_init__(self) -> None:
        self.number = _number(self)


@dataclass(eq=False)
class Weight:
    """Three objects stand for a split weight, and a program may hold any of them."""

    unit: Unit
    places: list[tuple[Module, str]]
    original: torch.nn.Parameter  # what the module held before, which has given up its memory
    sharded: Any  # the DTensor that it holds between passes
    gathered: torch.nn.Parameter | None = None  # what it holds while its unit is open, and only then has memory
    is_split: bool = True  # False once `original` is the weight again
    rounded_to: torch.dtype | None = None  # if this pass gathers it in half precision
    only_cast_to: torch.dtype | None = None  # if this rank has done nothing else with it in any pass
    needs_exact: bool = False
    no_gradient: torch.Tensor | None = None  # of the gathered one's shape, without memory
    is_hooked: bool = False
    replacements: int = 0  # how often `set_data` has left earlier views behind

    def __post_init__(self) -> None:
        self.number = _number(self)
        self.is_hooked = bool(hooks_of(self.original))
        retire(self.original)
        self.original.grad = None
        part_meshes.add(self.sharded.device_mesh)
        setattr(self.sharded._local_tensor.untyped_storage(), _PART_OF, weakref.ref(self))
        for x in (self.original, self.sharded):
            self.claim(x)
            setattr(x, IDLE, self.original)
        for module, _ in self.places:
            vars(module)["_parameters"] = _Parameters(module._parameters)

    def claim(self, x: torch.Tensor) -> None:
        # `copy` and `pickle` look on the object first. All that stand for one weight must become one parameter.
        vars(x).update(__deepcopy__=self._copy, __reduce_ex__=functools.partial(self._reduce, x is self.original))
        setattr(x, _WEIGHT, self)
        if record := marked(self.original):
            mark(x, record)
        if type(x) in PLAIN_TYPES:
            note_memory(x, weakref.ref(self))

    def _whole_parameter(self) -> torch.nn.Parameter:
        return torch.nn.Parameter(self.original.detach().clone(), self.original.requires_grad)

    def _copy(self, memo: dict[int, Any]) -> Any:
        if id(self.original) not in memo:
            memo[id(self.original)] = self._whole_parameter()
        return memo[id(self.original)]

    def _reduce(self, is_original: bool, protocol: int) -> Any:
        if not is_original:
            return operator.getitem, ((self.original,), 0)
        whole = self._whole_parameter()
        vars(whole).update({key: value for key, value in vars(self.original).items() if key not in _ADDED})
        return whole.__reduce_ex__(protocol)

    def restore(self, value: torch.Tensor) -> None:
        self.is_split, self.original.data = False, value
        self.original.requires_grad_(self.sharded.requires_grad)
        self.sharded._local_tensor.untyped_storage().resize_(0)
        for key in _ADDED:
            del vars(self.original)[key]

    def stand_ins(self) -> list[torch.Tensor]:
        return [x for x in (self.original, self.sharded, self.gathered) if x is not None]


_ADDED = (IDLE, _WEIGHT, "__deepcopy__", "__reduce_ex__")


class _Parameters(dict[str, Any]):
    """A module's parameters. As attributes they stay the objects that the program knows; torch lists the DTensors."""

    def __getitem__(self, key: str) -> Any:
        return shown(super().__getitem__(key))

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (), None, None, iter(self.items())


def _number(known: object) -> int:
    numbered[number := next(_numbers)] = known
    return number


def weight_of(x: torch.Tensor) -> Weight | None:
    """The weight that `x` stands for as a whole, though perhaps detached."""
    if (known := getattr(x, _WEIGHT, None)) is not None:
        return known  # type: ignore[no-any-return]
    with torch._C.DisableTorchFunction():
        note = memory_note(x)
        if not isinstance(note, Weight):
            return None
        is_view = note.gathered is not None and x is not note.gathered and shares_memory(x, note.gathered)
        return None if is_view and not _is_laid_out_as(x, note.gathered) else note


def shares_memory(x: torch.Tensor, other: torch.Tensor) -> bool:
    return type(x) in PLAIN_TYPES and x.untyped_storage() is other.untyped_storage()


def _is_laid_out_as(x: torch.Tensor, other: Any) -> bool:
    return x.grad_fn is None and (x.shape, x.stride(), x.dtype) == (other.shape, other.stride(), other.dtype)


def split_weight_of(x: torch.Tensor) -> Weight | None:
    weight = weight_of(x)
    while weight and not weight.is_split:
        weight = weight_of(weight.original)  # it may have been split again
    return weight


def as_part(values: torch.Tensor, like: Any) -> torch.Tensor:
    part: torch.Tensor = type(like).from_local(
        values, like.device_mesh, like.placements, shape=like.shape, stride=like.stride()
    )
    return part


def note_memory(x: torch.Tensor, note: object) -> None:
    """A note on the memory is found from every view of it. It must not lead back to that memory, which would leak."""
    setattr(x.untyped_storage(), _NOTE, note)


def memory_note(x: Any) -> Any:
    if type(x) in PLAIN_TYPES:
        try:
            note = getattr(x.untyped_storage(), _NOTE, None)
        except RuntimeError:  # a sparse tensor has no storage
            return None
    else:
        note = getattr(x._local_tensor.untyped_storage(), _PART_OF, None) if is_part(x) else None
    return note() if type(note) is weakref.ref else note

"""What MindSpore knows about a parameter and torch does not.

`fully_shard`, `copy.deepcopy` and `Module.to` replace parameter objects. So a record lives in a table on the owning
module, and the mark on the tensor is only the way back to it.
"""

from __future__ import annotations

import weakref
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import torch

_MARK = "_mstorch_record"
_TABLE = "_mstorch_records"
_SCALE_AND_SHIFT = {"weight": "gamma", "bias": "beta"}

# The stock layers that converted code may hold: torch's key and MindSpore's name, in MindSpore's order.
_STOCK_NAMES: dict[type, Mapping[str, str]] = {
    torch.nn.modules.batchnorm._BatchNorm: {
        "running_mean": "moving_mean", "running_var": "moving_variance", **_SCALE_AND_SHIFT
    },
    torch.nn.LayerNorm: _SCALE_AND_SHIFT,
    torch.nn.GroupNorm: _SCALE_AND_SHIFT,
    torch.nn.Embedding: {"weight": "embedding_table"},
    torch.nn.PReLU: {"weight": "w"},
}  # fmt: skip

_owners: weakref.WeakSet[torch.nn.Module] = weakref.WeakSet()


@dataclass(eq=False)
class Record:
    name: str | None = None
    wants_grad: bool = False  # MindSpore lets an integer parameter be trainable
    layerwise_parallel: bool = False
    owner: weakref.ref[torch.nn.Module] | None = None
    key: str = ""

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "owner": None}  # the owner's copy claims the record again

    def module(self) -> torch.nn.Module | None:
        return self.owner() if self.owner else None


class _Table(dict[str, Record]):
    def __init__(self, owner: torch.nn.Module, records: Iterable[tuple[str, Record]] = ()) -> None:
        super().__init__(records)
        self._owner = weakref.ref(owner)
        _owners.add(owner)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Table, (self._owner(), list(self.items()))


def owners() -> list[torch.nn.Module]:
    """Every live module that stores a parameter with a record."""
    return list(_owners)


def leaf_names(module: torch.nn.Module | type) -> Mapping[str, str]:
    """The tensors of a layer that MindSpore names otherwise. A buffer listed here counts as a parameter."""
    names: Mapping[str, str] | None = getattr(module, "_mindspore_names", None)
    if names is not None:
        return names
    return _STOCK_NAMES.get(next((cls for cls in type(module).__mro__ if cls in _STOCK_NAMES), object), {})


def authored_name(attribute: str) -> str:
    """Undo the underscore that conversion adds to a member whose name `torch.nn.Module` has too."""
    return attribute[:-1] if attribute.endswith("_") and hasattr(torch.nn.Module, attribute[:-1]) else attribute


def _stored(module: torch.nn.Module, key: str) -> torch.Tensor | None:
    found = module._parameters.get(key)
    return module._buffers.get(key) if found is None else found


def marked(parameter: torch.Tensor) -> Record | None:
    return getattr(parameter, _MARK, None)


def mark(parameter: torch.Tensor, record: Record) -> None:
    setattr(parameter, _MARK, record)


def own_parameters(module: torch.nn.Module) -> Iterator[tuple[str, torch.Tensor, Record]]:
    """The MindSpore leaf name, current tensor and record of each parameter that `module` itself stores."""
    names = leaf_names(module)
    for key in dict.fromkeys([*names, *module._parameters]):
        parameter = _stored(module, key)
        if parameter is None:
            continue
        if _TABLE not in module.__dict__:
            module.__dict__[_TABLE] = _Table(module)
        table: _Table = module.__dict__[_TABLE]
        record = table[key] = marked(parameter) or table.get(key) or Record()
        mark(parameter, record)
        leaf = names.get(key) or authored_name(key)
        if record.name is None:
            record.name = leaf
        owner = record.module()
        if owner is None or _stored(owner, record.key) is None:
            record.owner, record.key = weakref.ref(module), key
        yield leaf, parameter, record


def claim(module: torch.nn.Module) -> None:
    """Give each parameter that `module` stores a record and a mark."""
    for _ in own_parameters(module):
        pass


def is_new(module: torch.nn.Module, key: str, parameter: torch.Tensor) -> bool:
    """False when `fully_shard` swaps one object for another, which it does in every step."""
    known = module.__dict__.get(_TABLE, {}).get(key)
    return known is None or marked(parameter) not in (None, known)


def record_of(parameter: torch.Tensor) -> Record | None:
    record = marked(parameter)
    if record is None or record.name is None:
        for owner in owners():
            claim(owner)
    return marked(parameter)


def current(parameter: torch.Tensor) -> torch.Tensor:
    """The object that now stands where `parameter` stood. Resolve every held parameter through here."""
    record: Record | None = getattr(parameter, _MARK, None)
    owner = record.owner() if record is not None and record.owner is not None else None
    if record is None or owner is None or owner._parameters.get(record.key) is parameter:
        return parameter
    found = _stored(owner, record.key)
    if found is None or found is parameter:
        return parameter
    if marked(found) is None:
        mark(found, record)
    return found if marked(found) is record else parameter


def are_current(parameters: Iterable[torch.Tensor]) -> bool:
    """A quick proof that `current` would change none of them. It runs several times a step."""
    try:
        for parameter in parameters:
            record = parameter._mstorch_record  # type: ignore[attr-defined]
            if record.owner()._parameters.get(record.key) is not parameter:
                return False
    except (AttributeError, TypeError):  # no mark, or no live owner
        return False
    return True


def all_current(parameters: Iterable[torch.Tensor]) -> list[torch.Tensor]:
    # Past a ParameterTuple's own iterator, which would resolve each of them too.
    held = list(tuple.__iter__(parameters) if isinstance(parameters, tuple) else parameters)
    return held if are_current(held) else list(map(current, held))

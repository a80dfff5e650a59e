"""The whole weights that FSDP2 shows inside a unit. It reuses those objects, and drops whatever is written to them."""

from __future__ import annotations

import contextlib
import weakref
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch

from .._autograd import version_of
from .._parameters import name_of
from .._records import Record, claim, marked
from .._shards import is_distributed


@dataclass(eq=False)
class _Unit:
    records: list[Record]
    is_outermost: bool
    versions: list[tuple[torch.Tensor, int]] = field(default_factory=list)


_units: weakref.WeakKeyDictionary[Any, _Unit] = weakref.WeakKeyDictionary()
_by_record: weakref.WeakKeyDictionary[Record, weakref.ref[torch.Tensor]] = weakref.WeakKeyDictionary()


def watch(unit: torch.nn.Module, weights: Sequence[torch.Tensor], is_outermost: bool) -> None:
    _units[unit] = _Unit([record for record in map(marked, weights) if record], is_outermost)
    unit.register_forward_pre_hook(_note)


def _note(unit: torch.nn.Module, args: Any) -> None:
    known = _units[unit]
    if known.versions:
        return
    for record in known.records:
        if owner := record.module():
            claim(owner)
            weight: Any = owner._parameters[record.key]
            if not is_distributed(weight):
                known.versions.append((weight, version_of(weight)))
                _by_record[record] = weakref.ref(weight)


def take_gradient(weight: torch.Tensor) -> torch.Tensor | None:
    """After a backward pass: this rank's gradient of a weight, if FSDP2 has left it unreduced."""
    record = marked(weight)
    gathered = _by_record[record]() if record and record in _by_record else None
    if gathered is None:
        return None
    grad, gathered.grad = gathered.grad, None
    return grad


@contextlib.contextmanager
def until_backward(weights: Sequence[torch.Tensor]) -> Iterator[None]:
    """Around a gradient function: the network that holds `weights` is gathered once, not again for its backward pass.

    At other times it is freed after each call, so that a weight outside `forward` is always the stored one.
    """
    wanted = set(map(marked, weights))
    roots = [unit for unit, known in _units.items() if known.is_outermost and wanted.issuperset(known.records)]
    for root in roots:
        root.set_reshard_after_forward(False, recurse=False)
    try:
        yield
    finally:
        for root in roots:
            root.set_reshard_after_forward(True, recurse=False)
            root.reshard()
    for known in _units.values():
        _check_unused(known)


def _check_unused(unit: _Unit) -> None:
    """FSDP2 has missed a write to a gathered weight, or a gradient that is still on one."""
    for weight, version in unit.versions:
        if version_of(weight) != version or weight.grad is not None:
            use = "assigns to {}" if weight.grad is None else "reads {} outside its cell"
            weight.grad = None
            unit.versions.clear()
            raise RuntimeError(f"The loss {use.format(name_of(weight))}, which the first step's loss did not do")

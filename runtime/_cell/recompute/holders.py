"""Tell the cells around a marked primitive about it, whether it is marked before or after they get it.

An operator's output is saved by whatever uses it next, so it is those cells that have to open a scope.
"""

from __future__ import annotations

import weakref

import torch

from ..forward import forward_options, has_own_forward
from .scopes import marked

Module = torch.nn.Module

# Present on a module with marks inside. True where none of the user's own cells lies between it and a mark.
_IS_NEAREST = "_mstorch_nearest_to_marks"

_holders: weakref.WeakKeyDictionary[object, weakref.WeakSet[Module]] = weakref.WeakKeyDictionary()


class Markable:
    """A primitive. `_recomputed` is None until it is marked either way."""

    _recomputed: bool | None = None


def note_holder(holder: Module, part: object) -> None:
    """`holder` has been given `part`, which may be anything."""
    if isinstance(part, Markable | Module):
        _link(holder, part, set())


def _link(holder: Module, part: Markable | Module, seen: set[object]) -> None:
    _holders.setdefault(part, weakref.WeakSet()).add(holder)
    seen.add(part)
    # torch's own containers tell nobody of their members.
    for child in vars(part).get("_modules", {}).values():
        if child is not None and child not in seen and isinstance(part, Module):
            _link(part, child, seen)
    if isinstance(part, Markable):
        if part._recomputed:
            _open_scope(holder, True)
    elif _IS_NEAREST in vars(part):
        _open_scope(holder, _passes_on(part))


def note_mark(part: Markable | Module) -> None:
    """The outputs of `part` are to be released."""
    marked.add(part)
    if isinstance(part, Module):
        _open_scope(part, False)
    for holder in list(_holders.get(part, ())):
        _open_scope(holder, True)


def _passes_on(module: Module) -> bool:
    return bool(vars(module)[_IS_NEAREST]) and not has_own_forward(module)


def _open_scope(module: Module, is_nearest: bool) -> None:
    if vars(module).get(_IS_NEAREST) in (True, is_nearest):
        return
    # A new dictionary, since the program may be marking what it finds in a loop over the old one.
    object.__setattr__(module, "__dict__", {**vars(module), _IS_NEAREST: is_nearest})
    if has_own_forward(module):
        options = forward_options(module)
        options.opens_scope, options.holds_marks = True, is_nearest
    for holder in list(_holders.get(module, ())):
        _open_scope(holder, _passes_on(module))

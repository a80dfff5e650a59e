"""Make `loss = net(x)` followed by `grad(net)(x)` count as one forward pass, as it does in MindSpore.

After `net.set_grad()`, MindSpore differentiates the pass that it has just run. Where that pass left no graph (see
`reuse.py`), it runs again from the state that it started in: moving statistics and assignments apply once, and
dropout draws the same mask.
"""

from __future__ import annotations

import contextlib
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import torch

from .._state.compiling import eagerly, is_compiling_for_us
from .._state.journal import Journal, Watched, is_watching, journal, note_start

if TYPE_CHECKING:
    from .reuse import Recorded

_HOOKED = "_mstorch_rewinds"
_MOST_PASSES = 64  # of one cell, whose gradients are still to be asked for


class _State:
    journal = contextlib.ExitStack()  # open from a watched call's first hook to its last
    differentiating = 0


@dataclass(eq=False)
class Pass:
    args: Sequence[Any]
    journal: Journal
    start: int
    recorded: Recorded | None = None

    def is_of(self, args: Sequence[Any]) -> bool:
        given = [each() if isinstance(each, weakref.ref) else each for each in self.args]
        return len(args) == len(given) and all(map(_is_same, args, given))

    def can_be_asked_for(self) -> bool:
        return all(each() is not None for each in self.args if isinstance(each, weakref.ref))

    def take_graph(self, weights: Sequence[torch.Tensor] | None) -> Recorded | None:
        """What was recorded, if it serves these weights. Otherwise it is freed before the pass runs again."""
        recorded, self.recorded = self.recorded, None
        return recorded if recorded and weights is not None and recorded.serves(weights) else None


_passes: weakref.WeakKeyDictionary[Any, list[Pass]] = weakref.WeakKeyDictionary()


def watch(cell: torch.nn.Module) -> None:
    if not cell.__dict__.get(_HOOKED):
        cell.__dict__[_HOOKED] = True
        cell.register_forward_pre_hook(_begin)
        cell.register_forward_hook(_end, always_call=True)


def _begin(cell: torch.nn.Module, args: Sequence[Any]) -> None:
    if torch.compiler.is_compiling():
        if is_compiling_for_us():
            eagerly(_begin, cell, args)
        return
    if _State.differentiating or is_watching() or not cell.__dict__["requires_grad"]:
        return
    changes = _State.journal.enter_context(journal())
    earlier = [each for each in _passes.get(cell, ()) if each.can_be_asked_for() and not each.is_of(args)]
    for each in earlier:
        each.recorded = None
    Watched.cell, _passes[cell] = cell, [*earlier[1 - _MOST_PASSES :], Pass(_held(args), changes, len(changes.entries))]
    note_start(cell)


def _end(cell: torch.nn.Module, args: Sequence[Any], output: Any) -> None:
    if torch.compiler.is_compiling():
        if is_compiling_for_us():
            eagerly(_end, cell, args, output)
    elif Watched.cell is cell:
        Watched.cell = None
        _State.journal.close()


def latest_pass(cell: torch.nn.Module) -> Pass | None:
    return next(reversed(_passes.get(cell, [])), None)


def repeated_pass(function: object, args: Sequence[Any]) -> Pass | None:
    """The pass that a gradient of `function(*args)` repeats, if any. It is given out once."""
    passes = _passes.get(function, []) if isinstance(function, torch.nn.Module) and not is_watching() else []
    known = next((each for each in passes if each.is_of(args)), None)
    passes[:] = [each for each in passes if each is not known and known is not None]
    return known


class Rewound:
    """Around a gradient call. One that runs a pass again starts where that did, and leaves no trace."""

    def __init__(self, known: Pass | None) -> None:
        self._rewinding = known.journal.rewound(known.start) if known else None

    def __enter__(self) -> None:
        if self._rewinding:
            self._rewinding.__enter__()
        _State.differentiating += 1

    def __exit__(self, *error: Any) -> None:
        _State.differentiating -= 1
        if self._rewinding:
            self._rewinding.__exit__(*error)


def _held(args: Sequence[Any]) -> list[Any]:
    """A pass can be asked for only while the program has its inputs."""
    return [weakref.ref(each) if isinstance(each, torch.Tensor) else each for each in args]


def _is_same(first: object, second: object) -> bool:
    return first is second or (isinstance(first, int | float | str) and type(first) is type(second) and first == second)

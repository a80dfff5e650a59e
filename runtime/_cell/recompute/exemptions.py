"""`primitive.recompute(False)` inside a recomputed cell: the replay is handed the first pass's output."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from ..._base.random_state import RandomState
from ..._state.journal import journal
from ..._state.tensors import tensors_in
from ..._state.views import View, storage_of
from .handles import Handle, Hooks, Kept, Saving
from .recipes import Packed, Pass, Replay, storages_in


@dataclass
class _Note:
    saved_inputs: list[tuple[int, View, View]]
    output: Packed | None  # None if the operator has to run again
    random: RandomState


def call_exempt(current: Pass, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    if isinstance(current, Replay):
        return _skip(current, function, args, kwargs)
    inputs, given = tensors_in((args, kwargs)), storages_in((args, kwargs))
    saved_inputs = []

    def save(x: torch.Tensor) -> Handle:
        storage = storage_of(x)
        if storage is None or storage not in given:
            return Kept(x)
        # Its inputs are still the cell's to recompute.
        index = given.index(storage)
        saved_inputs.append((index, View.of(inputs[index]), View.of(x)))
        return current.save(x)

    with journal() as effects, Saving(save).installed():
        start = len(effects.entries)
        output = function(*args, **kwargs)
        # A replay starts with every assignment undone, and a view costs nothing to make again.
        runs_again = len(effects.entries) > start or any(each in given for each in storages_in(output))
    current.recipe.notes.append(_Note(saved_inputs, None if runs_again else Packed(output, Kept), RandomState()))
    return output


def _skip(replay: Replay, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    note: _Note | None = next(replay.notes, None)
    if note is None:
        raise replay.recipe.mismatch("the output of one more operator")
    inputs = tensors_in((args, kwargs))
    for index, layout, view in note.saved_inputs:
        replay.save(view.over(layout.storage_holding(inputs[index])))
    if note.output is None:
        with Hooks().installed():
            return function(*args, **kwargs)
    note.random.restore()
    return note.output.unpack()

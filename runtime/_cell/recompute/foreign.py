"""Recompute a cell through a function such as torch's `checkpoint`, with the effects that MindSpore gives it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..._base.random_state import RandomState
from ..._state.journal import journal
from ..._state.replay import Conditions, in_region


def call_through(checkpoint: Callable[..., Any], function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    """Its replays see the values that the first run saw, and neither assign nor move statistics again."""
    has_run = False

    def forward(*args: Any) -> Any:
        nonlocal has_run
        if not has_run:
            has_run = True
            return function(*args, **kwargs)
        with conditions.restored(), writes.rewound(start), journal(fresh=True), random.restored():
            return function(*args, **kwargs)

    with journal() as writes, in_region(object()):
        start, conditions, random = len(writes.entries), Conditions(for_replay=True), RandomState()
        output = checkpoint(forward, *args)
    random.forget_unused()
    return output

"""Recompute a cell through torch's `checkpoint` or the program's own, with the effects that MindSpore gives it."""

from __future__ import annotations

import functools
import inspect
import types
from collections.abc import Callable
from typing import Any, ClassVar

from ..._base.random_state import RandomState
from ..._state.journal import journal
from ..._state.replay import Conditions, in_region
from ..._state.tensors import map_tensors, tensors_in


class Registered:
    generator: ClassVar[Callable[..., Any] | None] = None


def registered_generator(*options: Any) -> Callable[..., Any] | None:
    """What the program has registered, as a function of the block. One for older versions takes no options."""
    if (generator := Registered.generator) is None or len(inspect.signature(generator).parameters) == 1:
        return generator
    return functools.partial(_generate, generator, options)


def _generate(generator: Callable[..., Any], options: tuple[Any, ...], block: Any) -> Any:
    return generator(block, *options)


def checkpoint_by(generator: Callable[..., Any], cell: object) -> Callable[..., Any]:
    def checkpoint(forward: Callable[..., Any], *args: Any) -> Any:
        def block(_: object, *tensors: Any) -> Any:
            given = iter(tensors)
            return forward(*map_tensors(lambda _: next(given), args))

        # A generator finds the weights through the method's cell, and gives no gradient to a tensor in a container.
        return generator(types.MethodType(block, cell))(*tensors_in(args))

    return checkpoint


def call_through(checkpoint: Callable[..., Any], function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    """Its replays see the values that the first run saw, and neither assign nor move statistics again."""
    has_run = False

    def forward(*given: Any) -> Any:
        nonlocal has_run
        inputs, named = given[: len(args)], dict(zip(kwargs, given[len(args) :], strict=True))
        if not has_run:
            has_run = True
            return function(*inputs, **named)
        with conditions.restored(), writes.rewound(start), journal(fresh=True), random.restored():
            return function(*inputs, **named)

    with journal() as writes, in_region(object()):
        start, conditions, random = len(writes.entries), Conditions(for_replay=True), RandomState()
        output = checkpoint(forward, *args, *kwargs.values())
    random.forget_unused()
    return output

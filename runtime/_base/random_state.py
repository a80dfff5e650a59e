"""Save and restore generators."""

from __future__ import annotations

import contextlib
import functools
import random
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch


class RandomState:
    """Where some generators stand, or else torch's own."""

    def __init__(self, *generators: torch.Generator) -> None:
        generators = generators or (torch.default_generator, *torch.cuda.default_generators)
        self._states = [(generator, generator.get_state()) for generator in generators]

    def forget_unused(self) -> None:
        """The CPU generator's state takes 5 KB, which most operators need not hold."""
        self._states = [(each, state) for each, state in self._states if not torch.equal(state, each.get_state())]

    def restore(self) -> None:
        for generator, state in self._states:
            generator.set_state(state)

    @contextlib.contextmanager
    def restored(self) -> Iterator[None]:
        now = RandomState(*(generator for generator, _ in self._states))
        self.restore()
        try:
            yield
        finally:
            now.restore()


class HostRandomState:
    """Where Python's and NumPy's generators stand, with those that a cell holds."""

    def __init__(self, cell: torch.nn.Module) -> None:
        held = [value for module in cell.modules() for value in vars(module).values()]
        self._access: list[tuple[Callable[[], Any], Callable[[Any], object]]] = [
            *((each.getstate, each.setstate) for each in (random, *_of_class(held, random.Random))),
            *((each.get_state, each.set_state) for each in (np.random, *_of_class(held, np.random.RandomState))),
            *(
                (functools.partial(getattr, source, "state"), functools.partial(setattr, source, "state"))
                for source in (each.bit_generator for each in _of_class(held, np.random.Generator))
            ),
        ]
        self._states = [read() for read, _ in self._access]

    def _set(self, states: list[Any]) -> None:
        for (_, write), state in zip(self._access, states, strict=True):
            write(state)

    @contextlib.contextmanager
    def restored(self) -> Iterator[None]:
        now = [read() for read, _ in self._access]
        self._set(self._states)
        try:
            yield
        finally:
            self._set(now)


def _of_class(values: list[Any], cls: type) -> list[Any]:
    return [value for value in values if isinstance(value, cls)]

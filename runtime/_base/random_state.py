"""Save and restore generators."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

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

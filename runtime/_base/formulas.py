"""Ways to make a tensor's values later, as a whole or in part."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import torch

from .random_state import RandomState

Region = tuple[slice, ...]  # with a start and a stop for each dimension
Make = Callable[[], torch.Tensor]


def shape_of(region: Region) -> tuple[int, ...]:
    return tuple(bounds.stop - bounds.start for bounds in region)


def within(region: Sequence[slice], outer: Region) -> Region:
    """The same elements, counted from the start of `outer`."""
    return tuple(slice(a.start - b.start, a.stop - b.start) for a, b in zip(region, outer, strict=True))


@dataclass(frozen=True)
class Formula:
    """Each call gives a new tensor."""

    make: Make
    make_part: Callable[[Region], torch.Tensor] | None = None
    # Ranks whose formulas have one name get the same values, so that each can make its own part.
    name: str | None = None

    def part(self, region: Region) -> torch.Tensor:
        return self.make_part(region) if self.make_part else self.make()[region].clone()

    def each_element(self, function: Callable[[torch.Tensor], torch.Tensor], name: str) -> Formula:
        own_name = self.name and f"{self.name}, {name}"
        return Formula(lambda: function(self.make()), lambda region: function(self.part(region)), own_name)


def filled(shape: Any, value: Any, dtype: torch.dtype, device: torch.device) -> Formula:
    def make(sizes: Any) -> torch.Tensor:
        return torch.empty(sizes, dtype=dtype, device=device).fill_(value)

    return Formula(lambda: make(shape), lambda region: make(shape_of(region)), f"all {value!r} as {dtype}")


def drawn(make: Make, generator: torch.Generator | None = None) -> Formula:
    """Draw now and drop the result, so that later draws are those of an eager build."""
    before = RandomState(generator) if generator else RandomState()
    make()

    def again() -> torch.Tensor:
        with before.restored():
            return make()

    return Formula(again)


class Postponed:
    """Draws that follow each other, and that are not made until one of their values is needed.

    Meanwhile the generators have another seed, so that whatever else the program draws repeats none of them.
    """

    latest: ClassVar[Postponed | None] = None

    def __init__(self) -> None:
        self._states, self._makes = [RandomState()], list[Make]()
        torch.manual_seed(zlib.crc32(torch.get_rng_state().numpy().data))
        self._meanwhile = torch.get_rng_state()

    @classmethod
    def is_open(cls) -> bool:
        return cls.latest is not None and torch.equal(cls.latest._meanwhile, torch.get_rng_state())

    @classmethod
    def drawn(cls, make: Make) -> Formula:
        run = cls.latest = cls.latest if cls.latest and cls.is_open() else cls()
        run._makes.append(make)
        index = len(run._makes) - 1

        def again() -> torch.Tensor:
            run._catch_up()
            with run._states[index].restored():
                return make()

        return Formula(again)

    def _catch_up(self) -> None:
        for make in self._makes[len(self._states) - 1 :]:
            with self._states[-1].restored():
                make()
                self._states.append(RandomState())
        if Postponed.latest is self and Postponed.is_open():
            self._states[-1].restore()

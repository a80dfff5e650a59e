"""Ways to make a tensor's values later, as a whole or in part."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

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


def postponed(make: Make) -> Formula:
    """Take only a seed now. The values have the distribution of an eager build's, but are others."""
    seed = int(torch.randint(2**62, (), device="cpu"))

    def later() -> torch.Tensor:
        with RandomState().restored():
            torch.manual_seed(seed)
            return make()

    return Formula(later)

"""When a new tensor is deferred, and whether its random values are drawn at once."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import ClassVar

import torch

from . import internals, settings
from .formulas import Formula, Make, drawn, postponed
from .heap import note_passing
from .running import running

# A process that only stands for many ranks postpones the draws of a tensor with this many elements.
_LEAST_POSTPONED = 2**20
LARGEST_REAL = 2**14  # under `mstorch plan`, since scripts compute settings with small tensors


class Deferring:
    blocks = 0  # how many blocks are open that defer in any mode
    # `zero_init` is told of each parameter that holds its values, after the others that do have had their turn.
    before_values: ClassVar[Callable[[], None] | None] = None
    on_values: ClassVar[Callable[[torch.Tensor], None] | None] = None
    stand_in: ClassVar[Callable[[torch.Tensor], torch.Tensor] | None] = None  # `mstorch plan` makes no values


def is_worth_deferring(shape: Sequence[int], dtype: torch.dtype, device: torch.device) -> bool:
    """Vectors are small, and a network that is running is about to use what it makes."""
    if torch.compiler.is_compiling() or len(shape) < 2 or 0 in shape or not dtype.is_floating_point:
        return False
    is_busy = running.in_program or running.gradient_depth or internals.is_faking() or device.type == "meta"
    return not is_busy and is_deferring()


def is_deferring() -> bool:
    return Deferring.blocks > 0 or settings.splits_weights()


def random_formula(make: Make, count: int, generator: torch.Generator | None = None) -> Formula:
    """For a function that draws `count` elements."""
    note_passing(count * torch.float32.itemsize)
    with internals.outside_modes():
        if generator is None and count >= _LEAST_POSTPONED and settings.only_pretends():
            return postponed(make)
        return drawn(make, generator)

"""Random numbers that agree between replicas and differ between parts."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

import torch

from .._base.random_state import RandomState
from .fakes import for_real

_SEEDS = 2**62


def draw_seed() -> int:
    with for_real():
        return int(torch.randint(_SEEDS, (), device="cpu"))


@contextlib.contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Draw from this seed, and leave the process's own generators as they were."""
    generators = [torch.default_generator]
    if device.type == "cuda":
        generators.append(torch.cuda.default_generators[device.index or 0])
    before = RandomState(*generators)
    for generator in generators:
        generator.manual_seed(seed)
    try:
        yield
    finally:
        before.restore()


def apart(part: int, device: torch.device) -> contextlib.AbstractContextManager[None]:
    """The seed comes from the stream that all ranks share, so a replay that rewinds it draws the same again."""
    return seeded(draw_seed() + part, device)

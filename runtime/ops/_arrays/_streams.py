"""Where random operators get their numbers: torch's global generator, or a stream of their own if they have a seed."""

from __future__ import annotations

import functools
import zlib
from collections.abc import Callable

import torch

from ..._base.devices import current_device
from ..._base.steps import step_device
from ..._state.journal import note_draw
from ..._state.tensors import Device
from ._arguments import Sizes, as_ints


class Stream:
    """A seeded stream draws on the CPU, so that its numbers are the same on every device."""

    def __init__(self, *seeds: int) -> None:
        self._generator = torch.Generator("cpu").manual_seed(zlib.crc32(repr(seeds).encode())) if seeds else None

    def uniform(self, shape: Sizes, device: Device = None, dtype: torch.dtype | None = None) -> torch.Tensor:
        drawn = torch.rand(as_ints(shape), generator=self._generator, dtype=dtype, device=self._source(device))
        return self._deliver(drawn, device)

    def normal(self, shape: Sizes, device: Device = None, dtype: torch.dtype | None = None) -> torch.Tensor:
        drawn = torch.randn(as_ints(shape), generator=self._generator, dtype=dtype, device=self._source(device))
        return self._deliver(drawn, device)

    def integers(self, low: int, high: int, shape: Sizes, device: Device = None) -> torch.Tensor:
        drawn = torch.randint(low, high, as_ints(shape), generator=self._generator, device=self._source(device))
        return self._deliver(drawn, device)

    def permutation(self, length: int, device: Device = None) -> torch.Tensor:
        return self._deliver(torch.randperm(length, generator=self._generator, device=self._source(device)), device)

    def categories(self, weights: torch.Tensor, count: int, replacement: bool = True) -> torch.Tensor:
        at_source = weights.detach().float().to(self._source(weights.device))
        return at_source.multinomial(count, replacement, generator=self._generator).to(weights.device)

    def around(self, draw: Callable[..., torch.Tensor], parameters: torch.Tensor) -> torch.Tensor:
        """One draw for each of a distribution's parameters."""
        at_source = parameters.detach().to(self._source(parameters.device))
        return draw(at_source, generator=self._generator).to(parameters.device)

    def _source(self, device: Device) -> Device:
        """Where the next draw is made."""
        if self._generator is None:
            return device or step_device()
        note_draw(self._generator)
        return "cpu"

    def _deliver(self, drawn: torch.Tensor, device: Device) -> torch.Tensor:
        return drawn if self._generator is None else drawn.to(device or current_device())


_GLOBAL = Stream()


def primitive_stream(seed: int, seed2: int) -> Stream:
    """Each instance of a primitive starts its stream afresh. Zeros mean no seed."""
    return Stream(seed, seed2) if seed or seed2 else _GLOBAL


def function_stream(function: str, seed: int | None) -> Stream:
    """The calls of one function with one seed continue one stream."""
    return _GLOBAL if seed is None else _shared_stream(function, seed)


@functools.cache
def _shared_stream(function: str, seed: int) -> Stream:
    return Stream(seed)

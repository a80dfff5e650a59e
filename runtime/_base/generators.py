"""`mindspore.Generator`: one object for the draws on the host and on the default device."""

from __future__ import annotations

from typing import Any

import torch

from .devices import current_device

__all__ = ["Generator", "default_generator", "get_rng_state", "initial_seed", "manual_seed", "seed", "set_rng_state"]

_HOST = torch.device("cpu")


class Generator:
    def __init__(self) -> None:
        self._by_device: dict[torch.device, torch.Generator] = {_HOST: torch.Generator().manual_seed(0)}

    def on(self, device: torch.device) -> torch.Generator:
        if device not in self._by_device:
            self._by_device[device] = torch.Generator(device).manual_seed(self.initial_seed())
        return self._by_device[device]

    def _in_use(self) -> list[torch.Generator]:
        device = current_device()
        return [self.on(each) for each in ([_HOST, device] if device.type == "cuda" else [_HOST])]

    def get_state(self) -> torch.Tensor:
        return torch.cat([each.get_state() for each in self._in_use()])

    def set_state(self, state: torch.Tensor) -> None:
        generators = self._in_use()
        sizes = [len(each.get_state()) for each in generators]
        if state.numel() != sum(sizes):
            raise ValueError("This state is not from `get_state` under mstorch, on the same kind of device")
        for generator, part in zip(generators, state.detach().cpu().split(sizes), strict=True):
            generator.set_state(part.clone())

    def manual_seed(self, seed: int) -> Generator:
        for generator in self._by_device.values():
            generator.manual_seed(seed)
        return self

    def seed(self) -> int:
        return self.manual_seed(torch.Generator().seed() >> 1).initial_seed()

    def initial_seed(self) -> int:
        return self.on(_HOST).initial_seed()

    def _step(self, step: Any) -> tuple[torch.Tensor, torch.Tensor]:
        """A seed and an offset that no other call gives, for a primitive that takes them."""
        drawn = torch.randint(1 << 62, (2,), generator=self.on(_HOST), device=_HOST)
        return drawn[0], drawn[1]


class _DefaultGenerator(Generator):
    def __init__(self) -> None: ...

    def on(self, device: torch.device) -> torch.Generator:
        if device.type != "cuda":
            return torch.default_generator
        torch.cuda.init()
        return torch.cuda.default_generators[device.index]

    def manual_seed(self, seed: int) -> Generator:
        torch.manual_seed(seed)
        return self


default_generator = _DefaultGenerator()
get_rng_state, set_rng_state = default_generator.get_state, default_generator.set_state
seed, manual_seed, initial_seed = default_generator.seed, default_generator.manual_seed, default_generator.initial_seed


def on_device(generator: Any, device: torch.device) -> torch.Generator | None:
    """torch's generator for a `generator` argument."""
    return generator.on(device) if isinstance(generator, Generator) else generator

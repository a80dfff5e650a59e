"""Initializers that draw nothing."""

from __future__ import annotations

import torch

from ._base import TorchInitializer, _register, full


class _Level(TorchInitializer):
    _value: int
    _passes_over_tensors = True

    def new(self, size: tuple[int, ...], dtype: torch.dtype, device: torch.device) -> torch.Tensor:
        return full(self._value, size, dtype, device)

    def _fill(self, x: torch.Tensor) -> None:
        x.fill_(self._value)


class Zero(_Level):
    _value = 0


class One(_Level):
    _value = 1


class Identity(TorchInitializer):
    def _fill(self, x: torch.Tensor) -> None:
        torch.nn.init.eye_(x)


class Dirac(TorchInitializer):
    groups: int

    def __init__(self, groups: int = 1) -> None:
        super().__init__(groups=groups)

    def _fill(self, x: torch.Tensor) -> None:
        torch.nn.init.dirac_(x, self.groups)


_register("zeros")(Zero)
_register("ones")(One)
_register()(Identity)
_register()(Dirac)

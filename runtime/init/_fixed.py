"""Initializers that draw nothing."""

from __future__ import annotations

import torch

from ._base import TorchInitializer, _register


class Zero(TorchInitializer):
    def _fill(self, x: torch.Tensor) -> None:
        x.zero_()


class One(TorchInitializer):
    def _fill(self, x: torch.Tensor) -> None:
        x.fill_(1)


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

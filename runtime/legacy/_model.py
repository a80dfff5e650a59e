"""`Model` as graph mode has it."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import torch

from .. import train
from ..train._network import StepBuilder
from ._cells import TrainOneStepCell, TrainOneStepWithLossScaleCell, to_float

__all__ = ["Model", "build_train_network"]

build_train_network = StepBuilder(to_float, TrainOneStepCell, TrainOneStepWithLossScaleCell)


def _switch(modules: Sequence[torch.nn.Module]) -> None:
    for module in modules:
        module.training = not module.training


class Model(train.Model):
    _build_step = build_train_network
    _sinks_whole_epochs = True

    @functools.cached_property
    def _compiled_modes(self) -> dict[torch.nn.Module, bool]:
        return {module: module.training for module in self._train_network.modules()}

    def _step(self, batch: Sequence[Any]) -> Any:
        """A compiled step keeps the modes of its first call, even after a callback has evaluated the same cells."""
        switched = [module for module, training in self._compiled_modes.items() if module.training != training]
        _switch(switched)
        try:
            return super()._step(batch)
        finally:
            _switch(switched)

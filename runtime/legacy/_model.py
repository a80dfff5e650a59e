"""`Model` as graph mode has it."""

from __future__ import annotations

import torch

from .. import train
from ..train._network import StepBuilder
from ._cells import TrainOneStepCell, TrainOneStepWithLossScaleCell, to_float

__all__ = ["Model", "build_train_network"]

build_train_network = StepBuilder(to_float, TrainOneStepCell, TrainOneStepWithLossScaleCell)


class Model(train.Model):
    _build_step = build_train_network
    _sinks_whole_epochs = True

    def _set_mode(self, network: torch.nn.Module, training: bool, always: bool = False) -> None:
        """A compiled step stays in its mode, even after a callback has evaluated the same cells."""
        if always or any(module.training != training for module in network.modules()):
            network.train(training)

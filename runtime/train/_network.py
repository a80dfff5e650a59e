"""`build_train_network`: precision, loss and optimizer around a network."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from .. import nn
from .._base import settings
from .._base.unsupported import reject
from .._cell import cells
from .._cell.precision import cast_floats
from .._compat import auto_precision
from ._loss_scale import DynamicLossScaleManager

_Cell = torch.nn.Module


class _WithFullPrecisionLoss(nn.WithLossCell):
    def forward(self, data: Any, label: Any) -> Any:
        return self._loss_fn(*cast_floats((self._backbone(data), label), torch.float32))


@dataclass(frozen=True)
class StepBuilder:
    """Holds the parts of a step that differ between PyNative and graph mode."""

    to_float: Callable[[_Cell, torch.dtype], Any] = cells.to_float
    plain_step: type[nn.TrainOneStepCell] = nn.TrainOneStepCell
    scaled_step: type[nn.TrainOneStepWithLossScaleCell] = nn.TrainOneStepWithLossScaleCell

    def __call__(
        self,
        network: _Cell,
        optimizer: Any,
        loss_fn: _Cell | None = None,
        level: str = "O0",
        boost_level: str = "O0",
        **kwargs: Any,
    ) -> _Cell:
        if boost_level != "O0":
            reject(f"boost_level={boost_level!r}, which changes the network and the optimizer,")
        dtype = kwargs.pop("cast_model_type", torch.float16 if level in ("O2", "O3") else torch.float32)
        keeps_norms = kwargs.pop("keep_batchnorm_fp32", level == "O2")
        manager = kwargs.pop("loss_scale_manager", DynamicLossScaleManager() if level == "O2" else None)
        if kwargs or level not in ("O0", "O1", "O2", "O3", "auto"):
            raise ValueError(f"Unknown {f'argument {min(kwargs)!r}' if kwargs else f'precision level {level!r}'}")

        if dtype == torch.float16 or (level == "O2" and not keeps_norms):
            self.to_float(network, torch.float16)
            if keeps_norms:
                auto_precision.keep_norms_full(network, torch.float16, self.to_float)
        elif level in ("O1", "auto"):
            network = auto_precision.mix(network, level, torch.float16, self.to_float)
        if loss_fn is not None:
            network = (_WithFullPrecisionLoss if dtype == torch.float16 else nn.WithLossCell)(network, loss_fn)
        if manager is not None and (update_cell := manager.get_update_cell()) is not None:
            return self.scaled_step(network, optimizer, update_cell).train()
        summing = next((cell for cell in network.modules() if isinstance(cell, nn.GradAccumulationCell)), None)
        if summing is not None and settings.is_global():  # this step alone averages the micro-batches
            return self.plain_step(network, optimizer, 1 / summing.micro_size).train()
        return self.plain_step(network, optimizer, manager and manager.get_loss_scale()).train()


build_train_network = StepBuilder()

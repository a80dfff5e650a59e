"""`mindspore.boost`: gradient accumulation."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch

from .. import ops
from .._base.unsupported import missing_names
from .._cell.module import Module
from .._state.parameters import parameter
from .._state.tensors import tensor


def gradient_accumulation_op(steps: int, total: torch.Tensor, grad: torch.Tensor) -> torch.Tensor:
    return ops.assign_add(total, grad / steps)


def gradient_clear_op(total: torch.Tensor) -> torch.Tensor:
    return ops.assign(total, torch.zeros_like(total))


class GradientAccumulation(Module):
    """Averages gradients, and hands them to the optimizer on every `max_accumulation_step`-th call."""

    def __init__(self, max_accumulation_step: int, optimizer: Any) -> None:
        super().__init__()
        # Subclasses build their own step from these.
        self._max_accumulation_step = max_accumulation_step
        self.optimizer = optimizer
        self.weights = optimizer.parameters
        self.hyper_map = ops.HyperMap()
        self._grad_accumulation = self.weights.clone("grad_accumulation", "zeros")
        self._accumulation_step = parameter(tensor(0, torch.int32), name="accumulation_step")

    def forward(self, loss: Any, grads: Sequence[torch.Tensor]) -> Any:
        for total, grad in zip(self._grad_accumulation, grads, strict=True):
            gradient_accumulation_op(self._max_accumulation_step, total, grad)
        if ops.assign_add(self._accumulation_step, 1) >= self._max_accumulation_step:
            self.optimizer(self._grad_accumulation)
            for state in (self._accumulation_step, *self._grad_accumulation):
                gradient_clear_op(state)
        return loss


__getattr__ = missing_names("mindspore.boost")

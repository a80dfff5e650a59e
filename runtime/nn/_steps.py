"""The cells that run one training step."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import torch

from .. import communication
from .._cells import set_grad
from .._gradients import GradOperation, differentiate
from .._module import Module
from .._parallel import data_parallel, settings
from .._parameters import name_of
from .._tensors import map_tensors

__all__ = ["DistributedGradReducer", "TrainOneStepCell"]


class DistributedGradReducer(Module):
    def __init__(
        self,
        parameters: Iterable[torch.Tensor],
        mean: bool | None = None,
        degree: int | None = None,
        fusion_type: int = 1,
        group: str = communication.GlobalComm.WORLD_COMM_GROUP,
    ) -> None:
        super().__init__(auto_prefix=False)
        ranks = communication.get_group_size(group)
        if degree is not None and degree <= 0:
            raise ValueError(f"`degree` must be positive, not {degree}")
        self._weights = list(parameters)
        self.mean = settings._get_gradients_mean() if mean is None else mean
        self._divisor = degree or ranks

    def forward(self, grads: Sequence[torch.Tensor]) -> tuple[torch.Tensor, ...]:
        return data_parallel.reduce(self._weights, grads, 1 / self._divisor if self.mean else 1.0)


class TrainOneStepCell(Module):
    def __init__(
        self, network: torch.nn.Module, optimizer: Any, sens: float | None = None, return_grad: bool = False
    ) -> None:
        super().__init__(auto_prefix=False)
        if sens == 0:
            raise ValueError("`sens` cannot be 0")
        self.network = set_grad(network)
        self.optimizer = optimizer
        self.weights = optimizer.parameters
        self.sens = 1.0 if sens is None else sens
        self.return_grad = return_grad
        # Subclasses build their own step from these.
        self.grad = GradOperation(get_by_list=True, sens_param=True)
        self.grad_no_sens = GradOperation(get_by_list=True)
        self.parallel_mode = settings._get_parallel_mode()
        self.reducer_flag = self.parallel_mode == settings.ParallelMode.DATA_PARALLEL
        self.mean, self.degree = settings._get_gradients_mean(), settings._get_device_num()
        self.grad_reducer = (
            DistributedGradReducer(self.weights, self.mean, self.degree) if self.reducer_flag else torch.nn.Identity()
        )

    def forward(self, *inputs: Any) -> Any:
        inputs = map_tensors(lambda x: x.to(self.device), inputs)
        found = differentiate(self.network, inputs, {}, (), self.weights, sens=None if self.sens == 1 else self.sens)
        grads = self.grad_reducer(found.weights)
        self.optimizer(grads)
        if self.return_grad:
            return found.output, dict(zip(map(name_of, self.weights), grads, strict=True))
        return found.output

"""The cells that run one training step."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from typing import Any

import torch

from .. import communication, ops
from .._base import settings
from .._base.autograd import has_global_module_hooks
from .._base.context import get_context
from .._base.running import running
from .._base.steps import as_step
from .._base.unsupported import reject
from .._cell.cells import set_grad
from .._cell.module import Module
from .._fsdp.inference import before_call
from .._fsdp.set_up import keep_whole
from .._grad.gradients import Derivatives, GradOperation, differentiate, reduction_by
from .._grad.reducing import Reduction
from .._state.parameters import name_of, parameter, set_data
from .._state.tensors import map_tensors, tensor
from ..ops._control._debug import overflow_flags
from ..ops._control._layout import reduce_over_ranks
from ._training._updater import Updater

__all__ = ["DistributedGradReducer", "TrainOneStepCell", "TrainOneStepWithLossScaleCell"]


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
        if degree is not None and not (isinstance(degree, int) and degree > 0):
            raise ValueError(f"`degree` must be a positive int, not {degree}")
        self._weights = list(parameters)
        self.mean = settings._get_gradients_mean() if mean is None else mean
        self._degree, self._group = degree, group
        if communication.get_group_size(group) == communication.get_group_size():
            self._group = communication.GlobalComm.WORLD_COMM_GROUP
        else:
            keep_whole(self._weights)

    def forward(self, grads: Sequence[torch.Tensor]) -> tuple[torch.Tensor, ...]:
        if (mode := settings._get_parallel_mode()).endswith("auto_parallel"):
            raise RuntimeError(f"Gradients are reduced already in {mode} mode, so it takes no DistributedGradReducer")
        return self._reduction()(grads)

    def _reduction(self) -> Reduction:
        scale = 1 / (self._degree or communication.get_group_size()) if self.mean else 1.0
        return Reduction(self, self._weights, scale, self._group)

    def _certain_reduction(self) -> Reduction | None:
        """None if other code would see the gradients first."""
        is_watched = self._forward_pre_hooks or self._forward_hooks or has_global_module_hooks(besides=before_call)
        is_own = type(self) is DistributedGradReducer and "forward" not in vars(self)
        return self._reduction() if is_own and not is_watched else None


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
        self.sense_flag, self.use_graceful_exit = sens is not None, False
        if os.environ.get("MS_ENABLE_GRACEFUL_EXIT") == "1":
            reject("MS_ENABLE_GRACEFUL_EXIT, which ends a run through Ascend's services,")
        self.grad = GradOperation(get_by_list=True, sens_param=True)
        self.grad_no_sens = GradOperation(get_by_list=True)
        self.parallel_mode = settings._get_parallel_mode()
        self.reducer_flag = settings.reduces_gradients()
        self.mean, self.degree = settings._get_gradients_mean(), settings._get_device_num()
        self.grad_reducer = (
            DistributedGradReducer(self.weights, self.mean, self.degree) if self.reducer_flag else torch.nn.Identity()
        )

    def forward(self, *inputs: Any) -> Any:
        return as_step(self._plain_step, inputs)

    def _plain_step(self, inputs: tuple[Any, ...]) -> Any:
        found = self._differentiate(inputs, None if self.sens == 1 else self.sens)
        reducer = self.grad_reducer
        grads = found.weights if type(reducer) is torch.nn.Identity else reducer(found.weights)
        self.optimizer(grads)
        if self.return_grad:
            return found.output, dict(zip(map(name_of, self.weights), grads, strict=True))
        return found.output

    def _differentiate(self, inputs: tuple[Any, ...], sens: Any) -> Derivatives:
        """For gradients that go straight to the reducer."""
        device = self.device
        inputs = map_tensors(lambda x: x if x.device == device else x.to(device), inputs)
        reducer = self.grad_reducer
        is_unreduced = type(reducer) is torch.nn.Identity or torch.compiler.is_compiling()
        reduction = None if is_unreduced else reduction_by(reducer, self.weights)
        return differentiate(self.network, inputs, {}, (), self.weights, sens=sens, reduction=reduction)


class TrainOneStepWithLossScaleCell(TrainOneStepCell):
    """Skips the update when a gradient is not finite, as MindSpore does on a GPU."""

    def __init__(self, network: torch.nn.Module, optimizer: Any, scale_sense: Any) -> None:
        super().__init__(network, optimizer)
        is_managed = isinstance(scale_sense, torch.nn.Module)
        if not is_managed and not (isinstance(scale_sense, torch.Tensor) and scale_sense.numel() == 1):
            raise TypeError("`scale_sense` is an update cell, or a tensor with one element")
        self.loss_scaling_manager = scale_sense if is_managed else None
        self.scale_sense = parameter(float(scale_sense.get_loss_scale()) if is_managed else scale_sense, "scale_sense")
        self.is_distributed = self.reducer_flag
        # Subclasses build their own step from these.
        self.hyper_map, self.allreduce = ops.HyperMap(), ops.AllReduce()
        self.reduce_sum, self.less_equal = ops.ReduceSum(), ops.LessEqual()
        self.reduce_all, self.equal, self.logic_not = ops.ReduceAll(), ops.Equal(), ops.LogicalNot()
        self.base, self.base0 = tensor(1.0), tensor(0, torch.int32)
        self.gpu_target = get_context("device_target") == "GPU"

    def forward(self, *inputs: Any) -> Any:
        return as_step(self._scaled_step, inputs)

    def _scaled_step(self, inputs: tuple[Any, ...]) -> Any:
        scale = self.scale_sense.detach().clone()
        found = self._differentiate(inputs, scale.reshape(()))
        inverse = scale.reshape(()).reciprocal()
        grads = [grad * inverse.to(grad.dtype) for grad in self.grad_reducer(found.weights)]
        overflow = self.get_overflow_status(None, grads)
        is_skipped = self.process_loss_scale(overflow)
        if isinstance(self.optimizer, Updater):
            self.optimizer._update_unless(tuple(grads), is_skipped)
        elif not is_skipped:
            self.optimizer(tuple(grads))
        return found.output, overflow, self.scale_sense

    def set_sense_scale(self, sens: torch.Tensor) -> None:
        set_data(self.scale_sense, sens)

    def start_overflow_check(self, pre_cond: Any, compute_input: Any) -> tuple[torch.Tensor, Any]:
        return torch.zeros(8, dtype=torch.int32, device=self.device), compute_input

    def get_overflow_status(self, status: Any, compute_output: Sequence[torch.Tensor]) -> torch.Tensor:
        flags = overflow_flags(compute_output).int()
        faults = reduce_over_ranks(flags, compute_output).sum() if running.guard else flags.sum()
        total: torch.Tensor = self.allreduce(faults) if self.is_distributed else faults
        return total > 0

    def process_loss_scale(self, overflow: torch.Tensor) -> Any:
        return overflow if self.loss_scaling_manager is None else self.loss_scaling_manager(self.scale_sense, overflow)

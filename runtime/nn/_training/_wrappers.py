"""The small cells that a training step is assembled from."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from ..._base.steps import step_device
from ..._cell.cells import trainable_params
from ..._cell.module import Module
from ..._grad.gradients import GradOperation, Weights
from ..._state.parameters import ParameterTuple, parameter
from ..._state.tensors import as_tensor, map_tensors
from ...ops._control import assign, mixed_precision_cast
from ...ops._control._clipping import clip_along

__all__ = [
    "ClipByNorm", "DynamicLossScaleUpdateCell", "FixedLossScaleUpdateCell", "ForwardValueAndGrad",
    "ParameterUpdate", "WithEvalCell", "WithGradCell", "WithLossCell",
]  # fmt: skip


class WithLossCell(Module):
    def __init__(self, backbone: Callable[..., Any], loss_fn: Callable[..., Any]) -> None:
        super().__init__(auto_prefix=False)
        self._backbone = backbone
        self._loss_fn = loss_fn

    def forward(self, data: Any, label: Any) -> Any:
        return self._loss_fn(self._backbone(data), label)

    @property
    def backbone_network(self) -> Callable[..., Any]:
        return self._backbone


class WithEvalCell(Module):
    def __init__(self, network: Callable[..., Any], loss_fn: Callable[..., Any], add_cast_fp32: bool = False) -> None:
        super().__init__(auto_prefix=False)
        self._network = network
        self._loss_fn = loss_fn
        self.add_cast_fp32 = add_cast_fp32

    def forward(self, data: Any, label: Any) -> tuple[Any, Any, Any]:
        outputs = self._network(data)
        if self.add_cast_fp32:
            outputs, label = outputs.float(), mixed_precision_cast(torch.float32, label)
        return self._loss_fn(outputs, label), outputs, label


class ForwardValueAndGrad(Module):
    def __init__(
        self,
        network: Callable[..., Any],
        weights: Weights = None,
        get_all: bool = False,
        get_by_list: bool = False,
        sens_param: bool = False,
    ) -> None:
        super().__init__(auto_prefix=False)
        self.network = network
        self.weights = weights
        self.get_all, self.get_by_list, self.sens_param = get_all, get_by_list, sens_param
        self.grad = GradOperation(get_all, get_by_list, sens_param)

    def forward(self, *inputs: Any) -> tuple[Any, Any]:
        outputs = []

        def keep_output(*args: Any) -> Any:
            outputs.append(self.network(*args))
            return outputs[0]

        grads = self.grad(keep_output, self.weights)(*inputs)
        return map_tensors(Tensor.detach, outputs[0]), grads


class WithGradCell(Module):
    def __init__(self, network: torch.nn.Module, loss_fn: Callable[..., Any] | None = None, sens: Any = None) -> None:
        super().__init__(auto_prefix=False)
        self.network, self.loss_fn, self.sens = network, loss_fn, sens
        self.weights = ParameterTuple(trainable_params(network))
        self.grad = GradOperation(get_by_list=True, sens_param=sens is not None)
        self.network_with_loss = (network if loss_fn is None else WithLossCell(network, loss_fn)).train()

    def forward(self, *inputs: Any) -> Any:
        sens = () if self.sens is None else (self.sens,)
        return self.grad(self.network_with_loss, self.weights)(*inputs, *sens)


class ParameterUpdate(Module):
    def __init__(self, param: Tensor) -> None:
        super().__init__(auto_prefix=False)
        self._param = param

    def forward(self, x: Any) -> Any:
        assign(self._param, x)
        return x


class ClipByNorm(Module):
    def __init__(self, axis: int | Sequence[int] | None = None) -> None:
        super().__init__()
        self.axis = axis if isinstance(axis, int) else tuple(axis or ())

    def forward(self, x: Tensor, clip_norm: Tensor | float) -> Tensor:
        return clip_along(x, as_tensor(clip_norm, x), self.axis)


class _LossScaleCell(Module):
    def __init__(self, loss_scale_value: float) -> None:
        super().__init__()
        self.loss_scale_value = loss_scale_value

    def get_loss_scale(self) -> float:
        return self.loss_scale_value


class FixedLossScaleUpdateCell(_LossScaleCell):
    def forward(self, loss_scale: Tensor, overflow: Any) -> Any:
        return overflow


class DynamicLossScaleUpdateCell(_LossScaleCell):
    """Lowers `loss_scale` in place on overflow, and raises it after `scale_window` steps without one."""

    def __init__(self, loss_scale_value: float, scale_factor: float, scale_window: int) -> None:
        super().__init__(loss_scale_value)
        self.scale_factor = scale_factor
        self.scale_window = scale_window
        self.cur_iter = parameter(torch.tensor(1, dtype=torch.int32, device=step_device()), "current_iterator_step")
        self.last_overflow_iter = parameter(
            torch.tensor(0, dtype=torch.int32, device=step_device()), "last_overflow_iterator_step"
        )

    @torch.no_grad()
    def forward(self, loss_scale: Tensor, overflow: Any) -> Any:
        overflowed = as_tensor(overflow, loss_scale).reshape(()).bool()
        is_due = self.cur_iter - self.last_overflow_iter >= self.scale_window
        raised = torch.where(is_due, loss_scale * self.scale_factor, loss_scale)
        assign(loss_scale, torch.where(overflowed, (loss_scale / self.scale_factor).clamp(min=1), raised))
        assign(self.last_overflow_iter, torch.where(overflowed | is_due, self.cur_iter, self.last_overflow_iter))
        assign(self.cur_iter, self.cur_iter + 1)
        return overflow

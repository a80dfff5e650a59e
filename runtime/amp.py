"""`mindspore.amp`: loss scalers, and the entries to mixed precision."""

from __future__ import annotations

import abc
from typing import Any

import torch

from . import legacy
from ._base.steps import step_device
from ._base.unsupported import missing_names as _missing_names
from ._compat.auto_precision import auto_mixed_precision, mix
from ._state.parameters import parameter, write
from ._state.shards import local
from ._state.tensors import as_tensor, leaves, map_tensors
from .ops._control._debug import any_overflow
from .ops._control._layout import spread_like, widen
from .train._network import build_train_network

__all__ = [
    "DynamicLossScaler", "LossScaler", "StaticLossScaler", "all_finite", "auto_mixed_precision",
    "auto_mixed_precision_in_graph", "build_train_network",
]  # fmt: skip


def auto_mixed_precision_in_graph(
    network: torch.nn.Module, amp_level: str = "O0", dtype: torch.dtype = torch.float16
) -> torch.nn.Module:
    """Graph mode's form, where an explicit cast inside a cell holds."""
    return mix(network, amp_level, dtype, legacy.to_float)


def all_finite(inputs: Any) -> torch.Tensor:
    return ~any_overflow(leaves(inputs))


def _times(inputs: Any, factor: torch.Tensor) -> Any:
    return map_tensors(lambda x: spread_like((widen(local(x)) * factor.to(x.device)).to(x.dtype), x), inputs)


class LossScaler(abc.ABC):
    @abc.abstractmethod
    def scale(self, inputs: Any) -> Any: ...

    @abc.abstractmethod
    def unscale(self, inputs: Any) -> Any: ...

    @abc.abstractmethod
    def adjust(self, grads_finite: Any) -> bool: ...


class _ValueScaler(LossScaler):
    def __init__(self, scale_value: float) -> None:
        if scale_value < 1:
            raise ValueError(f"`scale_value` must be at least 1, not {scale_value}")
        self.scale_value = parameter(float(scale_value), "scale_value")

    def scale(self, inputs: Any) -> Any:
        # A copy, since `adjust` may run before the backward pass.
        return _times(inputs, self.scale_value.detach().clone())

    def unscale(self, inputs: Any) -> Any:
        return _times(inputs, self.scale_value.detach().reciprocal())


class StaticLossScaler(_ValueScaler):
    def adjust(self, grads_finite: Any) -> bool:
        return False


class DynamicLossScaler(_ValueScaler):
    def __init__(self, scale_value: float, scale_factor: int, scale_window: int) -> None:
        super().__init__(scale_value)
        if scale_factor <= 0 or scale_window <= 0:
            raise ValueError("`scale_factor` and `scale_window` must be positive")
        self.scale_factor = scale_factor
        self.scale_window = scale_window
        self.counter = parameter(torch.tensor(0, dtype=torch.int32, device=step_device()), "counter")

    def adjust(self, grads_finite: Any) -> bool:
        scale = self.scale_value.detach()
        finite = as_tensor(grads_finite, scale).to(scale.device, torch.bool).reshape(())
        raised = scale * self.scale_factor
        after_success = torch.where((self.counter == self.scale_window - 1) & raised.isfinite(), raised, scale)
        write(self.scale_value, torch.where(finite, after_success, (scale / self.scale_factor).clamp(min=1)))
        write(self.counter, (self.counter + 1) % self.scale_window * finite)
        return True


__getattr__ = _missing_names("mindspore.amp")

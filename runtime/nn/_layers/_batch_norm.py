"""Normalisation layers that keep moving statistics."""

from __future__ import annotations

from typing import Any, ClassVar

import torch
import torch.nn.functional as F

from ... import ops
from ..._base.steps import step_device
from ..._cell.modes import watch_mode, with_contiguous_gradient
from ..._cell.module import Module
from ..._state.parameters import set_name
from ...ops._neural._windows import require_channels_first
from ._synchronized import batch_norm_across, own_group
from ._weights import initial, new_weight

__all__ = [
    "BatchNorm1d", "BatchNorm2d", "BatchNorm3d", "InstanceNorm1d", "InstanceNorm2d",
    "InstanceNorm3d", "SyncBatchNorm",
]  # fmt: skip


class _MovingNorm(torch.nn.modules.batchnorm._NormBase, Module):
    """`momentum` weights the new value, as it does on MindSpore's built layers."""

    _mindspore_names: ClassVar = {
        "running_mean": "moving_mean", "running_var": "moving_variance", "weight": "gamma", "bias": "beta"
    }  # fmt: skip
    _ranks: tuple[int, ...]
    momentum: float
    running_mean: Any
    running_var: Any
    num_batches_tracked: Any

    def __init__(
        self, num_features: int, eps: float, momentum: float, affine: bool, inits: tuple[Any, ...], dtype: torch.dtype
    ) -> None:
        Module.__init__(self)
        if not 0 <= momentum <= 1:
            raise ValueError("momentum must be between 0 and 1")
        self.num_features, self.eps, self.momentum = num_features, eps, momentum
        self.affine = self.track_running_stats = True  # `affine=False` freezes the scale and shift but applies them
        gamma, beta, mean, variance = inits
        self.register_buffer("running_mean", initial(mean, (num_features,), dtype))
        self.register_buffer("running_var", initial(variance, (num_features,), dtype))
        self.register_buffer("num_batches_tracked", torch.tensor(0, device=step_device()))
        self.weight = new_weight(gamma, (num_features,), dtype, trainable=affine)
        self.bias = new_weight(beta, (num_features,), dtype, trainable=affine)
        set_name(self.running_mean, "mean")  # until a parent renames them after their attributes
        set_name(self.running_var, "variance")

    def _check_rank(self, x: torch.Tensor) -> None:
        if x.ndim not in self._ranks:
            raise ValueError(f"{self.cls_name} needs {' or '.join(map(str, self._ranks))} axes, not {x.ndim}")


class _BatchNorm(_MovingNorm):
    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float = 0.9,
        affine: bool = True,
        gamma_init: Any = "ones",
        beta_init: Any = "zeros",
        moving_mean_init: Any = "zeros",
        moving_var_init: Any = "ones",
        use_batch_statistics: bool | None = None,
        data_format: str = "NCHW",
        dtype: torch.dtype = torch.float32,
    ) -> None:
        inits = gamma_init, beta_init, moving_mean_init, moving_var_init
        super().__init__(num_features, eps, 1.0 - momentum, affine, inits, dtype)
        self.use_batch_statistics, self.format = use_batch_statistics, require_channels_first(self, data_format)
        self.bn_train, self.bn_infer = ops.BatchNorm(True, eps, self.momentum), ops.BatchNorm(False, eps)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        self._check_rank(x)
        if self.training if self.use_batch_statistics is None else self.use_batch_statistics:
            self.num_batches_tracked.add_(1)
            return self._by_batch(x)
        y = ops.batch_norm(x, self.running_mean, self.running_var, self.weight, self.bias, False, 0.0, self.eps)
        return watch_mode(self, y) if self.use_batch_statistics is None else y

    def _by_batch(self, x: torch.Tensor) -> torch.Tensor:
        state = self.running_mean, self.running_var, self.weight, self.bias
        return ops.batch_norm(x, *state, True, self.momentum, self.eps)


class BatchNorm1d(_BatchNorm, torch.nn.BatchNorm1d):
    _ranks = (2, 3)


class BatchNorm2d(_BatchNorm, torch.nn.BatchNorm2d):
    _ranks = (4,)


class BatchNorm3d(Module):
    """A `BatchNorm2d` named `bn2d` holds the parameters, and checkpoints show that name."""

    _inner: type[_BatchNorm] = BatchNorm2d

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float = 0.9,
        affine: bool = True,
        gamma_init: Any = "ones",
        beta_init: Any = "zeros",
        moving_mean_init: Any = "zeros",
        moving_var_init: Any = "ones",
        use_batch_statistics: bool | None = None,
        dtype: torch.dtype = torch.float32,
    ) -> None:
        super().__init__()
        inits = gamma_init, beta_init, moving_mean_init, moving_var_init
        self.bn2d = self._inner(num_features, eps, momentum, affine, *inits, use_batch_statistics, dtype=dtype)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y: torch.Tensor = self.bn2d(x.flatten(2, 3))
        return y.reshape(x.shape)


class SyncBatchNorm(_BatchNorm, torch.nn.SyncBatchNorm):
    _ranks = (2, 4)

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float = 0.9,
        affine: bool = True,
        gamma_init: Any = "ones",
        beta_init: Any = "zeros",
        moving_mean_init: Any = "zeros",
        moving_var_init: Any = "ones",
        use_batch_statistics: bool | None = None,
        process_groups: list[list[int]] | None = None,
        dtype: torch.dtype = torch.float32,
    ) -> None:
        inits = gamma_init, beta_init, moving_mean_init, moving_var_init
        super().__init__(num_features, eps, momentum, affine, *inits, use_batch_statistics, dtype=dtype)
        self.process_groups, self.process_group = process_groups, None
        self.group_name = own_group(process_groups)
        self.is_global = self.group_name is not None

    def _by_batch(self, x: torch.Tensor) -> torch.Tensor:
        if self.group_name is None:
            return super()._by_batch(x)
        state = self.running_mean, self.running_var, self.weight, self.bias
        return batch_norm_across(self.group_name, x, *state, self.momentum, self.eps)


class _InstanceNorm(_MovingNorm):
    """Uses each sample's own statistics in both modes."""

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float = 0.1,
        affine: bool = True,
        gamma_init: Any = "ones",
        beta_init: Any = "zeros",
        dtype: torch.dtype = torch.float32,
    ) -> None:
        super().__init__(num_features, eps, momentum, affine, (gamma_init, beta_init, "zeros", "ones"), dtype)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        self._check_rank(x)
        mean, variance = (each.detach() if self.training else None for each in (self.running_mean, self.running_var))
        y = F.instance_norm(x, mean, variance, self.weight, self.bias, True, self.momentum, self.eps)
        return with_contiguous_gradient(y)


class InstanceNorm1d(_InstanceNorm, torch.nn.InstanceNorm1d):
    _ranks = (3,)


class InstanceNorm2d(_InstanceNorm, torch.nn.InstanceNorm2d):
    _ranks = (4,)


class InstanceNorm3d(_InstanceNorm, torch.nn.InstanceNorm3d):
    _ranks = (5,)

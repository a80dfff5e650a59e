"""`mint.nn.SyncBatchNorm`."""

from __future__ import annotations

import torch

from ...communication._groups import HCCL_WORLD_COMM_GROUP, get_group_size
from ...nn._layers._synchronized import batch_norm_across
from ._weighted import _BatchNorm

__all__ = ["SyncBatchNorm"]


class SyncBatchNorm(_BatchNorm):
    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        process_group: str | None = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        super().__init__(num_features, eps, momentum, affine, track_running_stats, dtype)
        self.process_group = process_group or HCCL_WORLD_COMM_GROUP
        self.world_size = get_group_size(self.process_group)

    def _check_input_dim(self, input: torch.Tensor) -> None:
        if input.ndim < 2:
            raise ValueError(f"SyncBatchNorm needs two or more axes, not {input.ndim}")

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        if not self.training or self.world_size == 1:
            return super().forward(input)
        self._check_input_dim(input)
        factor = 0.0
        if self.num_batches_tracked is not None:
            self.num_batches_tracked.add_(1)
            factor = 1 / int(self.num_batches_tracked) if self.momentum is None else self.momentum
        held = (self.running_mean, 0), (self.running_var, 1), (self.weight, 1), (self.bias, 0)
        mean, variance, weight, bias = (
            input.new_full((self.num_features,), fill) if x is None else x for x, fill in held
        )
        return batch_norm_across(self.process_group, input, mean, variance, weight, bias, factor, self.eps)

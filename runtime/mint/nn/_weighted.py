"""The `mint` layers that have parameters. MindSpore gives those torch's names, and torch's initial values."""

from __future__ import annotations

from collections.abc import Mapping
from typing import ClassVar

import torch

from ..._cell.modes import contiguous_input, watch_mode, with_contiguous_gradient
from ..._cell.module import Module
from ..._state.records import claim
from ...nn._layers._linear import Linear

__all__ = [
    "BatchNorm1d", "BatchNorm2d", "BatchNorm3d", "Conv1d", "Conv2d", "Conv3d", "ConvTranspose2d", "Embedding",
    "GroupNorm", "LayerNorm", "Linear", "PReLU",
]  # fmt: skip


class _TorchNames(Module):
    """Keeps `weight` and `bias` from being read as the `gamma` and `beta` of a converted `mindspore.nn` layer."""

    _mindspore_names: ClassVar[Mapping[str, str]] = {}


class Conv1d(torch.nn.Conv1d, Module): ...


class Conv2d(torch.nn.Conv2d, Module): ...


class Conv3d(torch.nn.Conv3d, Module): ...


class ConvTranspose2d(torch.nn.ConvTranspose2d, Module): ...


class Embedding(torch.nn.Embedding, _TorchNames): ...


class GroupNorm(torch.nn.GroupNorm, _TorchNames): ...


class LayerNorm(torch.nn.LayerNorm, _TorchNames): ...


class PReLU(torch.nn.PReLU, _TorchNames): ...


class _BatchNorm(torch.nn.modules.batchnorm._BatchNorm, Module):
    _mindspore_names: ClassVar = {
        key: key for key in ("weight", "bias", "running_mean", "running_var", "num_batches_tracked")
    }

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        dtype: torch.dtype | None = None,
    ) -> None:
        super().__init__(num_features, eps, momentum, affine, track_running_stats, dtype=dtype)
        claim(self)

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        return watch_mode(self, with_contiguous_gradient(super().forward(contiguous_input(input))))


class BatchNorm1d(_BatchNorm, torch.nn.BatchNorm1d): ...


class BatchNorm2d(_BatchNorm, torch.nn.BatchNorm2d): ...


class BatchNorm3d(_BatchNorm, torch.nn.BatchNorm3d): ...

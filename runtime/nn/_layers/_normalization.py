"""Normalisation layers that work on each sample alone."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

import torch

from ... import ops
from ..._cell.module import Module, alias
from ...ops._neural._normalization import normalize_from
from ._weights import new_weight

__all__ = ["LRN", "GroupNorm", "LayerNorm"]


class LayerNorm(torch.nn.LayerNorm, Module):
    _mindspore_names: ClassVar = {"weight": "gamma", "bias": "beta"}
    epsilon = alias("eps")

    def __init__(
        self,
        normalized_shape: Sequence[int],
        begin_norm_axis: int = -1,
        begin_params_axis: int = -1,
        gamma_init: Any = "ones",
        beta_init: Any = "zeros",
        epsilon: float = 1e-7,
        dtype: torch.dtype = torch.float32,
    ) -> None:
        Module.__init__(self)
        self.normalized_shape, self.eps, self.elementwise_affine = tuple(normalized_shape), epsilon, True
        self.begin_norm_axis, self.begin_params_axis = begin_norm_axis, begin_params_axis
        self.weight = new_weight(gamma_init, normalized_shape, dtype)
        self.bias = new_weight(beta_init, normalized_shape, dtype)
        self.layer_norm = ops.LayerNorm(begin_norm_axis, begin_params_axis, epsilon)

    def forward(self, input_x: torch.Tensor) -> torch.Tensor:
        gamma, beta = self.weight.to(input_x.dtype), self.bias.to(input_x.dtype)
        return normalize_from(self.begin_norm_axis, input_x, gamma, beta, self.eps)


class GroupNorm(torch.nn.GroupNorm, Module):
    _mindspore_names: ClassVar = {"weight": "gamma", "bias": "beta"}

    def __init__(
        self,
        num_groups: int,
        num_channels: int,
        eps: float = 1e-5,
        affine: bool = True,
        gamma_init: Any = "ones",
        beta_init: Any = "zeros",
        dtype: torch.dtype = torch.float32,
    ) -> None:
        Module.__init__(self)
        if num_channels % num_groups:
            raise ValueError(f"{num_groups} groups do not divide {num_channels} channels")
        self.num_groups, self.num_channels, self.eps, self.affine = num_groups, num_channels, eps, affine
        self.weight = new_weight(gamma_init, (num_channels,), dtype, trainable=affine)
        self.bias = new_weight(beta_init, (num_channels,), dtype, trainable=affine)

    def _cal_output(self, x: torch.Tensor) -> torch.Tensor:
        """MindSpore's name for this step, which published subclasses call."""
        return ops.group_norm(x, self.num_groups, self.weight.to(x.dtype), self.bias.to(x.dtype), self.eps)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self._cal_output(x)


class LRN(Module):
    def __init__(
        self,
        depth_radius: int = 5,
        bias: float = 1.0,
        alpha: float = 1.0,
        beta: float = 0.5,
        norm_region: str = "ACROSS_CHANNELS",
    ) -> None:
        super().__init__()
        self.lrn_op = ops.LRN(depth_radius, bias, alpha, beta, norm_region)

    def forward(self, input_x: torch.Tensor) -> torch.Tensor:
        return self.lrn_op.forward(input_x)

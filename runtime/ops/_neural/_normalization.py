"""Normalisations as functions and primitives."""

from __future__ import annotations

from collections.abc import Sequence

import torch
import torch.nn.functional as F

from ..._cell.modes import contiguous_input, with_contiguous_gradient
from .._primitive import Primitive
from ._activations import Axis, single_axis
from ._windows import along_channels, require_channels_first

__all__ = [
    "LRN", "BatchNorm", "L2Normalize", "LayerNorm", "RmsNorm", "batch_norm", "group_norm", "layer_norm", "lrn",
    "rms_norm",
]  # fmt: skip


def non_channel_axes(x: torch.Tensor) -> list[int]:
    return [0, *range(2, x.ndim)]


def batch_norm(
    input_x: torch.Tensor,
    running_mean: torch.Tensor,
    running_var: torch.Tensor,
    weight: torch.Tensor,
    bias: torch.Tensor,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> torch.Tensor:
    # Programs that unfreeze every parameter also mark the statistics as trainable, which torch's kernel refuses.
    mean, variance = running_mean.detach(), running_var.detach()
    if training and input_x.numel() == input_x.shape[1]:  # torch refuses one value for each channel
        mean.lerp_(input_x.detach().flatten().to(mean.dtype), momentum)
        variance.mul_(1 - momentum)
        return (input_x * 0 * along_channels(weight, input_x) + along_channels(bias, input_x)).to(input_x.dtype)
    y = F.batch_norm(contiguous_input(input_x), mean, variance, weight, bias, training, momentum, eps)
    return with_contiguous_gradient(y)


def layer_norm(
    input: torch.Tensor,
    normalized_shape: int | Sequence[int],
    weight: torch.Tensor | None = None,
    bias: torch.Tensor | None = None,
    eps: float = 1e-5,
) -> torch.Tensor:
    shape = [normalized_shape] if isinstance(normalized_shape, int) else normalized_shape
    return F.layer_norm(input, shape, weight, bias, eps)


def normalize_from(axis: int, x: torch.Tensor, gamma: torch.Tensor, beta: torch.Tensor, eps: float) -> torch.Tensor:
    """Layer normalisation over `axis` and all later axes, which need not be those of the parameters."""
    shape = x.shape[axis:]
    if gamma.shape == shape:
        return F.layer_norm(x, shape, gamma, beta, eps)
    return F.layer_norm(x, shape, eps=eps) * gamma + beta


def group_norm(
    input: torch.Tensor,
    num_groups: int,
    weight: torch.Tensor | None = None,
    bias: torch.Tensor | None = None,
    eps: float = 1e-5,
) -> torch.Tensor:
    return torch.group_norm(input, num_groups, weight, bias, eps)


def rms_norm(x: torch.Tensor, gamma: torch.Tensor, epsilon: float = 1e-6) -> tuple[torch.Tensor, torch.Tensor]:
    """The result, and the reciprocal root mean square in float32."""
    wide = x.float()
    scale = torch.rsqrt(wide.square().mean(list(range(-gamma.ndim, 0)), keepdim=True) + epsilon)
    return (wide * scale * gamma).to(x.dtype), scale


def lrn(
    x: torch.Tensor,
    depth_radius: int = 5,
    bias: float = 1.0,
    alpha: float = 1.0,
    beta: float = 0.5,
    norm_region: str = "ACROSS_CHANNELS",
) -> torch.Tensor:
    if norm_region != "ACROSS_CHANNELS":
        raise ValueError(f"norm_region must be 'ACROSS_CHANNELS', not {norm_region!r}")
    size = 2 * depth_radius + 1
    wide = x.to(torch.promote_types(x.dtype, torch.float32))
    return F.local_response_norm(wide, size, alpha * size, beta, bias).to(x.dtype)  # torch averages the window


class LRN(Primitive):
    def __init__(
        self,
        depth_radius: int = 5,
        bias: float = 1.0,
        alpha: float = 1.0,
        beta: float = 0.5,
        norm_region: str = "ACROSS_CHANNELS",
    ) -> None:
        self.depth_radius, self.bias, self.alpha, self.beta = depth_radius, bias, alpha, beta
        self.norm_region = norm_region

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return lrn(x, self.depth_radius, self.bias, self.alpha, self.beta, self.norm_region)


class BatchNorm(Primitive):
    def __init__(
        self, is_training: bool = False, epsilon: float = 1e-5, momentum: float = 0.1, data_format: str = "NCHW"
    ) -> None:
        self.is_training, self.epsilon, self.momentum = is_training, epsilon, momentum
        self.data_format = require_channels_first(self, data_format)

    def forward(
        self, input_x: torch.Tensor, scale: torch.Tensor, bias: torch.Tensor, mean: torch.Tensor, variance: torch.Tensor
    ) -> tuple[torch.Tensor, ...]:
        y = batch_norm(input_x, mean, variance, scale, bias, self.is_training, self.momentum, self.epsilon)
        if self.is_training:
            variance, mean = torch.var_mean(input_x.detach().to(scale.dtype), non_channel_axes(input_x), correction=0)
        return y, mean, variance, mean, variance


class LayerNorm(Primitive):
    def __init__(self, begin_norm_axis: int = 1, begin_params_axis: int = 1, epsilon: float = 1e-7) -> None:
        self.begin_norm_axis, self.begin_params_axis, self.epsilon = begin_norm_axis, begin_params_axis, epsilon

    def forward(self, input_x: torch.Tensor, gamma: torch.Tensor, beta: torch.Tensor) -> tuple[torch.Tensor, ...]:
        axes = list(range(input_x.ndim))[self.begin_norm_axis :]
        mean = (x := input_x.detach().float()).mean(axes, True)
        variance = (x - mean).square().mean(axes, True)  # `var_mean` takes longer than the norm itself on a CPU
        return normalize_from(self.begin_norm_axis, input_x, gamma, beta, self.epsilon), mean, variance


class RmsNorm(Primitive):
    def __init__(self, epsilon: float = 1e-6) -> None:
        self.epsilon = epsilon

    def forward(self, x: torch.Tensor, gamma: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return rms_norm(x, gamma, self.epsilon)


class L2Normalize(Primitive):
    def __init__(self, axis: Axis = 0, epsilon: float = 1e-4) -> None:
        self.axis, self.epsilon = single_axis(axis), epsilon

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return F.normalize(x, dim=self.axis, eps=self.epsilon**0.5)  # MindSpore bounds the squared norm

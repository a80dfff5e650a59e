"""Functions with the signatures of `mindspore.mint.nn.functional`. Most are torch's own."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional as _F

from ..._base.unsupported import missing_names as _missing_names
from ..._cell.modes import contiguous_input as _contiguous_input
from ..._cell.modes import with_contiguous_gradient as _with_contiguous_gradient
from ...ops._neural._activations import gelu, hardshrink, hardsigmoid, hardswish, prelu, sigmoid, softplus, softshrink
from ...ops._neural._adaptive_pooling import adaptive_avg_pool1d, adaptive_avg_pool2d, adaptive_avg_pool3d, max_unpool2d
from ...ops._neural._linear import dense as linear
from ...ops._neural._normalization import group_norm, layer_norm
from ...ops._neural._patches import fold, pixel_shuffle, unfold
from ...ops._neural._sampling import grid_sample

__all__ = [
    "adaptive_avg_pool1d", "adaptive_avg_pool2d", "adaptive_avg_pool3d", "adaptive_max_pool1d", "adaptive_max_pool2d",
    "avg_pool1d", "avg_pool2d", "avg_pool3d", "batch_norm", "binary_cross_entropy", "binary_cross_entropy_with_logits",
    "conv1d", "conv2d", "conv3d", "conv_transpose2d", "cosine_embedding_loss", "cross_entropy", "dropout", "dropout2d",
    "elu", "elu_", "embedding", "flatten", "fold", "gelu", "glu", "grid_sample", "group_norm", "hardshrink",
    "hardsigmoid", "hardswish", "hardtanh", "hardtanh_", "interpolate", "kl_div", "l1_loss", "layer_norm", "leaky_relu",
    "linear", "log_softmax", "logsigmoid", "max_pool2d", "max_unpool2d", "mish", "mse_loss", "nll_loss", "normalize",
    "one_hot", "pad", "pixel_shuffle", "prelu", "relu", "relu6", "relu_", "selu", "sigmoid", "sigmoid_", "silu",
    "smooth_l1_loss", "soft_margin_loss", "softmax", "softplus", "softshrink", "tanh", "threshold", "threshold_",
    "unfold", "upsample",
]  # fmt: skip

_Optional = torch.Tensor | None


conv_transpose2d, flatten = torch.conv_transpose2d, torch.flatten
dropout, dropout2d, embedding, interpolate = _F.dropout, _F.dropout2d, _F.embedding, _F.interpolate
elu, glu, hardtanh, leaky_relu, mish = _F.elu, _F.glu, _F.hardtanh, _F.leaky_relu, _F.mish
max_pool2d, normalize, pad, threshold = _F.max_pool2d, _F.normalize, _F.pad, _F.threshold
relu, relu6, selu, silu, tanh = _F.relu, _F.relu6, _F.selu, _F.silu, _F.tanh
adaptive_max_pool1d, adaptive_max_pool2d = _F.adaptive_max_pool1d, _F.adaptive_max_pool2d
elu_, hardtanh_, relu_, sigmoid_, threshold_ = _F.elu_, _F.hardtanh_, torch.relu_, torch.sigmoid_, torch.threshold_


def _convolution(kernel: Callable[..., torch.Tensor]) -> Callable[..., torch.Tensor]:
    """torch's built-in function, with a signature that programs can inspect."""

    def convolve(
        input: torch.Tensor,
        weight: torch.Tensor,
        bias: _Optional = None,
        stride: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        groups: int = 1,
    ) -> torch.Tensor:
        return kernel(input, weight, bias, stride, padding, dilation, groups)

    return convolve


conv1d, conv2d, conv3d = map(_convolution, (torch.conv1d, torch.conv2d, torch.conv3d))


def avg_pool1d(
    input: torch.Tensor,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> torch.Tensor:
    return _F.avg_pool1d(input, kernel_size, stride or kernel_size, padding, ceil_mode, count_include_pad)


def avg_pool2d(
    input: torch.Tensor,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> torch.Tensor:
    return _F.avg_pool2d(
        input, kernel_size, stride or kernel_size, padding, ceil_mode, count_include_pad, divisor_override
    )


def avg_pool3d(
    input: torch.Tensor,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> torch.Tensor:
    return _F.avg_pool3d(
        input, kernel_size, stride or kernel_size, padding, ceil_mode, count_include_pad, divisor_override
    )


def upsample(
    input: torch.Tensor,
    size: Any = None,
    scale_factor: Any = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
) -> torch.Tensor:
    return _F.interpolate(input, size, scale_factor, mode, align_corners)


def logsigmoid(input: torch.Tensor) -> torch.Tensor:
    return _F.logsigmoid(input)


def _dim_or_implicit(x: torch.Tensor, dim: int | None) -> int:
    return int(x.ndim not in (0, 1, 3)) if dim is None else dim


def _fixed(weight: _Optional) -> _Optional:
    """MindSpore gives a loss's weights no gradient, and torch refuses weights that need one."""
    return None if weight is None else weight.detach()


def _as_target(target: torch.Tensor) -> torch.Tensor:
    return target if target.is_floating_point() else target.long()


def softmax(input: torch.Tensor, dim: int | None = None, dtype: torch.dtype | None = None) -> torch.Tensor:
    return torch.softmax(input, _dim_or_implicit(input, dim), dtype=dtype)


def log_softmax(input: torch.Tensor, dim: int | None = None, *, dtype: torch.dtype | None = None) -> torch.Tensor:
    return torch.log_softmax(input, _dim_or_implicit(input, dim), dtype=dtype)


def one_hot(tensor: torch.Tensor, num_classes: int = -1) -> torch.Tensor:
    return _F.one_hot(tensor.long(), num_classes).to(tensor.dtype)


def batch_norm(
    input: torch.Tensor,
    running_mean: _Optional,
    running_var: _Optional,
    weight: _Optional = None,
    bias: _Optional = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> torch.Tensor:
    mean, variance = (None if each is None else each.detach() for each in (running_mean, running_var))
    y = _F.batch_norm(_contiguous_input(input), mean, variance, weight, bias, training, momentum, eps)
    return _with_contiguous_gradient(y)


def cross_entropy(
    input: torch.Tensor,
    target: torch.Tensor,
    weight: _Optional = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> torch.Tensor:
    weight = weight if target.is_floating_point() else _fixed(weight)
    return _F.cross_entropy(input, _as_target(target), weight, None, ignore_index, None, reduction, label_smoothing)


def nll_loss(
    input: torch.Tensor,
    target: torch.Tensor,
    weight: _Optional = None,
    ignore_index: int = -100,
    reduction: str = "mean",
) -> torch.Tensor:
    return _F.nll_loss(input, target.long(), _fixed(weight), ignore_index=ignore_index, reduction=reduction)


def binary_cross_entropy(
    input: torch.Tensor, target: torch.Tensor, weight: _Optional = None, reduction: str = "mean"
) -> torch.Tensor:
    return _F.binary_cross_entropy(input, target, _fixed(weight), reduction=reduction)


def binary_cross_entropy_with_logits(
    input: torch.Tensor,
    target: torch.Tensor,
    weight: _Optional = None,
    reduction: str = "mean",
    pos_weight: _Optional = None,
) -> torch.Tensor:
    weight, pos_weight = _fixed(weight), _fixed(pos_weight)
    return _F.binary_cross_entropy_with_logits(input, target, weight, reduction=reduction, pos_weight=pos_weight)


def l1_loss(input: torch.Tensor, target: torch.Tensor, reduction: str = "mean") -> torch.Tensor:
    return _F.l1_loss(input, target, reduction=reduction)


def mse_loss(input: torch.Tensor, target: torch.Tensor, reduction: str = "mean") -> torch.Tensor:
    return _F.mse_loss(input, target, reduction=reduction)


def smooth_l1_loss(
    input: torch.Tensor, target: torch.Tensor, reduction: str = "mean", beta: float = 1.0
) -> torch.Tensor:
    return _F.smooth_l1_loss(input, target, reduction=reduction, beta=beta)


def soft_margin_loss(input: torch.Tensor, target: torch.Tensor, reduction: str = "mean") -> torch.Tensor:
    return _F.soft_margin_loss(input, target.detach().to(input.dtype), reduction=reduction)


def kl_div(
    input: torch.Tensor, target: torch.Tensor, reduction: str = "mean", log_target: bool = False
) -> torch.Tensor:
    if reduction == "mean":  # over all elements, of which torch warns
        return _F.kl_div(input, target, reduction="none", log_target=log_target).mean()
    return _F.kl_div(input, target, reduction=reduction, log_target=log_target)


def cosine_embedding_loss(
    input1: torch.Tensor, input2: torch.Tensor, target: torch.Tensor, margin: float = 0.0, reduction: str = "mean"
) -> torch.Tensor:
    return _F.cosine_embedding_loss(input1, input2, target, margin, reduction=reduction)


__getattr__ = _missing_names("mindspore.mint.nn.functional")

"""The `mint` layers that have no parameters. They differ from torch's in starting in inference mode."""

from __future__ import annotations

import torch

from ..._cell.module import Module
from ...nn._layers._pooling import MaxUnpool2d
from . import functional

__all__ = [
    "ELU", "GELU", "GLU", "SELU", "AdaptiveAvgPool1d", "AdaptiveAvgPool2d", "AdaptiveAvgPool3d", "AdaptiveMaxPool1d",
    "AdaptiveMaxPool2d", "AvgPool1d", "AvgPool2d", "AvgPool3d", "BCEWithLogitsLoss", "ConstantPad1d", "ConstantPad2d",
    "ConstantPad3d", "CrossEntropyLoss", "Dropout", "Dropout2d", "Flatten", "Fold", "Hardshrink", "Hardsigmoid",
    "Hardswish", "Hardtanh", "Identity", "L1Loss", "LogSigmoid", "LogSoftmax", "MSELoss", "MaxPool2d", "MaxUnpool2d",
    "Mish", "PixelShuffle", "ReLU", "ReLU6", "ReflectionPad1d", "ReflectionPad2d", "ReflectionPad3d",
    "ReplicationPad1d", "ReplicationPad2d", "ReplicationPad3d", "SiLU", "Sigmoid", "Softmax", "Softshrink", "Tanh",
    "Threshold", "Unfold", "Upsample", "UpsamplingBilinear2d", "UpsamplingNearest2d", "ZeroPad1d", "ZeroPad2d",
    "ZeroPad3d",
]  # fmt: skip


class AdaptiveAvgPool1d(torch.nn.AdaptiveAvgPool1d, Module): ...


class AdaptiveAvgPool2d(torch.nn.AdaptiveAvgPool2d, Module): ...


class AdaptiveAvgPool3d(torch.nn.AdaptiveAvgPool3d, Module): ...


class AvgPool2d(torch.nn.AvgPool2d, Module): ...


class ConstantPad1d(torch.nn.ConstantPad1d, Module): ...


class ConstantPad2d(torch.nn.ConstantPad2d, Module): ...


class Dropout(torch.nn.Dropout, Module): ...


class Dropout2d(torch.nn.Dropout2d, Module): ...


class ELU(torch.nn.ELU, Module): ...


class Flatten(torch.nn.Flatten, Module): ...


class GELU(torch.nn.GELU, Module): ...


class GLU(torch.nn.GLU, Module): ...


class Hardsigmoid(torch.nn.Hardsigmoid, Module): ...


class Hardswish(torch.nn.Hardswish, Module):
    def forward(self, input: torch.Tensor) -> torch.Tensor:
        return functional.hardswish(input)


class Identity(torch.nn.Identity, Module): ...


class LogSigmoid(torch.nn.LogSigmoid, Module): ...


class MaxPool2d(torch.nn.MaxPool2d, Module): ...


class Mish(torch.nn.Mish, Module): ...


class PixelShuffle(torch.nn.PixelShuffle, Module): ...


class ReLU(torch.nn.ReLU, Module): ...


class ReLU6(torch.nn.ReLU6, Module): ...


class ReflectionPad2d(torch.nn.ReflectionPad2d, Module): ...


class ReplicationPad2d(torch.nn.ReplicationPad2d, Module): ...


class SELU(torch.nn.SELU, Module): ...


class SiLU(torch.nn.SiLU, Module): ...


class Sigmoid(torch.nn.Sigmoid, Module): ...


class Tanh(torch.nn.Tanh, Module): ...


class Unfold(torch.nn.Unfold, Module): ...


class Upsample(torch.nn.Upsample, Module): ...


class ZeroPad2d(torch.nn.ZeroPad2d, Module): ...


class AdaptiveMaxPool1d(torch.nn.AdaptiveMaxPool1d, Module): ...


class AdaptiveMaxPool2d(torch.nn.AdaptiveMaxPool2d, Module): ...


class AvgPool1d(torch.nn.AvgPool1d, Module): ...


class AvgPool3d(torch.nn.AvgPool3d, Module): ...


class ConstantPad3d(torch.nn.ConstantPad3d, Module): ...


class Fold(torch.nn.Fold, Module): ...


class Hardshrink(torch.nn.Hardshrink, Module): ...


class Hardtanh(torch.nn.Hardtanh, Module): ...


class ReflectionPad1d(torch.nn.ReflectionPad1d, Module): ...


class ReflectionPad3d(torch.nn.ReflectionPad3d, Module): ...


class ReplicationPad1d(torch.nn.ReplicationPad1d, Module): ...


class ReplicationPad3d(torch.nn.ReplicationPad3d, Module): ...


class Softshrink(torch.nn.Softshrink, Module): ...


class Threshold(torch.nn.Threshold, Module): ...


class UpsamplingBilinear2d(torch.nn.UpsamplingBilinear2d, Module): ...


class UpsamplingNearest2d(torch.nn.UpsamplingNearest2d, Module): ...


class ZeroPad1d(torch.nn.ZeroPad1d, Module): ...


class ZeroPad3d(torch.nn.ZeroPad3d, Module): ...


class Softmax(torch.nn.Softmax, Module):
    def forward(self, input: torch.Tensor) -> torch.Tensor:
        return functional.softmax(input, self.dim)


class LogSoftmax(torch.nn.LogSoftmax, Module):
    def forward(self, input: torch.Tensor) -> torch.Tensor:
        return functional.log_softmax(input, self.dim)


class L1Loss(torch.nn.L1Loss, Module):
    def __init__(self, reduction: str = "mean") -> None:
        super().__init__(reduction=reduction)


class MSELoss(torch.nn.MSELoss, Module):
    def __init__(self, reduction: str = "mean") -> None:
        super().__init__(reduction=reduction)


class BCEWithLogitsLoss(Module):
    def __init__(
        self, weight: torch.Tensor | None = None, reduction: str = "mean", pos_weight: torch.Tensor | None = None
    ) -> None:
        super().__init__()
        self.weight, self.reduction, self.pos_weight = weight, reduction, pos_weight

    def forward(self, input: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
        return functional.binary_cross_entropy_with_logits(input, target, self.weight, self.reduction, self.pos_weight)


class CrossEntropyLoss(Module):
    def __init__(
        self,
        weight: torch.Tensor | None = None,
        ignore_index: int = -100,
        reduction: str = "mean",
        label_smoothing: float = 0.0,
    ) -> None:
        super().__init__()
        self.weight, self.ignore_index = weight, ignore_index
        self.reduction, self.label_smoothing = reduction, label_smoothing

    def forward(self, input: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
        return functional.cross_entropy(
            input, target, self.weight, self.ignore_index, self.reduction, self.label_smoothing
        )

"""The `mint` layers that have no parameters. They differ from torch's in starting in inference mode."""

from __future__ import annotations

import torch

from ..._cell.module import Module
from . import functional

__all__ = [
    "ELU", "GELU", "GLU", "SELU", "AdaptiveAvgPool1d", "AdaptiveAvgPool2d", "AdaptiveAvgPool3d", "AvgPool2d",
    "BCEWithLogitsLoss", "ConstantPad1d", "ConstantPad2d", "CrossEntropyLoss", "Dropout", "Dropout2d", "Flatten",
    "Hardsigmoid", "Hardswish", "Identity", "L1Loss", "LogSigmoid", "LogSoftmax", "MSELoss", "MaxPool2d", "Mish",
    "PixelShuffle", "ReLU", "ReLU6", "ReflectionPad2d", "ReplicationPad2d", "SiLU", "Sigmoid", "Softmax", "Tanh",
    "Unfold", "Upsample", "ZeroPad2d",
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

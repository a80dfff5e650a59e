"""A linear layer, batch normalisation and an activation in one cell."""

from __future__ import annotations

from typing import Any

import torch

from ..._cell.module import Module
from ...ops._neural._windows import Sizes
from ._activations import Activation, LeakyReLU, as_activation
from ._batch_norm import BatchNorm1d, BatchNorm2d
from ._convolution import Conv2d
from ._linear import Dense

__all__ = ["Conv2dBnAct", "DenseBnAct"]


class _BnAct(Module):
    def _add_tail(self, norm: Module | None, activation: str | Activation | None, alpha: float) -> None:
        self.has_bn, self.has_act = norm is not None, activation is not None
        if norm is not None:
            self.batchnorm = norm
        self.activation = LeakyReLU(alpha) if activation == "leakyrelu" else as_activation(activation)

    def _tail(self, x: torch.Tensor) -> torch.Tensor:
        if self.has_bn:
            x = self.batchnorm(x)
        return x if self.activation is None else self.activation(x)


class Conv2dBnAct(_BnAct):
    _norm: type[BatchNorm2d] = BatchNorm2d

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        pad_mode: str = "same",
        padding: Sizes = 0,
        dilation: Sizes = 1,
        group: int = 1,
        has_bias: bool = False,
        weight_init: Any = "normal",
        bias_init: Any = "zeros",
        has_bn: bool = False,
        momentum: float = 0.997,
        eps: float = 1e-5,
        activation: str | Activation | None = None,
        alpha: float = 0.2,
        after_fake: bool = True,
    ) -> None:
        super().__init__()
        window = kernel_size, stride, pad_mode, padding, dilation
        self.conv = Conv2d(in_channels, out_channels, *window, group, has_bias, weight_init, bias_init)
        self.after_fake = after_fake
        self._add_tail(self._norm(out_channels, eps, momentum) if has_bn else None, activation, alpha)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self._tail(self.conv(x))


class DenseBnAct(_BnAct):
    _norm: type[BatchNorm1d] = BatchNorm1d

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        weight_init: Any = "normal",
        bias_init: Any = "zeros",
        has_bias: bool = True,
        has_bn: bool = False,
        momentum: float = 0.9,
        eps: float = 1e-5,
        activation: str | Activation | None = None,
        alpha: float = 0.2,
        after_fake: bool = True,
    ) -> None:
        super().__init__()
        self.dense = Dense(in_channels, out_channels, weight_init, bias_init, has_bias)
        self.after_fake = after_fake
        self._add_tail(self._norm(out_channels, eps, momentum) if has_bn else None, activation, alpha)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self._tail(self.dense(x))

"""Activation layers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import ClassVar

import torch

from ... import ops
from ..._cell.module import Module, alias
from ..._state.parameters import set_name
from ..._state.tensors import tensor
from ...ops._neural._activations import Axis, single_axis

__all__ = [
    "CELU", "ELU", "GELU", "GLU", "FastGelu", "HShrink", "HSigmoid", "HSwish", "Hardtanh", "LeakyReLU", "LogSigmoid",
    "LogSoftmax", "Mish", "PReLU", "RReLU", "ReLU", "ReLU6", "SeLU", "SiLU", "Sigmoid", "SoftShrink", "Softmax",
    "Softmax2d", "Softmin", "Softsign", "Tanh", "Tanhshrink", "Threshold", "get_activation",
]  # fmt: skip


class _NoArguments:
    """Hides the stock class's `inplace`, which MindSpore lacks."""

    def __init__(self) -> None:
        super().__init__()


class ReLU(_NoArguments, torch.nn.ReLU, Module): ...


class ReLU6(_NoArguments, torch.nn.ReLU6, Module):
    def forward(self, input: torch.Tensor) -> torch.Tensor:
        return ops.relu6(input)


class SeLU(_NoArguments, torch.nn.SELU, Module): ...


class SiLU(_NoArguments, torch.nn.SiLU, Module): ...


class Mish(_NoArguments, torch.nn.Mish, Module): ...


class HSwish(_NoArguments, torch.nn.Hardswish, Module):
    def forward(self, input: torch.Tensor) -> torch.Tensor:
        return ops.hardswish(input)


class HSigmoid(_NoArguments, torch.nn.Hardsigmoid, Module): ...


class Sigmoid(_NoArguments, torch.nn.Sigmoid, Module): ...


class LogSigmoid(_NoArguments, torch.nn.LogSigmoid, Module): ...


class Tanh(_NoArguments, torch.nn.Tanh, Module): ...


class Tanhshrink(_NoArguments, torch.nn.Tanhshrink, Module): ...


class Softsign(_NoArguments, torch.nn.Softsign, Module): ...


class Softmax2d(_NoArguments, torch.nn.Softmax2d, Module): ...


class HShrink(torch.nn.Hardshrink, Module): ...


class SoftShrink(torch.nn.Softshrink, Module): ...


class FastGelu(_NoArguments, Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return ops.fast_gelu(x)


class GELU(torch.nn.GELU, Module):
    def __init__(self, approximate: bool = True) -> None:
        if not isinstance(approximate, bool):
            raise TypeError(f"approximate is True or False, not {approximate!r}")
        super().__init__("tanh" if approximate else "none")


class LeakyReLU(torch.nn.LeakyReLU, Module):
    alpha = alias("negative_slope")

    def __init__(self, alpha: float = 0.2) -> None:
        super().__init__(alpha)

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        return ops.leaky_relu(input, self.negative_slope)


class ELU(torch.nn.ELU, Module):
    def __init__(self, alpha: float = 1.0) -> None:
        super().__init__(alpha)


class CELU(torch.nn.CELU, Module):
    def __init__(self, alpha: float = 1.0) -> None:
        super().__init__(alpha)


class Hardtanh(torch.nn.Hardtanh, Module):
    def __init__(self, min_val: float = -1.0, max_val: float = 1.0) -> None:
        super().__init__(min_val, max_val)

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        return ops.hardtanh(input, self.min_val, self.max_val)


class Threshold(torch.nn.Threshold, Module):
    def __init__(self, threshold: float, value: float) -> None:
        super().__init__(threshold, value)


class RReLU(torch.nn.RReLU, Module):
    """Random in both modes."""

    def __init__(self, lower: float = 1 / 8, upper: float = 1 / 3) -> None:
        super().__init__(lower, upper)

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        return ops.rrelu(input, self.lower, self.upper)


class PReLU(torch.nn.PReLU, Module):
    _mindspore_names: ClassVar = {"weight": "w"}

    def __init__(self, channel: int = 1, w: float | Sequence[float] | torch.Tensor = 0.25) -> None:
        Module.__init__(self)
        slopes = w.detach() if isinstance(w, torch.Tensor) else tensor(w, torch.float32)
        self.num_parameters, self.init = channel, w if isinstance(w, float) else 0.25
        self.weight = torch.nn.Parameter(slopes.expand(channel).clone())
        set_name(self.weight, "a")  # until a parent renames it after its attribute

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        return ops.prelu(input, self.weight.to(input.dtype))


class _AlongAxis:
    axis = alias("dim")

    def __init__(self, axis: Axis = -1) -> None:
        super().__init__(single_axis(axis))  # type: ignore[call-arg]


class Softmax(_AlongAxis, torch.nn.Softmax, Module): ...


class Softmin(_AlongAxis, torch.nn.Softmin, Module): ...


class LogSoftmax(_AlongAxis, torch.nn.LogSoftmax, Module): ...


class GLU(_AlongAxis, torch.nn.GLU, Module): ...


_BY_NAME: dict[str, Callable[[], Module]] = {
    "fast_gelu": FastGelu,
    **{
        layer.__name__.lower(): layer
        for layer in (
            ELU, GELU, Hardtanh, HShrink, HSigmoid, HSwish, LeakyReLU, LogSigmoid, LogSoftmax, Mish, PReLU, ReLU, ReLU6,
            RReLU, Sigmoid, SiLU, Softmax, Softmax2d, Softmin, SoftShrink, Softsign, Tanh, Tanhshrink,
        )
    },
}  # fmt: skip


def get_activation(name: str | None, prim_name: str | None = None) -> Module | None:
    if name is None:
        return None
    if name not in _BY_NAME:
        raise KeyError(f"{prim_name or 'get_activation'} has no activation {name!r}; use one of {sorted(_BY_NAME)}")
    return _BY_NAME[name]()


Activation = Callable[[torch.Tensor], torch.Tensor]


def as_activation(activation: str | Activation | None) -> Activation | None:
    return get_activation(activation) if isinstance(activation, str) else activation

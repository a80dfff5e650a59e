"""Activation functions and their primitives."""

from __future__ import annotations

from collections.abc import Sequence

import torch
import torch.nn.functional as F

from ..._base.running import may_need_gradient
from ..._base.unsupported import reject
from .._primitive import Primitive, primitive

__all__ = [
    "CeLU", "Elu", "FastGeLU", "FastGelu", "GeLU", "Gelu", "HShrink", "HSigmoid", "HSwish", "LogSoftmax", "Mish",
    "PReLU", "ReLU", "ReLU6", "SeLU", "SiLU", "Sigmoid", "SoftShrink", "Softmax", "Softplus", "Softsign", "celu", "elu",
    "fast_gelu", "gelu", "glu", "gumbel_softmax", "hardshrink", "hardsigmoid", "hardswish", "hardtanh", "leaky_relu",
    "log_softmax", "logsigmoid", "mish", "prelu", "relu", "relu6", "rrelu", "selu", "sigmoid", "silu", "softmax",
    "softmin", "softplus", "softshrink", "softsign", "swiglu", "tanhshrink", "threshold",
]  # fmt: skip

Axis = int | Sequence[int]


def relu(input: torch.Tensor, inplace: bool = False) -> torch.Tensor:
    return F.relu(input, inplace)


def relu6(x: torch.Tensor) -> torch.Tensor:
    """Unlike torch's, this passes the gradient at exactly 6."""
    return x.relu().clamp(max=6) if may_need_gradient(x) else F.relu6(x)


def leaky_relu(input: torch.Tensor, alpha: float = 0.2) -> torch.Tensor:
    """At exactly 0 the gradient is the mean of the two slopes, where torch takes the left one."""
    if input.is_floating_point() and not may_need_gradient(input):
        return F.leaky_relu(input, alpha)
    return (torch.minimum if alpha > 1 else torch.maximum)(input, input * input.new_full((), alpha))


def prelu(input: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    return F.prelu(input, weight)


def rrelu(input: torch.Tensor, lower: float = 1 / 8, upper: float = 1 / 3) -> torch.Tensor:
    return F.rrelu(input, lower, upper, training=True)


def elu(input_x: torch.Tensor, alpha: float = 1.0) -> torch.Tensor:
    return F.elu(input_x, alpha)


def celu(x: torch.Tensor, alpha: float = 1.0) -> torch.Tensor:
    return F.celu(x, alpha)


def selu(input_x: torch.Tensor) -> torch.Tensor:
    return F.selu(input_x)


def gelu(input: torch.Tensor, approximate: str = "none") -> torch.Tensor:
    return F.gelu(input, approximate=approximate)


def _tanh_gelu(input: torch.Tensor) -> torch.Tensor:
    return F.gelu(input, approximate="tanh")


def fast_gelu(x: torch.Tensor) -> torch.Tensor:
    return x * torch.sigmoid(1.702 * x)


def sigmoid(input: torch.Tensor) -> torch.Tensor:
    return torch.sigmoid(input)


def logsigmoid(x: torch.Tensor) -> torch.Tensor:
    return F.logsigmoid(x)


def silu(input: torch.Tensor) -> torch.Tensor:
    return F.silu(input)


def mish(x: torch.Tensor) -> torch.Tensor:
    return F.mish(x)


def hardswish(input: torch.Tensor) -> torch.Tensor:
    """At exactly -3 and 3 the gradient is the parabola's, where torch takes the straight part's."""
    return input * (input + 3).clamp(0, 6) / 6 if may_need_gradient(input) else F.hardswish(input)


def hardsigmoid(input: torch.Tensor) -> torch.Tensor:
    return F.hardsigmoid(input)


def hardshrink(input: torch.Tensor, lambd: float = 0.5) -> torch.Tensor:
    return F.hardshrink(input, lambd)


def softshrink(input: torch.Tensor, lambd: float = 0.5) -> torch.Tensor:
    return F.softshrink(input, lambd)


def tanhshrink(input: torch.Tensor) -> torch.Tensor:
    return input - torch.tanh(input)


def softsign(x: torch.Tensor) -> torch.Tensor:
    return x / (1 + x.abs())


def softplus(input: torch.Tensor, beta: float = 1, threshold: float = 20) -> torch.Tensor:
    return F.softplus(input, beta, threshold)


def hardtanh(input: torch.Tensor, min_val: float = -1.0, max_val: float = 1.0) -> torch.Tensor:
    """Half of the gradient passes at a bound."""
    return torch.minimum(torch.maximum(input, input.new_full((), min_val)), input.new_full((), max_val))


def threshold(input: torch.Tensor, thr: float, value: float) -> torch.Tensor:
    return F.threshold(input, thr, value)


def glu(x: torch.Tensor, axis: int = -1) -> torch.Tensor:
    return F.glu(x, axis)


def swiglu(input: torch.Tensor, dim: int = -1) -> torch.Tensor:
    gate, value = input.chunk(2, dim)
    return F.silu(gate) * value


def single_axis(axis: Axis) -> int:
    if not isinstance(axis, Sequence):
        return axis
    if len(axis) != 1:
        reject(f"Normalising over the axes {tuple(axis)}")
    return axis[0]


def softmax(input: torch.Tensor, axis: Axis = -1, *, dtype: torch.dtype | None = None) -> torch.Tensor:
    return torch.softmax(input, single_axis(axis), dtype=dtype)


def softmin(x: torch.Tensor, axis: Axis = -1, *, dtype: torch.dtype | None = None) -> torch.Tensor:
    return softmax(-x, axis, dtype=dtype)


def log_softmax(logits: torch.Tensor, axis: int = -1) -> torch.Tensor:
    return torch.log_softmax(logits, axis)


def gumbel_softmax(logits: torch.Tensor, tau: float = 1.0, hard: bool = False, dim: int = -1) -> torch.Tensor:
    return F.gumbel_softmax(logits, tau, hard, dim=dim)


class Softmax(Primitive):
    def __init__(self, axis: Axis = -1) -> None:
        self.axis = axis

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        return softmax(input, self.axis)


class LogSoftmax(Primitive):
    def __init__(self, axis: int = -1) -> None:
        self.axis = axis

    def forward(self, logits: torch.Tensor) -> torch.Tensor:
        return log_softmax(logits, self.axis)


class Elu(Primitive):
    def __init__(self, alpha: float = 1.0) -> None:
        self.alpha = alpha

    def forward(self, input_x: torch.Tensor) -> torch.Tensor:
        return elu(input_x, self.alpha)


class CeLU(Primitive):
    def __init__(self, alpha: float = 1.0) -> None:
        self.alpha = alpha

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return celu(x, self.alpha)


class HShrink(Primitive):
    def __init__(self, lambd: float = 0.5) -> None:
        self.lambd = lambd

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        return hardshrink(input, self.lambd)


class SoftShrink(Primitive):
    def __init__(self, lambd: float = 0.5) -> None:
        self.lambd = lambd

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        return softshrink(input, self.lambd)


FastGeLU = FastGelu = primitive("FastGeLU", fast_gelu)
GeLU = Gelu = primitive("GeLU", _tanh_gelu)
HSigmoid = primitive("HSigmoid", hardsigmoid)
HSwish = primitive("HSwish", hardswish)
Mish = primitive("Mish", mish)
PReLU = primitive("PReLU", prelu)
ReLU = primitive("ReLU", relu)
ReLU6 = primitive("ReLU6", relu6)
SeLU = primitive("SeLU", selu)
SiLU = primitive("SiLU", silu)
Sigmoid = primitive("Sigmoid", sigmoid)
Softplus = primitive("Softplus", softplus)
Softsign = primitive("Softsign", softsign)

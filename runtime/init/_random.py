"""Initializers that draw from torch's generator."""

from __future__ import annotations

import math

import torch

from ._base import TorchInitializer, _register
from ._scaling import _calculate_correct_fan, _calculate_fan_in_and_fan_out, _calculate_gain

# The standard deviation of a unit normal distribution that is cut at -2 and 2.
_TRUNCATED_SIGMA = 0.8796256610342398
# A bound this many standard deviations from the mean is never reached.
_OUT_OF_REACH = 7


def _uniform(x: torch.Tensor, bound: float) -> None:
    x.uniform_(-abs(bound), abs(bound))


def _truncated_normal(x: torch.Tensor, mean: float, sigma: float, low: float, high: float) -> None:
    # Inverting the distribution function, as torch may, now and then puts a value on a distant bound.
    if min(mean - low, high - mean) >= _OUT_OF_REACH * sigma:
        x.normal_(mean, sigma).clamp_(low, high)
    else:
        torch.nn.init.trunc_normal_(x, mean, sigma, low, high)


class Uniform(TorchInitializer):
    scale: float

    def __init__(self, scale: float = 0.07) -> None:
        super().__init__(scale=scale)

    def _fill(self, x: torch.Tensor) -> None:
        _uniform(x, self.scale)


class Normal(TorchInitializer):
    sigma: float
    mean: float

    def __init__(self, sigma: float = 0.01, mean: float = 0.0) -> None:
        super().__init__(sigma=sigma, mean=mean)

    def _fill(self, x: torch.Tensor) -> None:
        x.normal_(self.mean, self.sigma)


class TruncatedNormal(TorchInitializer):
    """`a` and `b` are absolute bounds, not multiples of `sigma`."""

    sigma: float
    mean: float
    a: float
    b: float

    def __init__(self, sigma: float = 0.01, mean: float = 0.0, a: float = -2.0, b: float = 2.0) -> None:
        super().__init__(sigma=sigma, mean=mean, a=a, b=b)

    def _fill(self, x: torch.Tensor) -> None:
        _truncated_normal(x, self.mean, self.sigma, self.a, self.b)


class _Gained(TorchInitializer):
    gain: float

    def __init__(self, gain: float = 1) -> None:
        super().__init__(gain=gain)


class XavierNormal(_Gained):
    def _fill(self, x: torch.Tensor) -> None:
        torch.nn.init.xavier_normal_(x, self.gain)


class XavierUniform(_Gained):
    def _fill(self, x: torch.Tensor) -> None:
        torch.nn.init.xavier_uniform_(x, self.gain)


class Orthogonal(_Gained):
    def _fill(self, x: torch.Tensor) -> None:
        torch.nn.init.orthogonal_(x, self.gain)


class _He(TorchInitializer):
    negative_slope: float
    mode: str
    nonlinearity: str

    def __init__(self, negative_slope: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu") -> None:
        super().__init__(negative_slope=negative_slope, mode=mode, nonlinearity=nonlinearity)

    def _sigma(self, x: torch.Tensor) -> float:
        fan = _calculate_correct_fan(x.shape, self.mode)
        return _calculate_gain(self.nonlinearity, self.negative_slope) / math.sqrt(fan)


class HeUniform(_He):
    def _fill(self, x: torch.Tensor) -> None:
        _uniform(x, math.sqrt(3) * self._sigma(x))


class HeNormal(_He):
    def _fill(self, x: torch.Tensor) -> None:
        x.normal_(0, self._sigma(x))


class Sparse(TorchInitializer):
    sparsity: float
    sigma: float

    def __init__(self, sparsity: float, sigma: float = 0.01) -> None:
        super().__init__(sparsity=sparsity, sigma=sigma)

    def _fill(self, x: torch.Tensor) -> None:
        torch.nn.init.sparse_(x, self.sparsity, self.sigma)


class VarianceScaling(TorchInitializer):
    scale: float
    mode: str
    distribution: str

    def __init__(self, scale: float = 1.0, mode: str = "fan_in", distribution: str = "truncated_normal") -> None:
        if scale <= 0:
            raise ValueError(f"`scale` must be positive, not {scale}")
        if mode not in ("fan_in", "fan_out", "fan_avg"):
            raise ValueError(f"`mode` must be 'fan_in', 'fan_out' or 'fan_avg', not {mode!r}")
        if distribution not in ("uniform", "truncated_normal", "untruncated_normal"):
            raise ValueError(f"Unknown distribution {distribution!r}")
        super().__init__(scale=scale, mode=mode, distribution=distribution)

    def _fill(self, x: torch.Tensor) -> None:
        fan_in, fan_out = _calculate_fan_in_and_fan_out(x.shape)
        fan = {"fan_in": fan_in, "fan_out": fan_out, "fan_avg": (fan_in + fan_out) / 2}[self.mode]
        sigma = math.sqrt(self.scale / max(1, fan))
        if self.distribution == "uniform":
            _uniform(x, math.sqrt(3) * sigma)
        elif self.distribution == "untruncated_normal":
            x.normal_(0, sigma)
        else:
            sigma /= _TRUNCATED_SIGMA
            _truncated_normal(x, 0, sigma, -2 * sigma, 2 * sigma)


for _class in (Uniform, Normal, TruncatedNormal, Orthogonal, Sparse, VarianceScaling):
    _register()(_class)
_register("xavier_normal")(XavierNormal)
_register("xavier_uniform")(XavierUniform)
_register("he_normal")(HeNormal)
_register("he_uniform")(HeUniform)

"""Draws from the rarer distributions."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import Tensor

from ..._base.steps import step_device
from .._arrays import UniformCandidateSampler
from .._arrays._arguments import Scalar, Sizes, as_ints, as_number
from .._arrays._creation import device_among
from .._arrays._random import _Seeded
from .._arrays._streams import Stream, function_stream
from ._configured import configured

__all__ = [
    "Bernoulli", "Cauchy", "Gamma", "LogNormalReverse", "LogUniformCandidateSampler", "MultinomialWithReplacement",
    "NonDeterministicInts", "ParameterizedTruncatedNormal", "Poisson", "RandomGamma", "RandomPoisson", "RandomShuffle",
    "Randperm", "StandardLaplace", "gamma", "laplace", "log_uniform_candidate_sampler", "multinomial_with_replacement",
    "poisson", "random_gamma", "random_poisson", "standard_laplace", "uniform_candidate_sampler",
]  # fmt: skip


def _open_uniform(stream: Stream, shape: Sizes, device: Any = None) -> Tensor:
    """Never 0 or 1, where inverse distribution functions are infinite."""
    return stream.uniform(shape, device, torch.float64).clamp(min=2**-53)


def _laplace(stream: Stream, shape: Sizes, device: Any = None) -> Tensor:
    centred = 2 * _open_uniform(stream, shape, device) - 1
    return (-centred.sign() * (-centred.abs()).log1p()).float()


def _gamma(stream: Stream, alpha: Tensor) -> Tensor:
    return stream.around(torch._standard_gamma, alpha.float()).to(alpha.dtype)


def _poisson(stream: Stream, rate: Tensor, dtype: torch.dtype) -> Tensor:
    return stream.around(torch.poisson, rate.double()).to(dtype)


def _repeated(shape: Sizes, parameter: Tensor) -> Tensor:
    return parameter.expand(*as_ints(shape), *parameter.shape)


def _broadcast(shape: Sizes, parameter: Tensor, *others: Tensor) -> Tensor:
    return parameter.expand(torch.broadcast_shapes(as_ints(shape), parameter.shape, *(x.shape for x in others)))


def standard_laplace(shape: Sizes, seed: int | None = None) -> Tensor:
    return _laplace(function_stream("standard_laplace", seed), shape)


def laplace(shape: Sizes, mean: Tensor, lambda_param: Tensor, seed: int | None = None) -> Tensor:
    return _laplace(function_stream("laplace", seed), shape, mean.device) * lambda_param + mean


def gamma(shape: Sizes, alpha: Tensor, beta: Tensor, seed: int | None = None) -> Tensor:
    return _gamma(function_stream("gamma", seed), _broadcast(shape, alpha, beta)) * beta.detach()


def random_gamma(shape: Sizes, alpha: Tensor, seed: int | None = None) -> Tensor:
    return _gamma(function_stream("random_gamma", seed), _repeated(shape, alpha))


def poisson(shape: Sizes, mean: Tensor, seed: int | None = None) -> Tensor:
    return _poisson(function_stream("poisson", seed), _broadcast(shape, mean), torch.int32)


def random_poisson(shape: Sizes, rate: Tensor, seed: int | None = None, dtype: torch.dtype = torch.float32) -> Tensor:
    return _poisson(function_stream("random_poisson", seed), _repeated(shape, rate), dtype)


def multinomial_with_replacement(
    x: Tensor, seed: Any, offset: Any, numsamples: int, replacement: bool = False
) -> Tensor:
    seeds = as_number(seed), as_number(offset)
    return (Stream() if seeds[0] == -1 else Stream(*seeds)).categories(x, numsamples, replacement)


def uniform_candidate_sampler(
    true_classes: Tensor, num_true: int, num_sampled: int, unique: bool, range_max: int, seed: int = 0,
    remove_accidental_hits: bool = False,
) -> Any:  # fmt: skip
    sampler = UniformCandidateSampler(num_true, num_sampled, unique, range_max, seed, remove_accidental_hits)
    sampler._stream = function_stream("uniform_candidate_sampler", seed or None)
    return sampler(true_classes)


def log_uniform_candidate_sampler(
    true_classes: Tensor,
    num_true: int = 1,
    num_sampled: int = 5,
    unique: bool = True,
    range_max: int = 5,
    seed: int = 0,
) -> Any:
    sampler = LogUniformCandidateSampler(num_true, num_sampled, unique, range_max, seed)
    sampler._stream = function_stream("log_uniform_candidate_sampler", seed or None)
    return sampler(true_classes)


class LogUniformCandidateSampler(_Seeded):
    def __init__(
        self, num_true: int = 1, num_sampled: int = 5, unique: bool = True, range_max: int = 5, seed: int = 0
    ) -> None:
        if unique and num_sampled > range_max:
            raise ValueError(f"{num_sampled} different classes cannot be drawn from {range_max}")
        super().__init__(seed, 0)
        self.num_true, self.num_sampled, self.unique, self.range_max = num_true, num_sampled, unique, range_max

    def forward(self, true_classes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        span, tries = math.log1p(self.range_max), 0
        drawn: list[int] = []
        while (lacking := self.num_sampled - len(drawn)) > 0:
            drawn += (self._stream.uniform((lacking,), "cpu", torch.float64) * span).expm1().long().tolist()
            drawn, tries = list(dict.fromkeys(drawn)) if self.unique else drawn, tries + lacking

        def expected(classes: Tensor) -> Tensor:
            chance = (1 / (classes.double() + 1)).log1p() / span
            return (chance * tries if tries == self.num_sampled else 1 - (1 - chance) ** tries).float()

        sampled = torch.tensor(drawn, device=true_classes.device)
        return sampled, expected(true_classes), expected(sampled)


class StandardLaplace(_Seeded):
    def forward(self, shape: Sizes) -> Tensor:
        return _laplace(self._stream, shape)


class Gamma(_Seeded):
    def forward(self, shape: Sizes, alpha: Tensor, beta: Tensor) -> Tensor:
        return _gamma(self._stream, _broadcast(shape, alpha, beta)) * beta.detach()


class RandomGamma(_Seeded):
    def forward(self, shape: Sizes, alpha: Tensor) -> Tensor:
        return _gamma(self._stream, _repeated(shape, alpha))


class Poisson(_Seeded):
    def forward(self, shape: Sizes, mean: Tensor) -> Tensor:
        return _poisson(self._stream, _broadcast(shape, mean), torch.int32)


class RandomPoisson(_Seeded):
    def __init__(self, seed: int = 0, seed2: int = 0, dtype: torch.dtype = torch.int64) -> None:
        super().__init__(seed, seed2)
        self.dtype = dtype

    def forward(self, shape: Sizes, rate: Tensor) -> Tensor:
        return _poisson(self._stream, _repeated(shape, rate), self.dtype)


class RandomShuffle(_Seeded):
    def forward(self, x: Tensor) -> Tensor:
        return x[self._stream.permutation(len(x), x.device)]


class ParameterizedTruncatedNormal(_Seeded):
    """Each parameter has one value, or one for each row."""

    def forward(self, shape: Sizes, mean: Tensor, stdevs: Tensor, min: Tensor, max: Tensor) -> Tensor:
        rows = (-1, *[1] * (len(as_ints(shape)) - 1))
        centre, spread, low, high = (x.detach().double().reshape(rows) for x in (mean, stdevs, min, max))
        # Mirrored into the lower tail, where the distribution function keeps its digits.
        spread = torch.where(low > centre, -spread, spread)
        first, last = (torch.erfc((centre - x) / spread / math.sqrt(2)) / 2 for x in (low, high))
        drawn: Tensor = torch.special.ndtri(torch.lerp(first, last, _open_uniform(self._stream, shape, mean.device)))
        return (drawn * spread + centre).clamp(low, high).to(mean.dtype)


class Bernoulli(_Seeded):
    def __init__(self, seed: int = -1, offset: int = 0) -> None:
        super().__init__(seed + 1, offset * (seed != -1))
        self.seed, self.offset = seed, offset

    def forward(self, x: Tensor, p: Scalar) -> Tensor:
        return (self._stream.uniform(x.shape, x.device) < p).to(x.dtype)


@configured
def MultinomialWithReplacement(
    x: Tensor, seed: Any, offset: Any, *, numsamples: int, replacement: bool = False
) -> Tensor:
    return multinomial_with_replacement(x, seed, offset, numsamples, replacement)


@configured
def Cauchy(*, size: Sizes, median: float = 0.0, sigma: float = 1.0) -> Tensor:
    return torch.empty(as_ints(size), device=step_device()).cauchy_(median, sigma)


@configured
def LogNormalReverse(input: Tensor, *, mean: float = 1.0, std: float = 2.0) -> Tensor:
    return torch.empty_like(input).log_normal_(mean, std)


@configured
def NonDeterministicInts(shape: Sizes, *, dtype: torch.dtype = torch.int64) -> Tensor:
    bits = torch.empty(as_ints(shape), dtype=torch.int64, device=device_among(shape)).random_(-(2**63), None)
    return bits.to(dtype)


@configured
def Randperm(n: Tensor, *, max_length: int = 1, pad: int = -1, dtype: torch.dtype = torch.int32) -> Tensor:
    if int(n) > max_length:
        raise ValueError(f"{int(n)} numbers do not fit max_length={max_length}")
    order = torch.randperm(int(n), device=n.device)
    return torch.nn.functional.pad(order, (0, max_length - len(order)), value=pad).to(dtype)

"""Random tensors."""

from __future__ import annotations

import math

import torch

from .._primitive import Primitive
from ._arguments import Scalar, Sizes, as_number, unpack_ints
from ._creation import device_among
from ._streams import Stream, function_stream, primitive_stream

__all__ = [
    "Multinomial", "RandomCategorical", "RandomChoiceWithMask", "StandardNormal", "TruncatedNormal",
    "UniformCandidateSampler", "UniformInt", "UniformReal", "bernoulli", "choice_with_mask", "multinomial", "normal",
    "rand", "rand_like", "randint", "randint_like", "randn", "randn_like", "random_categorical", "randperm", "shuffle",
    "standard_normal", "uniform",
]  # fmt: skip


def standard_normal(shape: Sizes, seed: int | None = None) -> torch.Tensor:
    return function_stream("standard_normal", seed).normal(shape)


def normal(shape: Sizes, mean: Scalar, stddev: Scalar, seed: int | None = None) -> torch.Tensor:
    return function_stream("normal", seed).normal(shape, device_among(mean, stddev)) * stddev + mean


def uniform(
    shape: Sizes,
    minval: torch.Tensor,
    maxval: torch.Tensor,
    seed: int | None = None,
    dtype: torch.dtype = torch.float32,
) -> torch.Tensor:
    stream = function_stream("uniform", seed)
    if not dtype.is_floating_point:
        return _uniform_int(stream, shape, minval, maxval).to(dtype)
    return stream.uniform(shape, device_among(minval, maxval), dtype) * (maxval - minval) + minval


def _uniform_int(stream: Stream, shape: Sizes, minval: torch.Tensor, maxval: torch.Tensor) -> torch.Tensor:
    """A remainder, since `randint` would have to read the bounds on the host."""
    return stream.integers(0, 2**62, shape, device_among(minval, maxval)) % (maxval - minval) + minval


def rand(*size: Sizes, dtype: torch.dtype | None = None, seed: int | None = None) -> torch.Tensor:
    return function_stream("rand", seed).uniform(unpack_ints(size or (1,)), dtype=dtype)


def randn(*size: Sizes, dtype: torch.dtype | None = None, seed: int | None = None) -> torch.Tensor:
    return function_stream("randn", seed).normal(unpack_ints(size or (1,)), dtype=dtype)


def randint(
    low: int, high: int, size: Sizes, seed: int | None = None, *, dtype: torch.dtype | None = None
) -> torch.Tensor:
    return function_stream("randint", seed).integers(low, high, size).to(dtype=dtype)


def rand_like(input: torch.Tensor, seed: int | None = None, *, dtype: torch.dtype | None = None) -> torch.Tensor:
    return function_stream("rand_like", seed).uniform(input.shape, input.device, dtype or input.dtype)


def randn_like(input: torch.Tensor, seed: int | None = None, *, dtype: torch.dtype | None = None) -> torch.Tensor:
    """Unlike its siblings, this gives float32 whatever the input's dtype."""
    return function_stream("randn_like", seed).normal(input.shape, input.device, dtype)


def randint_like(
    input: torch.Tensor, low: int, high: int, seed: int | None = None, *, dtype: torch.dtype | None = None
) -> torch.Tensor:
    drawn = function_stream("randint_like", seed).integers(low, high, input.shape, input.device)
    return drawn.to(dtype or input.dtype)


def randperm(n: int, seed: int = 0, offset: int = 0, dtype: torch.dtype = torch.int64) -> torch.Tensor:
    """The same arguments give the same permutation, unless the seed is -1."""
    stream = Stream() if seed == -1 else Stream(seed, offset)
    return stream.permutation(as_number(n), device_among(n)).to(dtype)


def shuffle(x: torch.Tensor, seed: int | None = None) -> torch.Tensor:
    return x[function_stream("shuffle", seed).permutation(len(x), x.device)]


def bernoulli(input: torch.Tensor, p: Scalar = 0.5, seed: int | None = None) -> torch.Tensor:
    stream = function_stream("bernoulli", None if seed == -1 else seed)
    return (stream.uniform(input.shape, input.device) < p).to(input.dtype)


def multinomial(
    input: torch.Tensor, num_samples: int, replacement: bool = True, seed: int | None = None
) -> torch.Tensor:
    return function_stream("multinomial", seed).categories(input, num_samples, replacement).int()


def random_categorical(
    logits: torch.Tensor, num_sample: int, seed: int = 0, dtype: torch.dtype = torch.int64
) -> torch.Tensor:
    return function_stream("random_categorical", seed or None).categories(logits.softmax(-1), num_sample).to(dtype)


def choice_with_mask(
    input_x: torch.Tensor, count: int = 256, seed: int | None = None
) -> tuple[torch.Tensor, torch.Tensor]:
    return _choose(function_stream("choice_with_mask", seed), input_x, count)


def _choose(stream: Stream, mask: torch.Tensor, count: int) -> tuple[torch.Tensor, torch.Tensor]:
    """The coordinates of up to `count` true elements, padded with zeros, and which rows are not padding."""
    candidates = torch.nn.functional.pad(mask.flatten(), (0, max(count - mask.numel(), 0)))
    ranks = stream.permutation(len(candidates), mask.device) + 1
    best, positions = (ranks * candidates).topk(count)
    found = best > 0
    strides = [math.prod(mask.shape[axis + 1 :]) for axis in range(mask.ndim)]
    coordinates = [positions // stride % length for stride, length in zip(strides, mask.shape, strict=True)]
    return (torch.stack(coordinates, -1) * found[:, None]).int(), found


class _Seeded(Primitive):
    def __init__(self, seed: int = 0, seed2: int = 0) -> None:
        self.seed, self.seed2 = seed, seed2
        self._stream = primitive_stream(seed, seed2)


class StandardNormal(_Seeded):
    def forward(self, shape: Sizes) -> torch.Tensor:
        return self._stream.normal(shape)


class UniformReal(_Seeded):
    def forward(self, shape: Sizes) -> torch.Tensor:
        return self._stream.uniform(shape)


class UniformInt(_Seeded):
    def forward(self, shape: Sizes, minval: torch.Tensor, maxval: torch.Tensor) -> torch.Tensor:
        return _uniform_int(self._stream, shape, minval, maxval).int()


class TruncatedNormal(_Seeded):
    """A standard normal distribution, cut off at two standard deviations."""

    def __init__(self, dtype: torch.dtype = torch.float32, seed: int = 0, seed2: int = 0) -> None:
        super().__init__(seed, seed2)
        self.dtype = dtype

    def forward(self, shape: Sizes) -> torch.Tensor:
        centred = 2 * self._stream.uniform(shape, device_among(shape)) - 1
        return (torch.erfinv(centred * math.erf(math.sqrt(2))) * math.sqrt(2)).to(self.dtype)


class Multinomial(_Seeded):
    def __init__(self, seed: int = 0, seed2: int = 0, dtype: torch.dtype = torch.int32) -> None:
        super().__init__(seed, seed2)
        self.dtype = dtype

    def forward(self, x: torch.Tensor, num_samples: int) -> torch.Tensor:
        return self._stream.categories(x, as_number(num_samples)).to(self.dtype)


class RandomCategorical(Primitive):
    def __init__(self, dtype: torch.dtype = torch.int64) -> None:
        self.dtype = dtype

    def forward(self, logits: torch.Tensor, num_sample: int, seed: int = 0) -> torch.Tensor:
        return random_categorical(logits, num_sample, seed, self.dtype)


class UniformCandidateSampler(_Seeded):
    def __init__(
        self, num_true: int, num_sampled: int, unique: bool, range_max: int, seed: int = 0,
        remove_accidental_hits: bool = False,
    ) -> None:  # fmt: skip
        if unique and num_sampled > range_max:
            raise ValueError(f"{num_sampled} different classes cannot be drawn from {range_max}")
        super().__init__(seed, 0)
        self.num_true, self.num_sampled, self.unique, self.range_max = num_true, num_sampled, unique, range_max
        self.remove_accidental_hits = remove_accidental_hits

    def forward(self, true_classes: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        if true_classes.ndim != 2 or true_classes.shape[1] != self.num_true:
            raise ValueError(f"`true_classes` needs {self.num_true} columns, but has the shape {true_classes.shape}")
        count, device = self.num_sampled, true_classes.device
        expected = torch.full((), count / self.range_max, device=device)
        if self.unique:
            drawn, tries = self._different_classes(true_classes)
            expected = torch.where(tries == count, expected, 1 - (1 - 1 / self.range_max) ** tries)
        else:
            drawn = self._stream.integers(0, self.range_max, (count,), device)
        return drawn.to(true_classes.dtype), expected.expand(true_classes.shape).clone(), expected.expand(count).clone()

    def _different_classes(self, true_classes: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """With the number of tries that drawing until each is new would take, on which the expected counts rest."""
        count, device = self.num_sampled, true_classes.device
        is_allowed = torch.ones(self.range_max, device=device)
        if self.remove_accidental_hits:
            is_allowed = is_allowed.index_fill(0, true_classes.flatten().long(), 0)
        drawn = ((1 + self._stream.uniform((self.range_max,), device)) * is_allowed).topk(count).indices
        chances = (is_allowed.sum() - torch.arange(count, device=device)) / self.range_max
        failures = (1 - self._stream.uniform((count,), device)).log() / (1 - chances).log()
        return drawn, count + failures.floor().sum()


class RandomChoiceWithMask(_Seeded):
    def __init__(self, count: int = 256, seed: int = 0, seed2: int = 0) -> None:
        super().__init__(seed, seed2)
        self.count = count

    def forward(self, input_x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return _choose(self._stream, input_x, self.count)

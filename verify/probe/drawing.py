"""Draw inputs, and weights under which faults show.

Initial values hide faults: a zero bias matches even if it is never added, and behind a zero scale nothing matters.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .recording import Array
from .request import FLOATS, is_file_input, parse_input
from .side import Side, joined
from .tracing import Visit, tracing

Random = np.random.RandomState

# Drawn even if frozen. Any other frozen parameter is a constant that the model computed, such as a mask.
_LAYER_WEIGHTS = ("weight", "bias", "gamma", "beta", "moving_mean", "moving_variance")
_SCALES = ("gamma", "variance")
_BRANCH_SCALE = 0.2  # a block's own scale weighs a residual branch, and is small in trained models
_LIVELY = 0.5, 2.0  # a layer's output is left alone while its root mean square lies in this range


def draw_input(rng: Random, text: str) -> tuple[Array, str]:
    if is_file_input(text):
        array = np.load(text, allow_pickle=False)
        if not isinstance(array, np.ndarray) or array.dtype.kind not in "biufc":
            raise ValueError(f"{text} does not hold one array of numbers")
        return np.asarray(array, array.dtype.newbyteorder("="), order="C"), array.dtype.name
    spec = parse_input(text)
    if spec.dtype not in FLOATS:
        low, high = spec.bounds or (0, 2)
        return np.asarray(rng.randint(int(low), int(high), spec.shape, np.int64), spec.dtype), spec.dtype
    values = rng.uniform(*spec.bounds, spec.shape) if spec.bounds else rng.normal(size=spec.shape)
    return np.asarray(values, spec.dtype.replace("bfloat16", "float32")), spec.dtype


def draw_other_input(rng: Random, text: str, array: Array) -> Array:
    """Another input like `array`, which was made from `text`."""
    return rng.permutation(array.ravel()).reshape(array.shape) if is_file_input(text) else draw_input(rng, text)[0]


def draw_weights(side: Side, rng: Random, inputs: list[Any]) -> None:
    generator = np.random.default_rng(rng.randint(1 << 31))
    for key, weight in side.weights.items():
        leaf = key.rpartition(".")[2]
        if side.is_float(weight) and (weight.requires_grad or leaf in _LAYER_WEIGHTS):
            side.assign(weight, _draw_weight(side, generator, key, weight))
    with tracing(side, lambda visit: _calibrated(side, rng, visit)):
        side.model(*inputs)


def _draw_weight(side: Side, generator: np.random.Generator, key: str, weight: Any) -> Array:
    shape, leaf = tuple(weight.shape), key.rpartition(".")[2]
    noise = np.asarray(generator.standard_normal(shape, np.float32))
    if math.prod(shape) > max(shape, default=1) or (leaf == "weight" and len(shape) > 1):
        is_table = leaf != "weight" and (shape[0] == 1 or "table" in leaf)
        return noise * (0.5 if is_table else math.prod(shape[1:]) ** -0.5)
    spread = np.asarray(generator.uniform(0.5, 1.5, shape))
    if leaf.startswith("gamma") and not _is_layer(side, side.modules[side.owner(key)]):
        return spread * _BRANCH_SCALE
    if leaf.endswith(_SCALES):
        return spread
    initial = side.array(weight)
    is_factor = initial.size and initial.min() == initial.max() and abs(initial.max()) > 0.05  # as a temperature is
    return np.asarray(initial * spread if is_factor else noise * 0.2)


def _is_layer(side: Side, module: Any) -> bool:
    return len(list(side.named_modules(module))) == 1


def _calibrated(side: Side, rng: Random, visit: Visit) -> Any:
    """Fit a layer to the signal that reaches it, so that the signal neither dies nor explodes at any depth."""
    path, earlier_calls = visit.key
    mean, variance, weight = (
        None if earlier_calls else side.weights.get(joined(path, leaf))
        for leaf in ("moving_mean", "moving_variance", "weight")
    )
    if mean is not None and variance is not None and (inputs := side.tensors(visit.args)):
        _fit_statistics(side, rng, side.array(inputs[0]), mean, variance)
    output = visit.run()
    is_layer = weight is not None and len(weight.shape) > 1 and _is_layer(side, visit.module)
    if is_layer and isinstance(output, side.tensor_class) and side.is_float(output):
        size = float(np.sqrt(np.mean(np.square(side.array(output), dtype=np.float64))))
        if 0 < size < math.inf and not _LIVELY[0] <= size <= _LIVELY[1]:
            side.assign(weight, side.array(weight) / max(size, 0.1))
            return visit.run()
    return output


def _fit_statistics(side: Side, rng: Random, x: Array, mean: Any, variance: Any) -> None:
    """Take the batch's scale, but little of its mean: centring in every layer makes a deep network chaotic."""
    axes = [axis for axis in (1, x.ndim - 1) if 0 < axis < x.ndim and (x.shape[axis],) == tuple(mean.shape)]
    if not axes:
        return
    channels = np.moveaxis(x, axes[0], 0).reshape(mean.shape[0], -1).astype(np.float64)
    centres = channels.mean(1) * rng.uniform(0, 0.2, mean.shape) * (1 - 1 / channels.shape[1])
    spreads = np.square(channels - centres[:, None]).mean(1)
    if 0 < spreads.mean() < math.inf:
        side.assign(mean, centres + rng.normal(0, 0.1, mean.shape) * spreads.mean() ** 0.5)
        side.assign(variance, (spreads + spreads.mean()) / 2 * rng.uniform(0.7, 1.4, mean.shape))

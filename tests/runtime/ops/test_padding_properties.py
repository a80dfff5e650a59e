"""Convolutions and poolings with random windows agree with NumPy loops over the padded input."""

import math

import numpy as np
import pytest
import torch

from mstorch.runtime import nn, ops

pytestmark = pytest.mark.parametrize("seed", range(40))


class Geometry:
    """A random input and a window that moves over its spatial axes."""

    def __init__(self, seed, pad_mode, max_dilation=1):
        self.rng = np.random.RandomState(seed)
        self.rank = 1 + seed % 3
        self.kernel, self.stride, self.dilation = self.draw(1, 4), self.draw(1, 4), self.draw(1, max_dilation)
        self.span = [(size - 1) * step + 1 for size, step in zip(self.kernel, self.dilation, strict=True)]
        self.sizes = self.draw(1, 6) if pad_mode == "same" else np.add(self.span, self.draw(0, 3)).tolist()
        self.x = self.rng.uniform(-2, -1, (2, 2, *self.sizes))
        self.pads = [self.padding(pad_mode, axis) for axis in range(self.rank)]
        self.argument = sum(self.pads, ()) if pad_mode == "pad" else 0

    def draw(self, low, high):
        return tuple(self.rng.randint(low, high + 1, self.rank).tolist())

    def padding(self, pad_mode, axis):
        if pad_mode != "same":
            return tuple(self.rng.randint(self.kernel[axis], size=2).tolist()) if pad_mode == "pad" else (0, 0)
        size, step = self.sizes[axis], self.stride[axis]
        total = max((math.ceil(size / step) - 1) * step + self.span[axis] - size, 0)
        return total // 2, math.ceil(total / 2)

    def taps(self, fill):
        """For each kernel position, the input value that every window sees there."""
        padded = np.pad(self.x, [(0, 0), (0, 0), *self.pads], constant_values=fill)
        room = np.subtract(padded.shape[2:], self.span) + 1
        starts = [np.multiply(offset, self.dilation) for offset in np.ndindex(*self.kernel)]
        return np.stack([padded[(..., *map(slice, start, start + room, self.stride))] for start in starts])

    def layer(self, template, *channels, pad_mode, **options):
        cls = getattr(nn, template.format(self.rank))
        return cls(*channels, self.kernel, self.stride, pad_mode, self.argument, **options).double()


def run(layer, x):
    return layer(torch.from_numpy(x)).detach().numpy()


def convolve(window, weight):
    kernel = weight.detach().numpy().reshape(*weight.shape[:2], -1)
    return np.einsum("kni...,oik->no...", window.taps(0), kernel)


@pytest.mark.parametrize("pad_mode", ["same", "valid", "pad"])
def test_convolution(seed, pad_mode):
    window = Geometry(seed, pad_mode, max_dilation=2)
    layer = window.layer("Conv{}d", 2, 3, pad_mode=pad_mode, dilation=window.dilation)
    np.testing.assert_allclose(run(layer, window.x), convolve(window, layer.weight), atol=1e-12, strict=True)


@pytest.mark.parametrize("pad_mode", ["same", "valid", "pad"])
def test_transposed_convolution_is_the_adjoint(seed, pad_mode):
    window = Geometry(3 * seed + 1, pad_mode, max_dilation=2)
    weight = torch.from_numpy(window.rng.uniform(-1, 1, (3, 2, *window.kernel)))
    y = convolve(window, weight)
    probe = window.rng.uniform(-1, 1, y.shape)
    op = ops.Conv2DTranspose(
        3, window.kernel, pad_mode, window.argument, stride=window.stride, dilation=window.dilation
    )
    back = op(torch.from_numpy(probe), weight, window.x.shape).numpy()
    assert back.shape == window.x.shape
    assert (back * window.x).sum() == pytest.approx((probe * y).sum())


@pytest.mark.parametrize("pad_mode", ["same", "valid", "pad"])
def test_maximum_ignores_the_padding(seed, pad_mode):
    window = Geometry(seed, pad_mode)
    layer = window.layer("MaxPool{}d", pad_mode=pad_mode)
    np.testing.assert_array_equal(run(layer, window.x), window.taps(-np.inf).max(0), strict=True)


@pytest.mark.parametrize("count_include_pad", [False, True])
@pytest.mark.parametrize("pad_mode", ["same", "pad"])
def test_average(seed, pad_mode, count_include_pad):
    window = Geometry(seed, pad_mode)
    layer = window.layer("AvgPool{}d", pad_mode=pad_mode, count_include_pad=count_include_pad)
    counted = count_include_pad and (pad_mode == "pad" or window.rank == 3)
    expected = window.taps(0).mean(0) if counted else np.nanmean(window.taps(np.nan), 0)
    np.testing.assert_allclose(run(layer, window.x), expected, strict=True)


@pytest.mark.parametrize("mode", ["CONSTANT", "REFLECT", "SYMMETRIC"])
def test_pad_layer(seed, mode):
    rng = np.random.RandomState(seed)
    x = rng.uniform(size=rng.randint(1, 5, 1 + seed % 4))
    paddings = tuple(tuple(rng.randint(size + (mode != "REFLECT"), size=2).tolist()) for size in x.shape)
    np.testing.assert_array_equal(run(nn.Pad(paddings, mode), x), np.pad(x, paddings, mode.lower()), strict=True)

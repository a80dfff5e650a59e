"""Reductions and broadcasting agree with NumPy on seeded random shapes and axes."""

import pickle

import numpy as np
import pytest
import torch

from mstorch.runtime import methods, mint, ops

SEEDS = range(40)

REDUCTIONS = {
    "ReduceSum": np.sum, "ReduceMean": np.mean, "ReduceMax": np.max, "ReduceMin": np.min, "ReduceProd": np.prod,
    "ReduceAny": np.any, "ReduceAll": np.all,
}  # fmt: skip
OPERATORS = {
    "add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide, "floor_div": np.floor_divide,
    "floor_mod": np.mod, "fmod": np.fmod, "maximum": np.maximum, "minimum": np.minimum, "equal": np.equal,
    "less": np.less, "greater_equal": np.greater_equal,
}  # fmt: skip


def draw_shape(rng, least=0):
    return tuple(rng.integers(1, 5, rng.integers(least, 5)).tolist())


def draw_axes(rng, ndim):
    """Distinct axes in any order, of which some count from the end."""
    chosen = rng.permutation(ndim)[: rng.integers(0, ndim + 1)].tolist()
    return tuple(axis - ndim * int(rng.integers(2)) for axis in chosen)


def draw_operand(rng, shape, dtype):
    """Whole and non-zero, so that ties are common and every quotient exists. It broadcasts to `shape`."""
    own = [size if rng.integers(2) else 1 for size in shape[rng.integers(len(shape) + 1) :]]
    return np.asarray(rng.choice([-3, -2, -1, 1, 2, 3], own), dtype)


def assert_matches(actual, expected):
    assert actual.shape == np.shape(expected)
    np.testing.assert_allclose(actual.numpy(), expected, rtol=1e-6, atol=1e-12)


@pytest.mark.parametrize("name", REDUCTIONS)
def test_reduce_primitives(name):
    for rng in map(np.random.default_rng, SEEDS):
        x = np.asarray(rng.uniform(-2, 2, draw_shape(rng)))
        x = np.asarray(x > 0) if name in ("ReduceAny", "ReduceAll") else x
        axes, keep = draw_axes(rng, x.ndim), bool(rng.integers(2))
        actual = getattr(ops, name)(keep)(torch.tensor(x), axes)
        assert_matches(actual, REDUCTIONS[name](x, axes or None, keepdims=keep))


@pytest.mark.parametrize("name", ["sum", "max", "min", "std", "var", "ptp"])
def test_reducing_methods(name):
    for rng in map(np.random.default_rng, SEEDS):
        x = rng.uniform(-2, 2, draw_shape(rng, least=1))
        axes = draw_axes(rng, x.ndim)
        options = {"axis": axes[0] if len(axes) == 1 else axes, "keepdims": bool(rng.integers(2))} if axes else {}
        assert_matches(getattr(methods, name)(torch.tensor(x), **options), getattr(np, name)(x, **options))


def test_integer_reductions_keep_their_dtype_and_round_towards_zero():
    for rng in map(np.random.default_rng, SEEDS):
        x = rng.integers(-9, 10, draw_shape(rng, least=1), "int32")
        axes = draw_axes(rng, x.ndim)
        total, mean = ops.ReduceSum()(torch.tensor(x), axes), ops.ReduceMean()(torch.tensor(x), axes)
        assert total.dtype == mean.dtype == torch.int32
        assert_matches(total, x.sum(axes or None))
        assert_matches(mean, np.trunc(x.mean(axes or None)))


@pytest.mark.parametrize("exclusive", [False, True])
@pytest.mark.parametrize("reverse", [False, True])
def test_running_totals(exclusive, reverse):
    for rng in map(np.random.default_rng, SEEDS):
        x = rng.integers(-9, 10, draw_shape(rng, least=1))
        axis = int(rng.integers(-x.ndim, x.ndim))
        inclusive = np.flip(np.flip(x, axis).cumsum(axis), axis) if reverse else x.cumsum(axis)
        assert_matches(ops.CumSum(exclusive, reverse)(torch.tensor(x), axis), inclusive - x * exclusive)


@pytest.mark.parametrize("name", OPERATORS)
@pytest.mark.parametrize("dtypes", [("float32", "float32"), ("int32", "int64"), ("int32", "float64")])
def test_broadcasting(name, dtypes):
    for rng in map(np.random.default_rng, SEEDS):
        shape = draw_shape(rng)
        x, y = (draw_operand(rng, shape, dtype) for dtype in dtypes)
        function, formula = getattr(ops, name), OPERATORS[name]
        assert_matches(function(torch.tensor(x), torch.tensor(y)), formula(x, y))
        assert_matches(function(torch.tensor(x), -1.5), formula(x, -1.5))
        assert_matches(function(2, torch.tensor(y)), formula(2, y))


@pytest.mark.parametrize("function", [ops.add, ops.sub, ops.pow, ops.maximum, ops.floor_mod, ops.tensor_div])
def test_a_zero_dimensional_tensor_widens_the_other_operand(function):
    half, single = torch.ones(2, dtype=torch.float16), torch.tensor(2.0)
    assert function(half, single).dtype == function(single, half).dtype == torch.float32
    assert function(half, 2.0).dtype == torch.float16


@pytest.mark.parametrize("function", [ops.exp, ops.maximum, ops.greater, ops.mm, mint.cat, mint.randn])
def test_generated_functions_can_be_pickled(function):
    assert pickle.loads(pickle.dumps(function)) is function

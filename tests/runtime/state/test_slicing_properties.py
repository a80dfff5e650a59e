"""Random subscripts read, write and differentiate as they do in NumPy."""

import numpy as np
import pytest
import torch

import mstorch.runtime as mst

seeded = pytest.mark.parametrize("seed", range(8))
DRAWS = 60


def draw_array(rng):
    return rng.uniform(-1, 1, rng.integers(1, 5, rng.integers(1, 5))).astype("float32")


def draw_slice(rng, length):
    start, stop = (None if rng.random() < 0.4 else int(rng.integers(-length - 2, length + 3)) for _ in range(2))
    return slice(start, stop, rng.choice([None, 1, 2, -1, -2, -3]))


def draw_key(rng, shape):
    """A subscript that picks no element twice, so that a write through it has one outcome."""
    count = int(rng.integers(1, min(shape) + 1))
    parts = []
    for length in shape:
        kind = rng.choice(["slice", "int", "array", "mask"], p=[0.5, 0.2, 0.2, 0.1])
        picks = rng.permutation(length)[:count]
        if kind == "slice":
            parts.append(draw_slice(rng, length))
        elif kind == "int":
            parts.append(int(rng.integers(-length, length)))
        elif kind == "array":
            parts.append(picks - length * rng.integers(0, 2, count))
        else:
            parts.append(np.isin(np.arange(length), picks))
    if rng.random() < 0.4:
        first = int(rng.integers(len(parts)))
        parts[first : rng.integers(first, len(parts)) + 1] = [...]
    if rng.random() < 0.3:
        parts.insert(rng.integers(len(parts) + 1), None)
    return tuple(parts)


def respelled(rng, key):
    """The same subscript, with its arrays and integers in the other forms that programs use."""

    def respell(part):
        if isinstance(part, int):
            forms = [part, np.int64(part), torch.tensor(part, dtype=torch.int32)]
        elif isinstance(part, np.ndarray):
            forms = [part, part.tolist(), torch.tensor(part, dtype=torch.bool if part.dtype == bool else torch.int32)]
        else:
            forms = [part]
        return forms[rng.integers(len(forms))]

    return tuple(map(respell, key))


def draws(seed):
    rng = np.random.default_rng(seed)
    for _ in range(DRAWS):
        array = draw_array(rng)
        yield rng, array, draw_key(rng, array.shape)


def assert_equal(actual, expected, key):
    np.testing.assert_array_equal(mst.to_numpy(actual), expected, err_msg=str(key), strict=True)


@seeded
def test_reads_and_their_gradients(seed):
    for rng, array, key in draws(seed):
        x = torch.tensor(array, requires_grad=True)
        picked = mst.indexed(x)[respelled(rng, key)]
        assert_equal(picked, array[key], key)

        weights, expected = np.float32(rng.uniform(-1, 1, picked.shape)), np.zeros_like(array)
        expected[key] = weights
        picked.backward(torch.tensor(weights))
        assert_equal(x.grad, expected, key)


@seeded
def test_writes_and_their_gradients(seed):
    for rng, array, key in draws(seed):
        values = rng.uniform(-1, 1, array[key].shape)  # float64, so the write has to cast
        x, source = torch.tensor(array, requires_grad=True), torch.tensor(values, requires_grad=True)
        target = x.clone()
        mst.indexed(target)[respelled(rng, key)] = source
        array[key] = values
        assert_equal(target, array, key)

        weights = np.float32(rng.uniform(-1, 1, array.shape))
        target.backward(torch.tensor(weights))
        assert_equal(source.grad, np.float64(weights[key]), key)
        weights[key] = 0
        assert_equal(x.grad, weights, key)


@seeded
@pytest.mark.parametrize("recording", [True, False])
def test_writes_to_parameters(seed, recording):
    for rng, array, key in draws(seed):
        param = mst.parameter(array)
        values = [2, np.float64(0.5), rng.uniform(-1, 1, array[key].shape[-1:]).tolist(), np.ones(array[key].shape)]
        value = values[rng.integers(len(values))]
        with torch.set_grad_enabled(recording):
            mst.indexed(param)[key] = value
        array[key] = value
        assert_equal(param, array, key)
        assert param.is_leaf and param.requires_grad


@seeded
def test_strided_slice(seed):
    for rng, array, _ in draws(seed):
        key = tuple(draw_slice(rng, length) for length in array.shape[: rng.integers(array.ndim) + 1])
        begin_mask = sum(1 << axis for axis, part in enumerate(key) if part.start is None)
        end_mask = sum(1 << axis for axis, part in enumerate(key) if part.stop is None)
        bounds = zip(*((part.start or 0, part.stop or 0, part.step or 1) for part in key), strict=True)
        assert_equal(mst.ops.StridedSlice(begin_mask, end_mask)(torch.tensor(array), *bounds), array[key], key)


@seeded
def test_gather_is_take(seed):
    for rng, array, _ in draws(seed):
        axis = int(rng.integers(-array.ndim, array.ndim))
        indices = rng.integers(-array.shape[axis], array.shape[axis], rng.integers(1, 4, rng.integers(3)), "int32")
        picked = mst.ops.gather(torch.tensor(array), torch.tensor(indices), axis)
        assert_equal(picked, array.take(indices, axis), (indices, axis))


def test_a_write_may_overlap_its_source():
    x = torch.arange(4)
    mst.indexed(x)[1:] = x[:3]
    assert x.tolist() == [0, 0, 1, 2]
    mst.indexed(x)[::-1] = x
    assert x.tolist() == [2, 1, 0, 0]


def test_a_write_reaches_a_parameter_through_a_view():
    param = mst.parameter(np.zeros((2, 2), "float32"))
    mst.indexed(param[1])[0] = 3
    assert param.tolist() == [[0, 0], [3, 0]]


def test_a_nested_list_indexes_several_axes():
    assert mst.indexed(torch.arange(6).reshape(2, 3))[[[1, 0], [0, 2]]].tolist() == [3, 2]


def test_too_many_indices_are_refused():
    with pytest.raises(IndexError, match="Too many indices"):
        mst.indexed(torch.zeros(2))[0, ::-1]


@pytest.mark.parametrize("value", [[1, 2], "ab", {"key": 1}])
def test_other_values_keep_their_own_subscripts(value):
    assert mst.indexed(value) is value


def test_an_array_keeps_numpys_subscripts_and_takes_tensors():
    array = np.arange(4.0)
    mst.indexed(array)[torch.tensor([0, 1])] = torch.tensor(7.0)
    assert mst.indexed(array)[::-1].base is array and array.tolist() == [7, 7, 2, 3]

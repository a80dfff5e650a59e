"""What a case should give: MindSpore's recorded answer, or that of the case's NumPy formula."""

import functools
import inspect

import numpy as np

from .observe import build, cotangent, describe, describe_array, flatten, load_recording

# MindSpore's CPU tanh alone is up to 4.7e-5 from exact.
TOLERANCE = {"rtol": 1e-4, "atol": 5e-5}
HALF_TOLERANCE = {"float16": {"rtol": 4e-3, "atol": 4e-3}, "bfloat16": {"rtol": 3e-2, "atol": 3e-2}}
STEP = 1e-6

recording = functools.cache(load_recording)


def recorded(family, case):
    assert case.key in recording(family), f"no recorded answer: run `python -m tests.conformance.record {family}`"
    return recording(family)[case.key]


def from_formula(case, cell_class, side):
    """Only the entries that a formula can know. It gets float64 inputs when it is differenced."""
    net, _ = build(case, cell_class, side)
    weights = {name: np.array(param.tolist(), "float32") for name, param in side.parameters(net)}
    inputs = dict(zip(case.inputs, case.arrays(), strict=True))

    def evaluate(inputs, weights):
        extra = {"weights": weights} if "weights" in inspect.signature(case.numpy).parameters else {}
        return case.numpy(**{name: array.copy() for name, array in inputs.items()}, **extra)

    def is_float(value):
        return isinstance(value, np.ndarray | np.generic) and value.dtype.kind == "f"

    output = evaluate(inputs, weights)
    expected = {"output": describe(output, None)}
    if not case.grad or not any(map(is_float, flatten(output))):
        return expected

    wide = {name: array.astype("float64") if is_float(array) else array for name, array in inputs.items()}
    wide_weights = {name: array.astype("float64") for name, array in weights.items()}

    def total():
        outputs = filter(is_float, flatten(evaluate(wide, wide_weights)))
        return sum((y * cotangent(i, y.shape)).sum() for i, y in enumerate(outputs))

    def difference(array):
        slopes = np.zeros(array.shape)
        for index in np.ndindex(array.shape):
            centre = array[index]
            array[index] = centre + STEP
            above = total()
            array[index] = centre - STEP
            slopes[index] = (above - total()) / (2 * STEP)
            array[index] = centre
        return slopes

    trainable = [name for name, param in side.parameters(net) if param.requires_grad]
    of_inputs = [describe_array(difference(wide[name]), str(x.dtype)) for name, x in inputs.items() if is_float(x)]
    if of_inputs or trainable:
        expected["input_grads"] = of_inputs
        expected["weight_grads"] = [[name, difference(wide_weights[name]).ravel().tolist()] for name in trainable]
    return expected


def tolerance_for(case):
    """A case that computes in half precision anywhere is held to half precision's accuracy."""
    text = case.key + case.prelude
    return next((HALF_TOLERANCE[name] for name in ("bfloat16", "float16") if name in text), TOLERANCE)


def assert_same(actual, expected, tolerance, where="result"):
    if isinstance(expected, dict):
        assert isinstance(actual, dict) and expected.keys() <= actual.keys(), f"{where}: {actual} != {expected}"
        for key in expected:
            assert_same(actual[key], expected[key], tolerance, f"{where}.{key}")
    elif isinstance(expected, list):
        assert isinstance(actual, list) and len(actual) == len(expected), f"{where}: {actual} != {expected}"
        if expected and all(type(item) is float for item in expected + actual):
            np.testing.assert_allclose(actual, expected, **tolerance, err_msg=where)
            return
        for index, pair in enumerate(zip(actual, expected, strict=True)):
            assert_same(*pair, tolerance, f"{where}[{index}]")
    elif type(expected) is float and type(actual) is float:
        np.testing.assert_allclose(actual, expected, **tolerance, err_msg=where)
    else:
        assert type(actual) is type(expected) and actual == expected, f"{where}: {actual!r} != {expected!r}"

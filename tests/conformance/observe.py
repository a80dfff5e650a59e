"""Run a case under either framework, and describe what happened as JSON data."""

import json
from pathlib import Path

import numpy as np

from .case import generator

RECORDED = Path(__file__).parents[2] / "fixtures" / "recorded"


def load_recording(family):
    path = RECORDED / f"{family}.json"
    return json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}


def describe_array(array, dtype=None):
    array = np.asarray(array)
    flat = array.ravel()
    if array.dtype.kind == "c":
        flat = np.stack([flat.real, flat.imag], -1).ravel()
    data = [float(f"{item:.7g}") for item in flat.tolist()] if flat.dtype.kind == "f" else flat.tolist()
    return {"dtype": dtype or str(array.dtype), "shape": list(array.shape), "data": data}


def describe(value, side):
    if isinstance(value, (tuple, list)):
        return [describe(item, side) for item in value]
    if isinstance(value, dict):
        return {"items": [[key, describe(item, side)] for key, item in value.items()]}
    if isinstance(value, (np.ndarray, np.generic)):
        return describe_array(value) if side is None else {"numpy": describe_array(value)}
    if value is None or isinstance(value, (bool, int, float, str)):
        return value
    return side.describe(value)


def flatten(value):
    if isinstance(value, dict):
        value = list(value.values())
    return [leaf for item in value for leaf in flatten(item)] if isinstance(value, (tuple, list)) else [value]


def cotangent(index, shape):
    """Weights for an output, since a plain sum would hide faults such as a transposed gradient."""
    return np.asarray(generator(f"cotangent {index}").uniform(-1, 1, int(np.prod(shape))).reshape(shape), np.float32)


def draw_weight(name, shape):
    # Drawn flat, so that a 1-D kernel is the same with and without MindSpore's unit height.
    low, high = (0.5, 1.5) if "variance" in name or "running_var" in name else (-1.0, 1.0)
    return generator(name).uniform(low, high, int(np.prod(shape))).reshape(shape).astype(np.float32)


def build(case, cell_class, side):
    net = cell_class()
    for name, param in side.parameters(net):
        if side.is_float(param):
            side.assign(param, draw_weight(name, tuple(param.shape)))
    side.set_train(net, case.train)
    return net, [side.tensor(array) for array in case.arrays()]


def observe(case, cell_class, side):
    net, inputs = build(case, cell_class, side)
    output = net(*inputs)
    seen = {"output": describe(output, side)}
    if side.parameters(net):
        seen["parameters"] = [[name, side.describe(param)["data"]] for name, param in side.parameters(net)]
    if not case.grad or not any(map(side.is_float, flatten(output))):
        return seen

    net, inputs = build(case, cell_class, side)
    positions = tuple(index for index, x in enumerate(inputs) if side.is_float(x))
    weights = [(name, param) for name, param in side.parameters(net) if param.requires_grad and side.is_float(param)]
    if positions or weights:
        of_inputs, of_weights = side.gradients(net, inputs, positions, [param for _, param in weights])
        seen["input_grads"] = describe(of_inputs, side)
        seen["weight_grads"] = [[weights[i][0], side.describe(grad)["data"]] for i, grad in enumerate(of_weights)]
    return seen

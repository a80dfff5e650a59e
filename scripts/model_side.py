"""One side of compare_model.py: `python model_side.py mindspore|torch FOLDER MODULE:EXPRESSION GAIN INPUT...`."""

import functools
import importlib
import os
import sys

import numpy as np


def build(model):
    module, _, expression = model.partition(":")
    sys.argv, sys.path[0] = sys.argv[:1], os.getcwd()
    return eval(expression, vars(importlib.import_module(module)))


def draw_input(rng, spec):
    dims, _, limit = spec.partition(":")
    shape = [int(size) for size in dims.split(",") if size]
    return rng.randint(0, int(limit), shape).astype(np.int32) if limit else rng.normal(size=shape).astype(np.float32)


def draw_weight(rng, name, shape, gain):
    """Default weights hide faults: a zero bias or a unit variance matches even if it was never loaded."""
    if name.endswith(("gamma", "variance")):
        return rng.uniform(0.5, 1.5, shape)
    if len(shape) < 2:
        return rng.normal(0, 0.1, shape)
    return rng.normal(0, gain * np.prod(shape[1:]) ** -0.5, shape)


def flatten(value):
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, (tuple, list)):
        return [leaf for item in value for leaf in flatten(item)]
    return [value] if hasattr(value, "dtype") else []


def cotangent(index, shape):
    return np.asarray(np.random.RandomState(index).normal(size=tuple(shape)), np.float32)


def is_float(value):
    return "float" in str(value.dtype).lower()


def mindspore_side(model, arrays, checkpoint, gain):
    import mindspore as ms

    net, rng = build(model), np.random.RandomState(1)
    net.set_train(False)
    for param in filter(is_float, net.get_parameters()):
        if param.requires_grad or "moving_" in param.name or param.name.endswith(("gamma", "beta")):
            param.set_data(ms.Tensor(np.asarray(draw_weight(rng, param.name, param.shape, gain)), param.dtype))
    if not net.trainable_params():
        sys.exit("The model has no trainable parameters, so there are no weights or gradients to compare")
    ms.save_checkpoint(net, checkpoint)
    stored = ms.load_checkpoint(checkpoint)
    for param in net.get_parameters():  # parameters that share a name share one entry
        param.set_data(ms.Tensor(stored[param.name].asnumpy()))
    inputs, weights = [ms.Tensor(array) for array in arrays], list(filter(is_float, net.trainable_params()))

    def weighted():
        outputs = flatten(net(*inputs))
        parts = [(y * ms.Tensor(cotangent(i, y.shape))).sum() for i, y in enumerate(outputs) if is_float(y)]
        return sum(parts[1:], parts[0]), tuple(outputs)

    (_, outputs), grads = ms.value_and_grad(weighted, None, weights, has_aux=True)()
    return [y.asnumpy() for y in outputs], [(param.name, grads[i].asnumpy()) for i, param in enumerate(weights)]


def torch_side(model, arrays, checkpoint):
    import torch

    import mstorch.runtime as mst

    net = build(model).eval()
    missing, unused = mst.load_param_into_net(net, mst.load_checkpoint(checkpoint), strict_load=True)
    if missing or unused:
        sys.exit(f"Not in the checkpoint: {missing[:10]}. Not in the model: {unused[:10]}")
    weights = list(filter(is_float, mst.trainable_params(net)))
    outputs = flatten(net(*map(torch.from_numpy, arrays)))
    sum((y * mst.tensor(cotangent(i, y.shape))).sum() for i, y in enumerate(outputs) if is_float(y)).backward()
    grads = [(mst.name_of(w), mst.to_numpy(torch.zeros_like(w) if w.grad is None else w.grad)) for w in weights]
    return [mst.to_numpy(y) for y in outputs], grads


def main():
    framework, folder, model, gain, *specs = sys.argv[1:]
    rng = np.random.RandomState(0)
    np.random.seed(0)  # for constants that the model draws itself
    side = functools.partial(mindspore_side, gain=float(gain)) if framework == "mindspore" else torch_side
    outputs, grads = side(model, [draw_input(rng, spec) for spec in specs], os.path.join(folder, "weights.ckpt"))
    arrays = {f"output {index}": y for index, y in enumerate(outputs)}
    arrays.update({f"gradient {index} ({name})": grad for index, (name, grad) in enumerate(grads)})
    np.savez(os.path.join(folder, f"{framework}.npz"), **arrays)


if __name__ == "__main__":
    main()

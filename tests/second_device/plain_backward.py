"""PyTorch code trains converted cells with `backward()`, which runs their code on autograd's own thread.

Each check gives the same gradients on the default device as on the CPU.
"""

import json
import threading

import torch

import mstorch.runtime as mst

threads = set()


def offsets():
    threads.add(threading.get_ident())
    return torch.tensor([0.5, -0.5]) + mst.ops.ones(2)


class Layer(mst.Module):
    def __init__(self):
        super().__init__()
        self.weight = mst.Parameter(torch.tensor([0.7, -0.4]), name="weight")

    def forward(self, x):
        return torch.sigmoid(x * self.weight + offsets())


class Hooked(Layer):
    def forward(self, x):
        hidden = super().forward(x)
        mst.register_hook(hidden, lambda grad: grad * offsets())
        return hidden * 2


class Surrogate(mst.Module):
    def forward(self, x):
        return torch.round(x)

    def bprop(self, x, out, dout):
        slope = mst.grad(lambda x: (torch.sin(x) * offsets()).sum())
        return (mst.grad(lambda x: slope(x).square().sum())(x) * dout,)


class Assigning(Layer):
    def forward(self, x):
        first = super().forward(x)
        mst.ops.assign(self.weight, self.weight.detach() * 2)
        return first * super().forward(x)


class Penalized(Layer):
    def forward(self, x):
        return mst.grad(super().forward)(x).square()


class OwnGradient(Layer):
    """Inside a gradient function, the gradient that this takes is itself differentiated."""

    def forward(self, x):
        return mst.grad(super().forward, None, [self.weight])(x)[0] * x


def recomputed(cell):
    cell.recompute()
    return cell


def inside_a_gradient_function():
    net = recomputed(OwnGradient())
    return net, mst.grad(lambda x: net(x).square().sum())


def alone(net):
    return net, net


CHECKS = {
    "hook": lambda: alone(Hooked()),
    "bprop": lambda: alone(torch.nn.Sequential(Layer(), Surrogate())),
    "replay": lambda: alone(recomputed(Layer())),
    "replayed casts": lambda: alone(torch.nn.Sequential(Layer(), recomputed(Layer().to_float(torch.bfloat16)))),
    "replayed assignment": lambda: alone(recomputed(Assigning())),
    "replayed penalty": lambda: alone(recomputed(Penalized())),
    "replay of a nested gradient function": inside_a_gradient_function,
}


def gradients(check):
    net, function = check()
    function(torch.tensor([0.3, 1.2])).sum().backward()
    return [weight.grad.cpu() for weight in net.parameters()]


for name, check in CHECKS.items():
    found = gradients(check)
    with torch.device("cpu"):
        torch.testing.assert_close(found, gradients(check), msg=lambda text, name=name: f"{name}: {text}")
    assert all(grad.all() for grad in found), name
print(json.dumps({"threads": len(threads)}))

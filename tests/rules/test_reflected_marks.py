"""A primitive that reflection may mark is not inlined."""

import pytest
import torch

from ..support import convert, load_module

PROGRAM = """
import inspect
from mindspore import nn, ops

class Net(nn.Cell):
    def __init__(self):
        super().__init__()
        self.exp = ops.Exp()

    def construct(self, x):
        return self.exp(x).sin()

def mark(net, names):
    {}
"""


@pytest.mark.parametrize(
    "marking",
    [
        "for name in names: getattr(net, name).recompute()",
        "for name in names: found = getattr(net, name, None); found.recompute()",
        "[each.recompute() for each in [getattr(net, name) for name in names]]",
        "[each.recompute() for name, each in vars(net).items() if name in names]",
        "[each.recompute() for each in net.__dict__.values() if isinstance(each, ops.Primitive)]",
        "[each.recompute() for name, each in inspect.getmembers(net) if name in names]",
        "for each in net._primitives.values(): each.recompute()",
    ],
)
def test_the_mark_takes_effect(marking):
    module = load_module(convert(PROGRAM.format(marking)).text)
    net, x, saved = module.Net(), torch.ones(3, requires_grad=True), []
    module.mark(net, ["exp"])
    with torch.autograd.graph.saved_tensors_hooks(saved.append, lambda x: x):
        net(x)
    assert len(saved) == 1
    assert saved[0] is x


def test_marking_cells_leaves_primitives_inlined():
    assert "self.exp" not in convert(PROGRAM.format("for cell in net.cells(): cell.recompute()")).text

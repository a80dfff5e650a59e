"""Where no conversion is exact, the line gets a warning."""

import pytest
import torch

import mstorch.runtime as mst

from ...support import convert

NET = """
import operator
from operator import attrgetter
import mindspore as ms
from mindspore import nn, ops

class Rounding(nn.Cell):
    def bprop(self, x, out, dout):
        return (dout,)

class Net(nn.Cell):
    def __init__(self):
        super().__init__()
        self.norm = nn.BatchNorm2d(2)
        self.line = nn.Conv1d(1, 1, 3)
        self.rounding = Rounding()
        self.gain = ms.Parameter(ops.ones(2))
        self.parts = {"a": ops.ones(2)}

    def construct(self, x, index):
        %s
"""


@pytest.mark.parametrize(
    ("line", "mode", "code"),
    [
        ("return x * self.gain.data", "pynative", "MST301"),
        ("rows = x[index]; rows[:, 0] = 1.0", "pynative", "MST302"),
    ],
)
def test_a_difference_is_reported_at_its_line(line, mode, code):
    findings = convert(NET % line, mode=mode).findings
    assert [(each.line, each.code.value) for each in findings] == [(NET.count("\n"), code)]


@pytest.mark.parametrize(
    "line",
    [
        "return ops.zeros(self.line.weight.shape)",
        "return self.norm.construct(x)",
        "return ms.grad(lambda x: x * index)(x)",
        "return ms.grad(lambda y: y * x.shape[0])(x)",
        "return ms.grad(lambda y: y * x, None, self.gain)(x)",
        "return operator.iadd([1], [2]), operator.add(x, x), index.iadd(x)",
        "return operator.methodcaller('lower'), attrgetter('shape')",
    ],
)
def test_a_like_form_that_keeps_its_meaning_is_not_reported(line):
    assert convert(NET % line).findings == []


CUBE = torch.arange(24.0).reshape(2, 3, 4)


@pytest.mark.filterwarnings("error")
def test_strided_slice_is_as_documented_where_mindspores_cpu_kernel_is_not():
    assert mst.ops.StridedSlice(ellipsis_mask=1)(CUBE, (0, 1), (0, 4), (1, 2)).equal(CUBE[..., 1::2])
    assert mst.ops.StridedSlice(ellipsis_mask=1, shrink_axis_mask=2)(CUBE, (0, 1), (0, 2), (1, 1)).equal(CUBE[..., 1])
    assert mst.ops.strided_slice(CUBE, (0, 1), (1, 2), (1, 1), new_axis_mask=1, end_mask=2).equal(CUBE[None, 1:])


@pytest.mark.parametrize("gradients", [0, 1])
def test_the_overflow_flag_warns_when_it_has_watched_nothing(gradients, recwarn):
    status = mst.ops.NPUAllocFloatStatus()()
    mst.ops.NPUClearFloatStatus()(status)
    for _ in range(gradients):
        mst.grad(torch.log)(torch.zeros(()))
    mst.ops.NPUGetFloatStatus()(status)
    assert (status.tolist(), [each.filename for each in recwarn]) == ([gradients] * 8, [__file__] * (1 - gradients))


def test_sgd_notices_a_momentum_that_was_switched_on_behind_its_back():
    optimizer = mst.nn.SGD([mst.parameter([1.0], "w")])
    optimizer.momentum.data.fill_(0.9)
    with pytest.raises(RuntimeError, match=r"use ops\.assign"):
        optimizer((torch.ones(1),))


@pytest.mark.parametrize(
    ("layer", "name", "value"), [("Dense(2, 2)", "has_bias", False), ("ZeroPad2d(1)", "padding", 2)]
)
def test_a_setting_that_cannot_be_followed_stops_at_its_line(layer, name, value):
    text = convert(f"from mindspore import nn\nlayer = nn.{layer}\nlayer.{name} = {value}\n").text
    with pytest.raises(mst.UnsupportedError, match=name):
        exec(text, {"__name__": "__main__"})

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
        ("self.norm.momentum = 0.03", "pynative", "MST302"),
        ("return self.line.kernel_size[0]", "pynative", "MST302"),
        ("return list(self.norm._params)", "pynative", "MST302"),
        ("self.parts[next(index)] += x", "pynative", "MST302"),
        ("return x * self.gain.data", "pynative", "MST301"),
        ("return self.line.weight.shape[3]", "pynative", "MST302"),
        ("return self.rounding.construct(x)", "pynative", "MST302"),
        ("half = nn.ReLU().to_float(ms.float16); return half.construct(x)", "pynative", "MST302"),
        ("return ms.grad(lambda y: y * x)(x)", "pynative", "MST302"),
        ("slope = ms.value_and_grad(lambda _, y: y * x, (0, 1)); return slope(index, x)", "pynative", "MST302"),
        ("rows = x[index]; rows[:, 0] = 1.0", "pynative", "MST302"),
        ("return operator.iadd(x, 1)", "pynative", "MST302"),
        ("return list(map(operator.imul, index, index))", "pynative", "MST302"),
        ("return operator.methodcaller('transpose', 1, 0)(x)", "pynative", "MST302"),
        ("return sorted(self.trainable_params(), key=attrgetter('name'))", "pynative", "MST302"),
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


def after_ellipsis(x, start, stop):
    return mst.ops.StridedSlice(ellipsis_mask=1)(x, (0, start), (0, stop), (1, 1))


def test_the_cpu_fault_of_strided_slice_warns_at_the_callers_line():
    x = CUBE.clone().requires_grad_()
    with pytest.warns(UserWarning, match="not the documented one") as caught:
        after_ellipsis(x, 1, 2).sum().backward()
    assert [(each.filename, each.lineno) for each in caught] == [(__file__, after_ellipsis.__code__.co_firstlineno + 1)]
    assert x.grad.sum((0, 1)).tolist() == [6, 0, 0, 0]


def test_strided_slice_is_as_documented_where_mindspore_is_undefined():
    with pytest.warns(UserWarning, match="undefined"):
        y = mst.ops.StridedSlice(ellipsis_mask=1, shrink_axis_mask=2)(CUBE.mT, (0, 1), (0, 2), (1, 1))
    assert y.equal(CUBE.mT[..., 1])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("target", "start"), [("Ascend", 1), ("GPU", 1), ("CPU", 0)])
def test_strided_slice_is_silent_where_it_is_as_documented(target, start, monkeypatch):
    monkeypatch.setitem(mst._base.context._settings, "device_target", target)
    assert after_ellipsis(CUBE, start, 2).equal(CUBE[..., start:2])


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

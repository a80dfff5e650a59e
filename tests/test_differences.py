"""Where no conversion is exact, the line gets a warning."""

import pytest

from .support import convert

NET = """
import mindspore as ms
from mindspore import nn, ops

class Net(nn.Cell):
    def __init__(self):
        super().__init__()
        self.norm = nn.BatchNorm2d(2)
        self.line = nn.Conv1d(1, 1, 3)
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
        ("rows = x[index]; rows[:, 0] = 1.0", "pynative", "MST302"),
    ],
)
def test_a_difference_is_reported_at_its_line(line, mode, code):
    findings = convert(NET % line, mode=mode).findings
    assert [(each.line, each.code.value) for each in findings] == [(NET.count("\n"), code)]

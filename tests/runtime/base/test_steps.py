"""A step runs without the default-device mode, on fused kernels, and a scaled one skips its update on the device."""

import ast
import copy
from unittest import mock

import pytest
import torch
from torch.utils._device import _device_constructors

import mstorch.runtime as mst
from mstorch.runtime._base import steps
from mstorch.runtime._base.autograd import function_modes
from mstorch.runtime.nn._training._rule_optimizer import RuleOptimizer

from ...support import ROOT, converted_tree, load_module

SCRIPT = """\
import mindspore as ms
from mindspore import nn, ops


def noise():
    return ops.ones(2)


def batch():
    return ops.zeros(2)


class Net(nn.Cell):
    def __init__(self):
        super().__init__()
        self.scale = ops.eye(2)

    def construct(self, x):
        return x + noise()


if __name__ == "__main__":
    ms.value_and_grad(Net())(batch())
"""
OPTIMIZERS = {
    "Momentum": {"momentum": 0.9, "use_nesterov": True, "weight_decay": 0.1, "loss_scale": 2.0},
    "SGD": {},
    "SGD with momentum": {"momentum": 0.9},
    "Adam": {"eps": 0.1, "weight_decay": 0.1},
    "AdamWeightDecay": {"eps": 0.1, "weight_decay": 0.1},
}


@pytest.fixture
def default_device():
    torch.set_default_device("cpu")
    mst.explicit_devices()
    yield
    mst.explicit_devices(False)
    torch.set_default_device(None)


def modes_in_a_step(during=function_modes):
    seen = []
    mst.grad(lambda x: seen.append(during()) or x)(torch.ones(1))
    return seen[0]


def test_the_mode_is_gone_during_a_step_and_back_after_it(default_device):
    before = function_modes()
    assert modes_in_a_step() == [] and len(before) == 1
    with pytest.raises(ZeroDivisionError):
        modes_in_a_step(lambda: 1 / 0)
    assert function_modes() == before
    mst.explicit_devices(False)
    assert modes_in_a_step() == before


def test_a_device_block_wins_outside_and_inside(default_device):
    def inside():
        with torch.device("meta"):
            return mst.ops.ones(1), mst.tensor([1.0]), mst.mint.randn(1)

    assert all(x.is_meta for x in modes_in_a_step(inside))
    with torch.device("meta"):
        assert modes_in_a_step(lambda: torch.ones(1)).is_meta


def test_the_converter_names_the_device_where_a_step_can_reach():
    text = converted_tree({"main.py": SCRIPT})["main.py"]
    assert "torch.ones(2, device=mst.current_device())" in text and "mst.explicit_devices()" in text
    assert "torch.zeros(2)" in text and text.count("device=") == 2  # the other is in the comment
    assert "device" not in converted_tree({"main.py": SCRIPT.replace("ms.value_and_grad", "")})["main.py"]


@pytest.mark.parametrize(
    ("line", "is_all_seen"),
    [
        ("import numpy, os, helper", True),
        ("import torch", False),
        ("import mindcv", False),
        ("from installed.layers import positions", False),
        ("from .excluded import positions", False),
        ("import importlib; importlib.import_module(input())", False),
    ],
)
def test_steps_keep_the_default_if_they_may_reach_other_code(line, is_all_seen):
    text = converted_tree({"main.py": "import shared\n" + SCRIPT, "shared.py": line, "helper.py": ""})["main.py"]
    assert ("mst.explicit_devices()" in text) == is_all_seen


def test_a_cast_of_what_may_be_a_number_gets_the_steps_device():
    source = SCRIPT.replace("ops.ones(2)", "ops.cast(OPTIONS.get(0, 1), ms.float32)") + "OPTIONS = eval('{}')\n"
    noise = load_module(converted_tree({"main.py": source})["main.py"]).noise
    with mock.patch.object(steps._step, "device", torch.device("meta")):
        assert noise().is_meta


def test_the_runtime_gives_each_factory_a_device():
    """`device=step_device()` is the default device."""
    names = {f"torch.{function.__name__}" for function in _device_constructors()}
    on_any_device = ("devices.py", "platform.py", "_meshes.py", "script.py", "init/_base.py", "_plain/values.py")
    bare = [
        f"{path}:{node.lineno}"
        for path in (ROOT / "runtime").rglob("*.py")
        if not path.as_posix().endswith(on_any_device) and any(f"{name}(" in path.read_text() for name in names)
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute)
        if f"{getattr(node.func.value, 'id', '')}.{node.func.attr}" in names
        if not any(keyword.arg in ("device", None) for keyword in node.keywords)
    ]
    assert bare == []


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_a_fused_update_equals_the_rule_and_skips_an_overflow_unread(name):
    torch.manual_seed(0)
    start, x = mst.nn.Dense(3, 2), torch.randn(4, 3)

    def trained(may_read):
        net = copy.deepcopy(start)
        optimizer = getattr(mst.nn, name.split()[0])(net.trainable_params(), [0.1, 0.2, 0.3, 0.4], **OPTIMIZERS[name])
        step = mst.nn.TrainOneStepWithLossScaleCell(net, optimizer, mst.nn.DynamicLossScaleUpdateCell(8.0, 2, 2))
        step(x)
        with mock.patch.object(torch.Tensor, "__bool__", torch.Tensor.__bool__ if may_read else None):
            overflows = [step(batch)[1] for batch in (x, x * torch.inf, x.mT.contiguous().mT)]
        assert [each.item() for each in overflows] == [False, True, False]
        return step.state_dict()

    with mock.patch.object(RuleOptimizer, "_fused", return_value=None):
        expected = trained(may_read=True)
    torch.testing.assert_close(trained(may_read=False), expected)


def test_a_weight_with_other_strides_takes_the_rule():
    weight = mst.parameter(torch.zeros(2, 3), "w")
    weight.data = torch.zeros(3, 2).mT
    gradient = torch.arange(6.0).reshape(2, 3)
    mst.nn.Momentum([weight], 1.0, 0.9)((gradient,))
    assert torch.equal(weight, -gradient)

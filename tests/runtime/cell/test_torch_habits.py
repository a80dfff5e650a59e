"""The meta device, fusion and `backward()` on converted models: the same numbers, or a message."""

import copy
import io
import warnings

import numpy as np
import pytest
import torch
from torch.nn.utils import fuse_conv_bn_eval, fuse_linear_bn_eval

import mstorch.runtime as mst

from ...support import convert, load_module

SOURCE = """
    import mindspore as ms
    import numpy as np
    from mindspore import nn, ops

    class Offset(nn.Cell):
        def __init__(self):
            super().__init__()
            self.table = ms.Tensor(np.arange(3.0), ms.float32)

        def construct(self, x):
            return x + self.table + ms.Tensor([1.0, 2.0, 3.0])

    class Net(nn.Cell):
        def __init__(self, norm=nn.BatchNorm2d):
            super().__init__()
            self.conv = nn.Conv2d(2, 2, 3, stride=2)
            self.norm = norm(2)
            self.stock = nn.SequentialCell([nn.BatchNorm2d(2), Offset()])
            self.scales = [ops.ones(3) * 2, {"shift": ops.ones(3) / 4}]

        def construct(self, x):
            return self.stock(self.norm(self.conv(x))) * self.scales[0] + self.scales[1]["shift"]
"""
X = torch.linspace(-1, 1, 144).reshape(2, 2, 6, 6)


@pytest.fixture(scope="module")
def build():
    return load_module(convert(SOURCE).text).Net


def drawn(net):
    for value in net.state_dict().values():
        value.copy_(torch.rand(value.shape) + 0.5)
    return net


def from_meta(build, state, assign):
    with torch.device("meta"):
        twin = build()
    (twin if assign else twin.to_empty(device="cpu")).load_state_dict(state, assign=assign)
    return twin


@pytest.mark.parametrize("assign", [True, False])
def test_a_model_from_the_meta_device_gets_all_that_forward_reads(build, assign):
    net, file = drawn(build()), io.BytesIO()
    torch.save(net.state_dict(), file)
    state = torch.load(io.BytesIO(file.getvalue()))
    assert not any("table" in key or "scales" in key for key in state)
    assert torch.equal(from_meta(build, state, assign)(X), net(X))


@pytest.mark.parametrize("assign", [True, False])
def test_bare_keys_load_strictly_and_name_the_constants_that_they_cannot_bring(build, assign):
    net = drawn(build())
    bare, twin = dict(net.state_dict()), build().to_empty(device="cpu")
    twin.load_state_dict(bare)
    assert torch.equal(twin(X), net(X))
    with pytest.raises(RuntimeError, match=r'Missing key\(s\) in state_dict: "scales"\.'):  # the table has its array
        from_meta(build, bare, assign)


def test_weights_that_only_a_plain_list_holds_are_not_left_empty():
    def build():
        net = mst.Module()
        net.listed, net.hidden = torch.nn.Linear(1, 1), [torch.nn.Linear(1, 1)]
        return net

    with pytest.raises(RuntimeError, match=r"Module\.hidden"):
        from_meta(build, build().state_dict(), assign=False)


def test_fusion_gives_a_layer_its_bias(build):
    net = drawn(build())
    torch.testing.assert_close(fuse_conv_bn_eval(net.conv, net.norm)(X), net.norm(net.conv(X)))
    dense, norm = mst.nn.Dense(6, 2, has_bias=False), drawn(mst.nn.BatchNorm1d(2))
    torch.testing.assert_close(fuse_linear_bn_eval(dense, norm)(X[0, 0]), norm(dense(X[0, 0])))


def test_a_bias_that_converted_code_adds_stays_unused(build):
    conv = build().conv
    expected = conv(X)
    conv.bias = mst.parameter(torch.ones(2))
    assert torch.equal(conv(X), expected)


def test_a_stock_norm_keeps_its_mode_when_another_cell_takes_it(build):
    net, holder = build(), mst.Module()
    assert type(net.stock[0]) is torch.nn.BatchNorm2d and not any(each.training for each in net.modules())
    holder.part = copy.deepcopy(net.train().stock)
    assert holder.part.training and holder.part[0].training


@pytest.mark.parametrize(
    ("use", "warns"),
    [
        (lambda net: net(X).sum().backward(), True),
        (lambda net: net.stock(X[..., :3].clone().requires_grad_()).sum().backward(), True),
        (lambda net: net(X), False),
        (lambda net: net.eval()(X).sum().backward(), False),
        (lambda net: net.train()(X).sum().backward(), False),
        (lambda net: mst.grad(net, None, net.trainable_params())(X), False),
    ],
)
def test_training_in_the_mode_that_nobody_chose_is_said_once(build, use, warns):
    with warnings.catch_warnings(record=True) as caught, torch.enable_grad():
        warnings.simplefilter("default")
        use(build()), use(build())
    assert sum("model.train()" in str(each.message) for each in caught) == warns


def test_numbers_and_arrays_stay_in_one_graph():
    def run(x):
        return mst.ops.maximum(x, 1.5), mst.tensor(np.ones(3))

    x = torch.arange(3)
    torch.testing.assert_close(torch.compile(run, backend="eager", fullgraph=True)(x), run(x))


def test_graph_mode_gives_a_stock_norms_statistics_a_zero_gradient(build):
    stock, x = build().stock, X[..., :3]
    mst.set_context(mode=mst.GRAPH_MODE)
    try:
        mean, variance, gamma, _ = mst.grad(stock, None, list(mst.get_parameters(stock)))(x)
    finally:
        mst._base.context._settings.clear()
    assert gamma.any() and not (mean.any() or variance.any())

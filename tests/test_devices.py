"""Everything lands on the chosen device. The meta device shows that without a GPU."""

import pytest
import torch

import mstorch.runtime as mst
from mstorch.runtime import _devices

from .support import NoStrayTensors, convert, load_module

CONSTANTS = """
import numpy as np
import mindspore as ms
from mindspore import Tensor, nn, ops


class Net(nn.Cell):
    def __init__(self):
        super().__init__()
        self.scale = Tensor([1.0, 2.0])
        self.anchors = [Tensor([1.0, 2.0]), Tensor([3.0, 4.0])]
        self.unlisted = [nn.Dense(2, 2)]
        self.ones = ops.Ones()
        self.norm = nn.BatchNorm1d(2)

    def construct(self, x):
        x = self.norm(x) * self.scale + self.anchors[0] + self.unlisted[0](x)
        x = x + Tensor(np.ones(2), ms.float32) + Tensor([1.0, 2.0]) + self.ones((2,), ms.float32) + ops.zeros((2,))
        x = x + ms.numpy.arange(2) + ops.eye(2, 2, ms.float32)
        return x + ops.UniformReal()((2,)) + ops.tuple_to_array((1.0, 2.0))
"""


@pytest.fixture(autouse=True)
def default_device():
    _devices.notice.cache_clear()
    yield
    torch.set_default_device(None)
    mst._context._settings.clear()


@pytest.fixture
def meta(monkeypatch):
    monkeypatch.setenv("MSTORCH_DEVICE", "meta")
    mst.set_context(device_target="Ascend")
    with NoStrayTensors():
        yield


def train_one_step(net, x):
    step = mst.nn.TrainOneStepCell(net, mst.nn.Momentum(net.trainable_params(), [0.1, 0.2], 0.9)).train()
    return [step(x), *step.parameters(), *step.buffers()]


def test_a_training_step_stays_on_the_device(meta, demo_model):
    net = demo_model.Transformer(vocabulary=8, length=4)
    assert all(x.is_meta for x in train_one_step(net, mst.tensor([[1, 2, 3, 4]])))


def test_constants_and_host_batches_land_on_the_device(meta):
    net = load_module(convert(CONSTANTS).text).Net()
    assert all(x.is_meta for x in train_one_step(net, torch.ones(2, 2, device="cpu")))


def test_constants_follow_a_module_that_is_moved():
    net = load_module(convert(CONSTANTS).text).Net().to("meta")
    with NoStrayTensors():
        assert net(torch.ones(2, 2, device="meta")).is_meta


def test_without_cuda_an_accelerator_means_the_cpu_with_one_notice(monkeypatch, capsys):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    mst.set_context(device_target="Ascend", device_id=3)
    mst.set_context(device_target="GPU")
    assert capsys.readouterr().err.count("runs on the CPU") == 1
    assert (mst.tensor(1).device.type, mst.get_context("device_target")) == ("cpu", "GPU")
    assert torch.overrides._get_current_function_mode_stack() == []


@pytest.mark.parametrize(("environment", "index"), [({}, 1), ({"LOCAL_WORLD_SIZE": "4", "LOCAL_RANK": "3"}, 3)])
def test_each_rank_takes_its_own_cuda_device(environment, index, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 4)
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    assert _devices.device_for("Ascend", device_id=1) == torch.device("cuda", index)


@pytest.mark.gpu
def test_ascend_means_cuda_and_nccl(cuda):
    mst.set_context(device_target="Ascend")
    mst.communication.init()
    try:
        net = load_module(convert(CONSTANTS).text).Net()
        assert all(x.is_cuda for x in train_one_step(net, mst.tensor([[1.0, 2.0], [3.0, 5.0]])))
        assert "nccl" in torch.distributed.get_backend()
        assert mst.ops.AllReduce()(mst.tensor([2.0])).tolist() == [2.0]
    finally:
        mst.communication.release()


@pytest.mark.gpu
@pytest.mark.parametrize("optimizer", ["Momentum", "Adam", "AdamWeightDecay"])
def test_a_training_step_does_not_wait_for_the_device(optimizer, cuda, demo_model):
    mst.set_context(device_target="GPU")
    net, tokens = demo_model.Transformer(vocabulary=8, length=4), mst.tensor([[1, 2, 3, 4]])
    with_loss = mst.nn.WithLossCell(lambda x: net(x).flatten(0, 1), mst.nn.CrossEntropyLoss())
    step = mst.nn.TrainOneStepCell(with_loss, getattr(mst.nn, optimizer)(net.trainable_params(), [0.1, 0.2], 0.9))
    net.train()
    step(tokens, tokens[0].int())
    torch.cuda.set_sync_debug_mode("error")
    try:
        loss = step(tokens, tokens[0].int())
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert loss.isfinite()

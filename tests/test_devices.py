"""Everything lands on the chosen device. The meta device shows that without a GPU."""

import functools

import pytest
import torch
from torch.overrides import TorchFunctionMode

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


# Each is given Python numbers, which the runtime needs on the device.
WITH_NUMBERS = {
    "tensor": lambda x: mst.tensor(2.5, torch.float16),
    "cast": lambda x: mst.ops.cast(1e9, torch.float16),
    "item assignment": lambda x: mst.indexed(x).__setitem__((0, x[0].long()), 7),
    "assign_add": lambda x: mst.ops.assign_add(x[0, :1], 1),
    "one_hot": lambda x: mst.nn.OneHot(depth=3)(x.int()),
    "full_like": lambda x: mst.numpy.full_like(x, 2),
}
WITH_SEQUENCES = {
    "tensor of a list": lambda x: mst.tensor([1.0, 2.0]),
    "bucketize": lambda x: mst.ops.bucketize(x, [0.0, 1.0]),
    "box decoding": lambda x: mst.ops.BoundingBoxDecode((10, 20))(x, x),
    "edge padding": lambda x: mst.numpy.pad(x, 1, "edge"),
    "dyn_shape": mst.ops.dyn_shape,
}
OPTIMIZERS = {
    name: functools.partial(getattr(mst.nn, name), learning_rate=[0.1, 0.2, 0.3], weight_decay=0.1)
    for name in "SGD ASGD Rprop Adam AdamWeightDecay Lamb AdaMax RMSProp Adagrad Adadelta ProximalAdagrad".split()  # noqa: SIM905
} | {"Momentum": functools.partial(mst.nn.Momentum, learning_rate=0.1, momentum=0.9), "FTRL": mst.nn.FTRL}


class NoHostCopies(TorchFunctionMode):
    def __torch_function__(self, func, types, args=(), kwargs=None):
        result = func(*args, **(kwargs or {}))
        makes_from_data = func in (torch.tensor, torch.as_tensor, torch.Tensor.new_tensor)
        source = next((x for x in args[:1] if isinstance(x, torch.Tensor)), None)
        if makes_from_data or (func is torch.Tensor.to and source.is_cpu):
            assert result.is_cpu, f"{func.__name__} copies from the host"
        return result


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


def second_step(optimizer, model):
    net, tokens = model.Transformer(vocabulary=8, length=4).train(), mst.tensor([[1, 2, 3, 4]])
    with_loss = mst.nn.WithLossCell(lambda x: net(x).flatten(0, 1), mst.nn.CrossEntropyLoss())
    step = mst.nn.TrainOneStepCell(with_loss, OPTIMIZERS[optimizer](net.trainable_params()))
    step(tokens, tokens[0].int())
    return lambda: step(tokens, tokens[0].int())


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_a_training_step_reads_no_value_and_copies_no_constant(optimizer, meta, demo_model):
    step = second_step(optimizer, demo_model)
    with NoHostCopies():
        assert step().is_meta


@pytest.mark.parametrize("name", WITH_NUMBERS)
def test_numbers_are_made_on_the_device(name, meta):
    x = torch.ones(2, 4)
    with NoHostCopies():
        WITH_NUMBERS[name](x)
        with pytest.raises(AssertionError, match="copies from the host"):
            torch.tensor(1.0)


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


@pytest.fixture
def refusing_waits(cuda):
    mst.set_context(device_target="GPU")
    yield functools.partial(torch.cuda.set_sync_debug_mode, "error")
    torch.cuda.set_sync_debug_mode("default")


@pytest.mark.gpu
@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_a_training_step_does_not_wait_for_the_device(optimizer, refusing_waits, demo_model):
    step = second_step(optimizer, demo_model)
    refusing_waits()
    assert step().is_cuda


@pytest.mark.gpu
@pytest.mark.parametrize("name", WITH_NUMBERS | WITH_SEQUENCES)
def test_constants_do_not_wait_for_the_device(name, refusing_waits):
    x = torch.ones(2, 4)
    refusing_waits()
    (WITH_NUMBERS | WITH_SEQUENCES)[name](x)
    with pytest.raises(RuntimeError, match="synchroniz"):
        x.sum().item()

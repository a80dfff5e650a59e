"""Everything lands on the chosen device. The meta device shows that without a GPU."""

import functools
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch.overrides import TorchFunctionMode

import mstorch.runtime as mst
from mstorch.runtime._base import devices as _devices

from ...support import NoStrayTensors, convert, load_module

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
    mst._base.context._settings.clear()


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


def torchrun(rank, ranks):
    sizes = {"WORLD_SIZE": ranks, "LOCAL_WORLD_SIZE": ranks}
    return {"TORCHELASTIC_RUN_ID": "x", "RANK": rank, "LOCAL_RANK": rank, **sizes}


def mpirun(rank, ranks):
    values = {"RANK": rank, "LOCAL_RANK": rank, "SIZE": ranks, "LOCAL_SIZE": ranks}
    return {f"OMPI_COMM_WORLD_{name}": value for name, value in values.items()}


SRUN = {"SLURM_PROCID": 3, "SLURM_LOCALID": 3, "SLURM_STEP_NUM_TASKS": 8}
RANK_TABLE = {"RANK_ID": 1, "RANK_SIZE": 2, "DEVICE_ID": 3}


@pytest.fixture
def card_for(monkeypatch):
    """The card that `set_context` picks, on a machine that only pretends to have any."""

    def choose(cards, environment, **settings):
        chosen = []
        monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: cards)
        monkeypatch.setattr(mst._base.context, "use_device", chosen.append)
        for name, value in {"CUDA_VISIBLE_DEVICES": "", "MSTORCH_DEVICE": "", **environment}.items():
            monkeypatch.setenv(name, str(value))
        mst.set_context(device_target="Ascend", **settings)
        return chosen[0].index

    return choose


@pytest.mark.parametrize(
    ("cards", "environment", "settings", "index"),
    [
        (4, {}, {}, 0),
        (4, {}, {"device_id": 1}, 1),
        (4, {"DEVICE_ID": 2}, {}, 2),
        (4, {"DEVICE_ID": 2}, {"device_id": 0}, 0),
        (4, torchrun(0, 1), {"device_id": 1}, 1),
        (4, torchrun(3, 4), {"device_id": 0}, 3),
        (4, mpirun(2, 4), {}, 2),
        (4, SRUN, {}, 3),
        (4, RANK_TABLE, {}, 3),
        (1, {**SRUN, "CUDA_VISIBLE_DEVICES": 3}, {}, 0),
        (1, {**RANK_TABLE, "CUDA_VISIBLE_DEVICES": 3}, {"device_id": 3}, 0),
    ],
)
def test_each_rank_takes_its_own_card(cards, environment, settings, index, card_for):
    assert card_for(cards, environment, **settings) == index


def test_ranks_that_share_a_machine_are_told_that_one_device_id_is_not_used(card_for, capsys):
    assert card_for(4, torchrun(0, 2), device_id=3) == 0
    assert "not device_id=3" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("cards", "environment", "settings", "message"),
    [
        (2, torchrun(0, 4), {}, "4 ranks were started on this machine, which shows 2 CUDA devices"),
        (1, {**torchrun(0, 2), "CUDA_VISIBLE_DEVICES": 5}, {}, r"shows 1 CUDA device \(CUDA_VISIBLE_DEVICES=5\)"),
        (1, mpirun(0, 2), {}, "2 ranks were started"),
        (2, SRUN, {}, "4 ranks were started"),
        (2, RANK_TABLE, {}, "CUDA device 3, but sees 2"),
        (1, {"CUDA_VISIBLE_DEVICES": 1}, {"device_id": 1}, "CUDA device 1, but sees 1"),
    ],
)
def test_a_missing_card_is_an_error(cards, environment, settings, message, card_for):
    with pytest.raises(ValueError, match=message):
        card_for(cards, environment, **settings)


def in_a_new_thread(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


def test_new_threads_have_the_device_until_the_program_sets_another_default(meta):
    assert in_a_new_thread(lambda: torch.zeros(1)).is_meta
    torch.set_default_device(None)
    assert in_a_new_thread(lambda: torch.zeros(1)).is_cpu
    assert mst.tensor([1.0]).is_cpu


def test_a_thread_that_was_running_makes_its_batches_on_the_device(monkeypatch):
    monkeypatch.setenv("MSTORCH_DEVICE", "meta")
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(mst.tensor, [1.0]).result().is_cpu
        mst.set_context(device_target="GPU")
        assert pool.submit(mst.tensor, [1.0]).result().is_meta


def test_the_profiler_of_threads_keeps_working(monkeypatch):
    calls, outer = [], threading.getprofile()
    monkeypatch.setenv("MSTORCH_DEVICE", "meta")
    threading.setprofile(lambda frame, event, argument: calls.append(frame.f_code.co_name))
    try:
        mst.set_context(device_target="GPU")
        assert in_a_new_thread(lambda: torch.zeros(1)).is_meta
    finally:
        threading.setprofile(outer)
    assert calls[0] == "run" and "<lambda>" in calls


def test_a_thread_gives_up_the_device_before_it_ends():
    """Otherwise torch frees the mode later, and can abort a process that is exiting."""
    program = """if True:
        import os, threading, weakref, torch, mstorch.runtime as mst
        os.environ["MSTORCH_DEVICE"] = "meta"
        mst.set_context(device_target="GPU")
        freed_in = []
        def watch():
            (mode,) = torch.overrides._get_current_function_mode_stack()
            weakref.finalize(mode, lambda: freed_in.append(threading.get_ident()))
        for count in range(1, 21):
            thread = threading.Thread(target=watch)
            thread.start()
            thread.join()
            assert freed_in[count - 1 :] == [thread.ident]
    """
    subprocess.run([sys.executable, "-c", program], check=True, timeout=120)


def test_what_another_thread_computed_earlier_is_a_constant():
    weight = mst.Parameter(torch.tensor([2.0]), name="weight")

    def after_many_nodes():
        return [weight * 3 for _ in range(1000)][-1]

    earlier = in_a_new_thread(after_many_nodes)
    (grad,) = in_a_new_thread(mst.grad(lambda: weight * earlier, None, [weight]))
    assert grad.tolist() == [6.0]


@pytest.fixture
def kernels(monkeypatch):
    def now():
        backends = torch.backends
        return backends.cudnn.allow_tf32, backends.cuda.matmul.allow_tf32, torch.are_deterministic_algorithms_enabled()

    monkeypatch.setenv("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    before = now()
    yield now
    torch.backends.cudnn.allow_tf32, torch.backends.cuda.matmul.allow_tf32 = before[:2]
    torch.use_deterministic_algorithms(before[2])


GPU_CONFIG = {"gpu_config": {"conv_allow_tf32": False, "conv_fprop_algo": "normal"}}
ASCEND_CONFIG = {"ascend_config": {"matmul_allow_hf32": True}}


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"device_target": "GPU"}, (True, False, False)),
        ({"device_target": "GPU", **GPU_CONFIG, **ASCEND_CONFIG}, (False, False, False)),
        ({"device_target": "Ascend", **GPU_CONFIG, **ASCEND_CONFIG}, (True, True, False)),
        ({"device_target": "CPU", **GPU_CONFIG, **ASCEND_CONFIG}, (True, False, False)),
        ({"gpu_config": {"matmul_allow_tf32": True}}, (True, True, False)),
        ({"conv_allow_tf32": False, "deterministic": "ON"}, (False, False, True)),
    ],
)
def test_tf32_and_determinism_take_effect(settings, expected, kernels):
    mst.set_context(**settings)
    assert kernels() == expected
    read = [mst.get_context(key) for key in ("conv_allow_tf32", "matmul_allow_tf32", "deterministic")]
    assert read == [*expected[:2], "ON" if expected[2] else "OFF"]


def test_determinism_can_be_turned_off_again(kernels):
    mst.set_deterministic(True)
    assert kernels()[2]
    mst.set_context(deterministic="OFF")
    assert not kernels()[2]


@pytest.mark.parametrize(
    "settings", [{"deterministic": "on"}, {"gpu_config": {"tf32": True}}, {"gpu_config": {"conv_allow_tf32": "no"}}]
)
def test_a_misspelt_kernel_setting_is_refused(settings):
    with pytest.raises(ValueError, match=r"deterministic|tf32"):
        mst.set_context(**settings)


@pytest.mark.gpu
def test_tf32_changes_a_product_on_cuda(cuda, kernels):
    if torch.cuda.get_device_capability() < (8, 0):
        pytest.skip("needs a card with TF32")
    x = torch.full((256, 256), 1 + 2**-14, device=cuda)
    identity = torch.eye(256, device=cuda)
    assert torch.equal(x @ identity, x)
    mst.set_context(gpu_config={"matmul_allow_tf32": True})
    assert not torch.equal(x @ identity, x)


@pytest.mark.gpu
def test_device_id_chooses_the_card_of_every_thread(cuda):
    last = torch.cuda.device_count() - 1
    try:
        mst.set_context(device_target="GPU", device_id=last)
        assert in_a_new_thread(lambda: (torch.zeros(1).device.index, torch.cuda.current_device())) == (last, last)
    finally:
        torch.cuda.set_device(0)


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

"""Groups and collectives: their numbers on real ranks, and their checks and shapes in one process."""

import pytest
import torch
import torch.distributed as dist
from torch.testing._internal.distributed.fake_pg import FakeStore

import mstorch.runtime as mst
from mstorch.runtime import communication, ops

from ...support import FIXTURES, converted_tree, mstorch, read_tree, write_tree

DOWN, EDGE = [-1, -1, -1, -1, 1, -1, -1, -1], [0, 1, 0, 0]


def test_numbers_and_gradients_on_four_ranks(tmp_path):
    converted = converted_tree(read_tree(FIXTURES / "ranks" / "collectives.py"))
    assert "TODO(mstorch)" not in converted["main.py"]
    script = write_tree(tmp_path, converted) / "main.py"
    done = mstorch("run", "--device", "cpu", "--nproc", 4, script, env={"MSTORCH_TIMEOUT": "100"})
    assert done.returncode == 0, done.stderr


@pytest.fixture
def eight_planned():
    mst.set_auto_parallel_context(device_num=8)
    yield
    mst.reset_auto_parallel_context()
    mst.mint.distributed.destroy_process_group()


@pytest.fixture
def eight_fake(eight_planned):
    dist.init_process_group("fake", store=FakeStore(), rank=0, world_size=8)
    yield
    dist.destroy_process_group()


@pytest.mark.parametrize(
    ("function", "shape"),
    [
        (ops.AllReduce("max"), (8, 16)),
        (ops.AllGather(), (64, 16)),
        (ops.ReduceScatter(), (1, 16)),
        (ops.AlltoAll(8, 1, 0), (64, 2)),
        (ops.Reduce(1), (1,)),
        (ops.CollectiveGather(0), (64, 16)),
        (ops.CollectiveScatter(1), (1, 16)),
        (ops.Send(0, 1), (8, 16)),
        (ops.Receive(0, 1, [3], mst.float32), (3,)),
        (lambda x: ops.Broadcast(1)((x,))[0], (8, 16)),
        (lambda x: ops.NeighborExchange([0], [1, 2], ([2], [3]), ([8, 16],), mst.float32)((x,))[1], (3,)),
        (lambda x: ops.NeighborExchangeV2(DOWN, EDGE, DOWN, EDGE, "NCHW")(x[None, None]), (1, 1, 9, 16)),
    ],
)
def test_meta_tensors_get_shapes_and_gradients_under_a_fake_group(function, shape, eight_fake):
    result, grad = mst.value_and_grad(function)(torch.empty(8, 16, device="meta"))
    assert (result.shape, grad.shape, result.device.type) == (shape, (8, 16), "meta")


def test_a_network_is_built_without_ranks_and_its_groups_follow_each_default_group(eight_planned):
    communication.create_group("pair", [0, 5])
    gather = ops.AllGather("pair")
    assert (gather.rank_size, ops.AllGather().rank_size) == (2, 8)
    assert mst.nn.SyncBatchNorm(2, process_groups=[[0, 1], [2, 3]]).is_global
    with pytest.raises(RuntimeError, match=r"communication.init\(\)"):
        gather(torch.ones(1))
    for _ in range(2):
        dist.init_process_group("fake", store=FakeStore(), rank=0, world_size=8)
        try:
            assert gather(torch.ones(1)).shape == (2,)
        finally:
            dist.destroy_process_group()


def halo(send=DOWN, send_lens=EDGE, receive=DOWN, data_format="NCHW"):
    return ops.NeighborExchangeV2(send, send_lens, receive, EDGE, data_format)(torch.ones(1, 1, 2, 2))


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (TypeError, "must be a list", lambda: communication.create_group("g", (0, 1))),
        (ValueError, "only once", lambda: communication.create_group("g", [0, 0])),
        (RuntimeError, "8 in all", lambda: communication.create_group("g", [0, 8])),
        (ValueError, "already exists", lambda: [communication.create_group("g", [0, r]) for r in (1, 2)]),
        (RuntimeError, "no communication group", lambda: ops.AllReduce(group="g")(torch.ones(1))),
        (RuntimeError, "cannot use", lambda: communication.create_group("g", [1]) or ops.AllGather("g")(torch.ones(1))),
        (TypeError, "`group`", lambda: ops.AllGather(0)),
        (TypeError, "`op`", lambda: ops.AllReduce("mean")),
        (TypeError, "tuple of tensors", lambda: ops.Broadcast(0)(torch.ones(1))),
        (ValueError, "cannot be split", lambda: ops.ReduceScatter()(torch.ones(9))),
        (ValueError, "`split_count`", lambda: ops.AlltoAll(4, 0, 0)(torch.ones(8))),
        (RuntimeError, "only for 'sum'", lambda: mst.grad(ops.ReduceScatter("max"))(torch.ones(8))),
        (ValueError, "inputs have", lambda: ops.NeighborExchange([1], [], (), ([2],), mst.float32)((torch.ones(3),))),
        (TypeError, "list of ints", lambda: halo(send=tuple(DOWN))),
        (ValueError, "one of the 8 ranks", lambda: halo(send=[8, *DOWN[1:]])),
        (ValueError, "twice", lambda: halo(send=[1, *DOWN[1:]])),
        (ValueError, "does not fit", lambda: halo(send_lens=[0, 3, 0, 0])),
        (ValueError, "corner", lambda: halo(receive=[-1, 2, *DOWN[2:]])),
        (ValueError, "NCHW", lambda: halo(data_format="NHWC")),
        (ValueError, "once", lambda: mst.nn.SyncBatchNorm(2, process_groups=[[0, 1], [1, 2]])),
    ],
)
def test_bad_arguments(error, message, call, eight_fake):
    with pytest.raises(error, match=message):
        call()

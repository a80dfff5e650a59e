"""What the programs that test global modes on real ranks share. Each rank also computes the one-process answer."""

import contextlib
import copy
import datetime
import importlib
import json
import os
import sys
import tempfile
import traceback
import warnings
from pathlib import Path
from unittest import mock

import torch
import torch.distributed as dist

import mstorch.runtime as mst
from mstorch.runtime._base.devices import use_device
from mstorch.runtime._state.shards import local, whole
from mstorch.runtime._state.tensors import leaves

TOLERANCE = {"rtol": 1e-4, "atol": 2e-5}
FLOAT64_TOLERANCE = {"rtol": 1e-9, "atol": 1e-10}


@contextlib.contextmanager
def parallel(mode="semi_auto_parallel", **settings):
    """Gives the list of the warnings that the block causes."""
    mst.set_auto_parallel_context(parallel_mode=mode, **settings)
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            yield caught
    finally:
        mst.reset_auto_parallel_context()


def gathers(caught):
    return [str(each.message) for each in caught if "gathers" in str(each.message)]


def assert_close(actual, expected, **tolerance):
    def values(nested):
        return [whole(x.detach()) if isinstance(x, torch.Tensor) else x for x in leaves(nested)]

    torch.testing.assert_close(values(actual), values(expected), **(TOLERANCE | tolerance))


def mine(batch):
    return batch.chunk(dist.get_world_size())[dist.get_rank()]


def part_shapes(net):
    return {mst.name_of(weight): tuple(local(weight).shape) for weight in net.trainable_params()}


def momentum_step(net):
    optimizer = mst.nn.Momentum(net.trainable_params(), 0.1, 0.9)
    return mst.nn.TrainOneStepCell(net, optimizer, return_grad=True).train()


class StepWithNorm(mst.Module):
    """A step that gives the loss and the norm of all gradients."""

    def __init__(self, net):
        super().__init__(auto_prefix=False)
        self.net, self.optimizer = net.train(), mst.nn.Momentum(net.trainable_params(), 0.1, 0.9)

    def forward(self, *inputs):
        loss, grads = mst.value_and_grad(self.net, None, self.optimizer.parameters)(*inputs)
        self.optimizer(grads)
        return loss, sum(grad.square().sum() for grad in grads).sqrt()


@contextlib.contextmanager
def shared_folder():
    with tempfile.TemporaryDirectory() as own:
        dist.broadcast_object_list(names := [own])
        yield Path(names[0])
        dist.barrier()


def _train(net, inputs, make_step, steps, starts=()):
    """Each step's results, and the parameters after it. The steps after the first begin at `starts`, if given."""
    step, results, states = make_step(net), [], []
    for index in range(steps):
        if index and starts:
            for param, value in zip(net.get_parameters(), starts[index - 1], strict=True):
                mst.set_data(param, value)
        results.append(step(*inputs))
        states.append([whole(param.detach()).clone() for param in net.get_parameters()])
    return results, states


def assert_trains_alike(
    net, inputs, make_step=momentum_step, steps=3, half_tolerance=None, in_float64=True, **settings
):
    """Results, gradients and parameters equal one process's at each step. Returns the warnings.

    Training magnifies rounding, which differs between CPUs. So only float64 copies train side by side. In the network's
    own precision, the one process begins each step where the ranks did. Give `half_tolerance` if it casts to float16.
    """
    settings.setdefault("full_batch", True)

    def compare(net, inputs, tolerance, runs_freely):
        twin = copy.deepcopy(net)
        with parallel(**settings) as caught:
            results, states = _train(net, inputs if settings["full_batch"] else [*map(mine, inputs)], make_step, steps)
        expected = _train(twin, inputs, make_step, steps, () if runs_freely else states)
        assert_close((results, states), expected, **tolerance)
        return caught

    if in_float64 and not half_tolerance:
        wide = [x.double() if x.is_floating_point() else x for x in inputs]
        with mock.patch.object(torch.Tensor, "float", torch.Tensor.double):  # MindSpore's losses work in float32
            compare(copy.deepcopy(net).double(), wide, FLOAT64_TOLERANCE, runs_freely=True)
    return compare(net, inputs, half_tolerance or TOLERANCE, runs_freely=False)


def _use_cuda(rank, ranks):
    if torch.cuda.device_count() < ranks:  # NCCL lets ranks share a device only if it takes them for separate hosts
        os.environ.update(NCCL_HOSTID=f"rank-{rank}", NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1")
    use_device(torch.device("cuda", rank % torch.cuda.device_count()))
    torch.backends.cudnn.allow_tf32 = False


def _run_rank(rank, ranks, store_file, checks, must_pass):
    os.environ.update(LOCAL_RANK=str(rank), GLOO_SOCKET_IFNAME="lo")
    timeout = datetime.timedelta(seconds=float(os.environ.get("MSTORCH_TIMEOUT", "120")))
    backend = "cpu:gloo,cuda:nccl" if os.environ.get("MSTORCH_DEVICE") == "cuda" else "gloo"
    dist.init_process_group(
        backend, store=dist.FileStore(store_file, ranks), rank=rank, world_size=ranks, timeout=timeout
    )
    if "cuda" in backend:
        _use_cuda(rank, ranks)
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    results = {}
    for name, check in checks.items():
        torch.manual_seed(0)
        try:
            check()
            results[name] = ""
        except Exception:
            results[name] = traceback.format_exc()
            print(f"rank {rank}, {name}: {results[name]}", file=sys.stderr)
    everyone = [None] * ranks
    torch.set_default_device(None)
    dist.all_gather_object(everyone, results)
    if rank == 0:
        print(
            json.dumps({name: next(filter(None, (each[name] for each in everyone)), "") for name in checks}), flush=True
        )
    dist.all_gather_object(everyone, None)
    assert not (must_pass and any(results.values()))


def report(checks, ranks=4, must_pass=False):
    """Run the checks named on the command line, or all, and print what failed on any rank, by name."""
    importlib.import_module("mstorch.runtime._sharded.pipeline.schedule")  # once, before the ranks are forked
    importlib.import_module("torch._dynamo")
    chosen = {name: checks[name] for name in sys.argv[1:] or checks}
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(
            _run_rank, (ranks, f"{folder}/store", chosen, must_pass), ranks, start_method="fork"
        )

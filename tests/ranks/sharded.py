"""Run on four ranks: split weights give the numbers of whole ones, for each way to write a step."""

import functools
import sys
from pathlib import Path

import pytest
import torch
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import DTensor, Shard, distribute_tensor
from training import Run
from zero import check_zero_init

import mstorch.runtime as mst
from mstorch.runtime._state.shards import local, whole

SPLIT = {"parallel_mode": "data_parallel", "enable_parallel_optimizer": True}


def each_batch(step):
    return functools.wraps(step)(lambda run: [step(run, *batch) for batch in run.batches()])


@each_batch
def clipped_after(run, *batch):
    grads = run.cell.grad_reducer(run.gradients(*batch))
    norm = float(sum(grad.square().sum() for grad in grads)) ** 0.5
    run.optimizer(mst.ops.clip_by_global_norm(tuple(grad / (1 + norm) for grad in grads), 0.1))


@each_batch
def clipped_before(run, *batch):
    run.optimizer(run.cell.grad_reducer([grad.clamp(-0.02, 0.02) for grad in run.gradients(*batch)]))


@each_batch
def accumulated(run, x, y):
    halves = run.gradients(x[:1], y[:1]), run.gradients(x[1:], y[1:])
    run.optimizer(run.cell.grad_reducer([a + b + 0.1 * w for a, b, w in zip(*halves, run.weights, strict=True)]))


@each_batch
def last_layer_penalised(run, *batch):
    grads = mst.grad(lambda: run.loss(*batch) + run.weights[-2].square().sum(), None, run.weights)()
    run.optimizer(run.cell.grad_reducer(grads))


def loss_then_gradients(run):
    calls = []
    run.net.register_forward_hook(lambda *_: calls.append(None))
    for batch in run.batches(0, 4):
        run.loss(*batch)
        run.optimizer(run.cell.grad_reducer(run.gradients(*batch)))
    assert len(calls) in (2 + 1 + 1 + 1, 2 * 4)  # with whole weights, the steps after the first reuse their pass


def loss_scaled(run):
    cell = mst.nn.TrainOneStepWithLossScaleCell(run.loss, run.optimizer, mst.nn.DynamicLossScaleUpdateCell(64, 2, 2))
    for batch in run.batches():
        cell(*batch)


def through_model(run):
    dataset = mst.dataset.GeneratorDataset(
        [(x.numpy(), y.numpy()) for x, y in run.batches()], ["x", "y"], shuffle=False
    )
    mst.train.Model(run.net, mst.nn.MSELoss(), run.optimizer).train(1, dataset)


def averaged(run):
    average, total = run.optimizer.parameters.clone("average"), torch.zeros(8, 4)
    for batch in run.batches():
        run.cell(*batch)
        for kept, weight in zip(average, run.weights, strict=True):
            mst.ops.assign(kept, kept * 0.9 + weight * 0.1)
        total.add_(run.net[0].dense.weight)
        run.net[1].dense.weight.lerp_(average[4], 0.5)
        run.net[1].dense.bias[1:7] = average[5][:6]
    return list(average), total, batch[0] @ run.weights[0].T, batch[0].sum() + run.weights[0].sum()


def check_steps():
    programs = clipped_after, clipped_before, accumulated, last_layer_penalised, loss_scaled, through_model, averaged
    for program in (*programs, loss_then_gradients):
        results = []
        for settings in ({"parallel_mode": "hybrid_parallel"}, SPLIT):  # the first stays on plain replicas
            run = Run(**settings)
            results.append((program(run), run.state()))
        torch.testing.assert_close(*results, msg=lambda text, name=program.__name__: f"{name}: {text}")
        assert local(next(run.net.parameters())).shape == local(run.optimizer.moment1[0]).shape == (2, 4), program


def check_replicated_weights_mix_too():
    plain, replicated = (averaged(Run(parallel_mode=mode)) for mode in ("hybrid_parallel", "data_parallel"))
    torch.testing.assert_close(replicated, plain)


def check_the_network_is_gathered_once():
    run = Run(**SPLIT).train(0, 2)
    with torch.profiler.profile() as traffic:
        run.cell(*run.batches()[0])
    gathers = sum(event.name.startswith("c10d::_allgather") for event in traffic.events())
    assert gathers == 2 + 1 + 1  # the first block forwards and backwards, and the last one and the rest once
    assert all(isinstance(weight, DTensor) for weight in run.net.parameters())


def check_what_only_a_later_step_does():
    def assigns(run, x, y):
        loss = run.loss(x, y)
        mst.ops.assign(run.net[2].bias, torch.zeros(2))
        return loss

    def reads_outside(run, x, y):
        return run.loss(x, y).detach() + run.net[2].bias.sum()

    for loss in (assigns, reads_outside):
        results = []
        for settings in ({"parallel_mode": "data_parallel"}, SPLIT):
            run = Run(**settings).train(0, 2)
            grads = mst.grad(functools.partial(loss, run), None, run.weights)(*run.batches()[0])
            results.append((grads, run.train(0, 1).state()))
        torch.testing.assert_close(*results)
        assert all(isinstance(weight, DTensor) for weight in run.net.parameters())


def check_shard_size():
    alone, run = Run().train().state(), Run(**SPLIT, optimizer_weight_shard_size=2).train()
    torch.testing.assert_close(run.state(), alone)
    assert local(next(run.net.parameters())).shape == (4, 4)


def check_saved_state(folder):
    expected = Run().train(0, 4).state()
    mst.save_sharded(Run(**SPLIT).train(0, 1).cell, folder / "state")
    mst.save_sharded(Run(**SPLIT).train(0, 2).cell, folder / "state")
    for steps_before in (0, 1):
        run = Run(seed=1, **SPLIT, optimizer_weight_shard_size=2).train(0, steps_before)
        mst.load_sharded([run.net, run.optimizer], folder / "state")
        torch.testing.assert_close(run.train(2, 4).state(), expected)

    run = Run(seed=1, **SPLIT).train(0, 1)
    mst.load_sharded(run.cell, Path(__file__).parents[2] / "fixtures/released/sharded_state")  # from two ranks
    torch.testing.assert_close(run.train(2, 4).state(), expected)

    def mixed(shift):
        cell, mesh = mst.Module(), init_device_mesh("cpu", (2, 2))
        cell.grid = torch.nn.Parameter(
            distribute_tensor(torch.arange(8.0).view(2, 4) + shift, mesh, [Shard(1), Shard(0)])
        )
        cell.own = mst.parameter(torch.full((2,), rank + shift), layerwise_parallel=True)
        return cell

    mst.save_sharded(mixed(0.0), folder / "mixed")
    mst.load_sharded(cell := mixed(9.0), folder / "mixed")
    assert (whole(cell.grid).flatten().tolist(), cell.own.tolist()) == (list(range(8)), [rank] * 2)
    with pytest.raises(mst.CheckpointError, match="holds more than a sharded state"):
        mst.save_sharded(cell, folder)


mst.communication.init()
rank = mst.communication.get_rank()
check_zero_init()
with torch.no_grad():
    check_replicated_weights_mix_too()
    check_steps()
    check_the_network_is_gathered_once()
    check_what_only_a_later_step_does()
    check_shard_size()
    check_saved_state(Path(sys.argv[1]))

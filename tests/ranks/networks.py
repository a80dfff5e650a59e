"""Whole networks in the semi-automatic mode on four ranks: their numbers, their parts and their collectives."""

import copy
import json
import tempfile

import pytest
import torch
import torch.distributed as dist
from checks import (
    assert_close,
    assert_trains_alike,
    gathers,
    mine,
    momentum_step,
    parallel,
    part_shapes,
    report,
    shared_folder,
)
from torch.distributed.fsdp import FSDPModule
from torch.distributed.tensor import Replicate, Shard

import mstorch.runtime as mst
from mstorch.runtime import nn, ops
from mstorch.runtime._sharded import fsdp, storage
from mstorch.runtime._sharded.meter import Meter


class Mlp(mst.Module):
    def __init__(self, dp=2, mp=2, out_strategy=None, dtype=None):
        super().__init__()
        self.w1, self.w2 = mst.parameter(torch.randn(16, 64) / 4, "w1"), mst.parameter(torch.randn(64, 8) / 8, "w2")
        self.up, self.act = ops.MatMul().shard(((dp, 1), (1, mp))), ops.ReLU().shard(((dp, mp),))
        self.down = ops.MatMul().shard(((dp, mp), (mp, 1)), out_strategy)
        self.dtype, self.seen = dtype, []

    def forward(self, x):
        dtype = self.dtype or x.dtype
        w1 = ops.depend(self.w1, x).to(dtype)
        hidden = self.act(self.up(x.to(dtype), w1))
        y = self.down(hidden, self.w2.to(dtype))
        self.seen[:] = [
            (tuple(each.to_local().shape), each.placements) for each in (hidden, y) if hasattr(each, "placements")
        ]
        return y.float()


def batch(width=16, classes=8):
    return torch.randn(8, width), torch.randn(8, classes)


def with_loss(net):
    return nn.WithLossCell(net, nn.MSELoss())


def collectives(run):
    with Meter() as meter:
        run()
    return meter.calls


def mlp_parts_and_collectives():
    net, (x, y) = Mlp(), batch()
    assert gathers(assert_trains_alike(with_loss(net), (x, y))) == []
    assert part_shapes(net) == {"w1": (8, 32), "w2": (32, 4)}
    assert [storage.home_of(weight).spread for weight in (net.w1, net.w2)] == [(None, 1), (None, 0)]
    assert net.seen == [((4, 32), (Shard(0), Shard(1))), ((4, 8), (Shard(0), Replicate()))]
    assert isinstance(net, FSDPModule) == fsdp.IS_AVAILABLE
    with parallel(full_batch=True):
        silent = nn.WithLossCell(net, lambda output, _: None)
        silent(x, y)
        counts = collectives(lambda: silent(x, y))
    assert counts == {"all-reduce": 1, "all-gather": 1 if fsdp.IS_AVAILABLE else 2}, counts  # those of the weights


def output_strategy_scatters_the_sum():
    net, (x, y) = Mlp(out_strategy=((4, 1),)), batch()
    assert_trains_alike(with_loss(net), (x, y))
    with parallel(full_batch=True):
        net(x)
        counts = collectives(lambda: net(x))
    assert net.seen[1] == ((2, 8), (Shard(0), Shard(0)))
    assert "all-reduce" not in counts, counts


def replicated_weights_are_reduced_once():
    """Through `depend` and a cast, and with each part of the work repeated on two ranks."""
    for dp in (4, 2, 1):
        net, inputs = with_loss(Mlp(dp, 1, dtype=torch.float64)), batch()
        assert_trains_alike(net, inputs, steps=2)
    net = with_loss(Mlp(4, 1, dtype=torch.float64))
    with parallel():
        step = momentum_step(net)
        step(*map(mine, inputs))
        counts = collectives(lambda: step(*map(mine, inputs)))
    assert counts["all-reduce"] == 1, counts  # that of the loss
    assert counts["reduce-scatter"] == (1 if fsdp.IS_AVAILABLE else 2), counts


def gradients_mean_divides_by_the_copies():
    net, inputs = with_loss(Mlp()), batch()
    _, expected = momentum_step(copy.deepcopy(net))(*inputs)
    with parallel(full_batch=True, gradients_mean=True) as caught:
        _, grads = momentum_step(net)(*inputs)
    assert_close(grads, {name: grad / 2 for name, grad in expected.items()})
    assert dist.get_rank() > 0 or any("gradients_mean" in str(each.message) for each in caught)


def shard_size_limits_the_sharing():
    net = Mlp(4, 1)
    assert_trains_alike(with_loss(net), batch(), enable_parallel_optimizer=True, optimizer_weight_shard_size=2)
    assert part_shapes(net) == {"w1": (8, 64), "w2": (32, 8)}


def inputs_and_results_are_this_ranks_rows():
    net, (x, _) = Mlp(), batch()
    expected, slopes = net(x), mst.grad(net)(x)
    with parallel():
        assert_close((net(x=mine(x)), mst.grad(net)(mine(x))), (mine(expected), mine(slopes)))
    with parallel(dataset_strategy=((1, 2),)):
        mst.set_auto_parallel_context(full_batch=False)  # as a callback does when it restores the settings
        assert_close(net(x.chunk(2, 1)[dist.get_rank() % 2]), mine(expected))
    with parallel(full_batch=True):
        assert_close(net(x), expected)


def one_rank_reads_the_rows_that_others_share():
    rank, by_rows, layout = dist.get_rank(), ((2,),), mst.Layout((2, 2), ("rows", "copies"))
    cases = [
        (2, {"full_batch": True}, False, [0, 0, 0, 0]),
        (2, {"dataset_strategy": by_rows}, False, [0, 1, 0, 1]),
        (3, {"dataset_strategy": by_rows}, True, [0, 0, 2, 2]),
        (2, {"dataset_strategy": (layout("rows"),)}, False, [0, 0, 2, 2]),
        (1, {"full_batch": True, "pipeline_stages": 2}, False, [0, 1, 0, 1]),
        (2, {"full_batch": True, "pipeline_stages": 2}, False, [0, 0, 2, 2]),
        (3, {"pipeline_stages": 2}, False, [0, 1, 0, 1]),
        (0, {"full_batch": True}, False, [0, 1, 2, 3]),
    ]
    for level, settings, is_right, readers in cases:
        with tempfile.NamedTemporaryFile("w") as file, parallel(**settings):
            print(json.dumps({"dataset_broadcast_opt_level": level, "enable_task_opt": True}), file=file, flush=True)
            mst.set_context(ascend_config={"parallel_speed_up_json_path": file.name})
            net = nn._VirtualDatasetCell(nn.Identity())
            net._virtual_dataset.add_prim_attr("repeat_dim_direct", "right" if is_right else "left")
            ((rows,),) = mst.train.DatasetHelper(mst.dataset.NumpySlicesDataset([[float(rank)] * 2]))
            assert rows.tolist() == [readers[rank]] * 2, (level, settings, rows)
            if is_right:
                assert net(rows).tolist() == [readers[rank]]


class Dropping(mst.Module):
    def __init__(self):
        super().__init__()
        self.scale, self.drop = mst.parameter(torch.ones(64)), nn.Dropout(p=0.5)
        self.drop.dropout.shard(((2, 1),))

    def forward(self, x):
        y = self.drop(x * self.scale)
        self.part = [y.to_local().detach()] if hasattr(y, "to_local") else []
        return (y + torch.rand(y.shape)).square().sum()


def dropout_differs_between_parts_only():
    torch.manual_seed(dist.get_rank())
    net = Dropping().train()
    with parallel(full_batch=True):
        masks = []
        for _ in range(2):
            total = net(torch.ones(8, 64))
            parts, totals = [torch.empty(4, 64) for _ in range(4)], [torch.empty(()) for _ in range(4)]
            dist.all_gather(parts, net.part[0])
            dist.all_gather(totals, total)
            assert parts[0].equal(parts[1]) and parts[2].equal(parts[3]) and not parts[0].equal(parts[2])
            assert len({float(each) for each in totals}) == 1
            masks.append(parts[0])
    assert not masks[0].equal(masks[1])


def recomputed_dropout_keeps_its_masks():
    found = []
    for is_recomputed in (False, True):
        torch.manual_seed(0)
        net = Dropping().train()
        if is_recomputed:
            net.recompute()
        with parallel(full_batch=True):
            found.append(mst.grad(net, None, net.trainable_params())(torch.ones(8, 64)))
    assert_close(*found, rtol=0, atol=0)


def built_in_layers():
    conv, norm, dense = nn.Conv2d(4, 8, 3, has_bias=True), nn.BatchNorm2d(8), nn.Dense(32, 4, activation="relu")
    pool, layer_norm = nn.MaxPool2d(2, 2), nn.LayerNorm((4,), epsilon=1e-2)
    conv.conv2d.shard(((2, 1, 1, 1), (2, 1, 1, 1)))
    conv.bias_add.shard(((2, 2, 1, 1), (2,)))
    norm.bn_train.shard(((2, 2, 1, 1), (2,), (2,), (2,), (2,)))
    pool.max_pool.shard(((4, 1, 1, 1),))
    dense.matmul.shard(((2, 2), (1, 2)))
    dense.activation.relu.shard(((4, 1),))
    layer_norm.layer_norm.shard(((2, 1), (1,), (1,)))
    body = nn.SequentialCell(conv, norm, pool, nn.Flatten(), dense, layer_norm)
    loss = nn.SoftmaxCrossEntropyWithLogits(sparse=True, reduction="mean")
    inputs = torch.randn(8, 4, 4, 4), torch.randint(4, (8,))
    assert not (found := gathers(assert_trains_alike(nn.WithLossCell(body, loss), inputs, full_batch=False))), found
    assert [storage.home_of(weight).spread for weight in (conv.weight, dense.weight)] == [(None, 0), (None, 1)]


def without_strategies_the_batch_is_split():
    body = nn.SequentialCell(nn.Embedding(8, 4), nn.Flatten(), torch.nn.Linear(8, 4), nn.BatchNorm1d(4))
    inputs = torch.randint(8, (8, 2)), torch.randint(4, (8,), dtype=torch.int32)
    shapes = []
    body[2].register_forward_hook(lambda cell, args, y: shapes.append(getattr(y, "_local_tensor", y).shape))
    assert gathers(assert_trains_alike(nn.WithLossCell(body, nn.CrossEntropyLoss()), inputs)) == []
    assert (2, 4) in shapes
    with parallel():  # a stock layer by itself, though FSDP2 has gathered nothing
        assert body[2](torch.ones(2, 8)).shape == (2, 4)


def layouts_and_cell_strategies():
    layout = mst.Layout((2, 2), ("dp", "mp"))
    first, second, third = (nn.Dense(16, 16) for _ in range(3))
    first.matmul.shard((layout("mp", "None"), layout("dp", "None")))
    second.shard(((2, 1),), ((4, 1),), {"self.weight": (2, 1)})
    net = nn.SequentialCell(first, second, third)
    third.forward = mst.shard(lambda x: mst.reshard(x, layout("None", ("dp", "mp"))).tanh(), ((1, 2),))
    third.weight.requires_grad = third.bias.requires_grad = False
    assert_trains_alike(with_loss(net), batch(16, 16))
    assert [storage.home_of(each.weight).spread for each in (first, second)] == [(0, None), (0, None)]


class HandWritten(mst.Module):
    def __init__(self, net):
        super().__init__(auto_prefix=False)
        self.net, self.weights = net, mst.ParameterTuple(net.trainable_params())
        self.optimizer = nn.Lamb(self.weights, 0.01, weight_decay=0.1)
        self.average = self.weights.clone("average")

    def forward(self, x, y):
        loss = self.net(x, y)
        grads = ops.GradOperation(get_by_list=True, sens_param=True)(self.net, self.weights)(
            x, y, torch.ones_like(loss)
        )
        norm = sum(grad.square().sum() for grad in grads).sqrt()
        self.optimizer(
            ops.clip_by_global_norm([grad + 0.1 * w for grad, w in zip(grads, self.weights, strict=True)], 0.5)
        )
        for average, weight in zip(self.average, self.weights, strict=True):
            ops.assign(average, 0.5 * average + 0.5 * weight)
        return loss, norm, self.average[0].sum()


def hand_written_step():
    assert_trains_alike(with_loss(Mlp()), batch(), HandWritten, full_batch=False)


def functional_step():
    def make_step(net, wrap):
        optimizer = nn.Adam(net.trainable_params(), 0.01)
        grad_fn = mst.value_and_grad(lambda x, y: net(x, y), None, optimizer.parameters)

        def step(x, y):
            loss, grads = grad_fn(x, y)
            optimizer(tuple(grad.clamp(-0.1, 0.1) for grad in grads))
            return loss

        return wrap(step)

    for wrap in (mst.jit, lambda step: step):
        assert_trains_alike(with_loss(Mlp()), batch(), lambda net, wrap=wrap: make_step(net, wrap), full_batch=False)


def every_rank_skips_an_overflow():
    def make_step(net):
        optimizer = nn.Momentum(net.trainable_params(), 0.1, 0.9)
        return nn.TrainOneStepWithLossScaleCell(
            net, optimizer, nn.DynamicLossScaleUpdateCell(2.0**20, 16, 1000)
        ).train()

    net = with_loss(Mlp(dtype=torch.float16))
    assert_trains_alike(net, batch(), make_step, half_tolerance={"rtol": 4e-3, "atol": 4e-3})


class Penalised(mst.Module):
    def __init__(self):
        super().__init__()
        self.body, self.count = Mlp(), mst.parameter(0, requires_grad=False)

    def forward(self, x, y):
        ops.assign_add(self.count, 1)
        self.count.mul_(2)  # the trace must not do this too
        return mst.grad(lambda x: self.body(x).tanh())(x).square().mean() + self.body.w2.abs().sum()


def second_order_gradients():
    net = Penalised()
    assert_trains_alike(net, batch())
    assert part_shapes(net) == {"body.w1": (8, 32), "body.w2": (32, 4)}


class Completing(Mlp):
    def forward(self, x):
        return ops.AllReduce()(super().forward(x).square().sum())


def a_hand_written_collective_stops():
    with parallel() as warned, pytest.raises(mst.UnsupportedError, match="hand-written collective"):
        Completing()(mine(batch()[0]))
    assert dist.get_rank() or any("stops a real run" in str(each.message) for each in warned)


class Doubled(mst.Module):
    def forward(self, x):
        return x.relu()

    def bprop(self, x, out, dout):
        return (dout * torch.full(x.shape, 2.0) * (out > 0) + dout.mean(),)


class Odd(mst.Module):
    """A custom gradient, a weight used outside its cell, tied and scalar weights, and a branch on a value."""

    def __init__(self):
        super().__init__()
        self.first, self.doubled, self.second = nn.Dense(16, 16), Doubled(), nn.Dense(16, 16)
        self.second.weight, self.gain = self.first.weight, mst.parameter(1.0)
        self.listed = [self.first.bias]

    def forward(self, x):
        x = self.second(self.doubled(self.first(x))) * self.gain + self.listed[0]
        return x.sin() if x.abs().sum() > 0 else x


def odd_networks():
    assert_trains_alike(with_loss(Odd()), batch(16, 16), full_batch=False)


def runtime_helpers_keep_the_gradients_of_activations():
    class Net(Mlp):
        def forward(self, x):
            y = super().forward(x) * 2
            mst.indexed(y)[::-1, 1] = mst.indexed(y)[:, 2] * 3
            mst.indexed(y)[torch.tensor([0, 5])] = 1.0
            mst.methods.masked_fill_(y, y > 2, 0.0)
            return nn.ClipByNorm()(y, 1.0) + ops.clip_by_global_norm((y, y.sin()))[1]

    assert_trains_alike(with_loss(Net()), batch())


def unknown_operators_gather_and_say_where():
    class Net(Mlp):
        def forward(self, x):
            return torch.kthvalue(super().forward(x), 2, keepdim=True).values

    caught = assert_trains_alike(with_loss(Net()), batch(16, 1))
    places = {(each.filename, "kthvalue" in str(each.message)) for each in caught if "gathers" in str(each.message)}
    assert places == ({(__file__, True)} if dist.get_rank() == 0 else set())


def ranks_start_from_the_same_weights():
    torch.manual_seed(0)
    x, expected = torch.randn(8, 16), Mlp()
    torch.manual_seed(0)
    torch.randn(8 + dist.get_rank(), 16)
    net = Mlp()
    with parallel(full_batch=True):
        assert_close(net(x), expected(x))


def rows_of(*columns):
    return mst.dataset.NumpySlicesDataset(tuple(x.cpu().numpy() for x in columns), shuffle=False).batch(len(columns[0]))


def model_trains_evaluates_and_saves():
    def run(net, rows, folder):
        optimizer = nn.Adam(net.trainable_params(), 0.01, eps=1e-3)  # a smaller one magnifies tiny gradients' rounding
        model = mst.train.Model(net, nn.MSELoss(), optimizer, metrics={"loss"})
        model.train(3, rows_of(*rows))
        mst.save_checkpoint(net, f"{folder}/net.ckpt")
        return model.eval(rows_of(*rows))["loss"], list(mst.load_checkpoint(f"{folder}/net.ckpt").values())

    net, inputs = Mlp(), batch()
    with tempfile.TemporaryDirectory() as folder:
        expected = run(copy.deepcopy(net), inputs, folder)
        with parallel():
            assert_close(run(net, [*map(mine, inputs)], folder), expected, check_device=False)
            before = net(mine(inputs[0]))
            mst.set_data(net.w1, torch.zeros(16, 64))
            assert not net(mine(inputs[0])).any()
            mst.load_param_into_net(net, mst.load_checkpoint(f"{folder}/net.ckpt"))
            assert_close(net(mine(inputs[0])), before)


def sharded_state_resumes_with_other_strategies():
    net, inputs = with_loss(Mlp()), batch()
    with parallel(full_batch=True):
        first, second = momentum_step(net), momentum_step(with_loss(Mlp(1, 4)))
        first(*inputs)
        with shared_folder() as folder:
            mst.save_sharded(first, folder / "state")
            mst.load_sharded(second, folder / "state")
        assert_close([second(*inputs) for _ in range(2)], [first(*inputs) for _ in range(2)])


CHECKS = {
    check.__name__: check
    for check in (
        mlp_parts_and_collectives, output_strategy_scatters_the_sum, replicated_weights_are_reduced_once,
        gradients_mean_divides_by_the_copies, shard_size_limits_the_sharing, inputs_and_results_are_this_ranks_rows,
        one_rank_reads_the_rows_that_others_share,
        dropout_differs_between_parts_only, recomputed_dropout_keeps_its_masks, built_in_layers,
        without_strategies_the_batch_is_split, layouts_and_cell_strategies, hand_written_step, functional_step,
        every_rank_skips_an_overflow, second_order_gradients, odd_networks, unknown_operators_gather_and_say_where,
        ranks_start_from_the_same_weights, model_trains_evaluates_and_saves,
        sharded_state_resumes_with_other_strategies,
        runtime_helpers_keep_the_gradients_of_activations, a_hand_written_collective_stops,
    )
}  # fmt: skip

if __name__ == "__main__":
    report(CHECKS)

"""Pipelines on four ranks, against the same micro-batches in one process."""

import copy

import torch
import torch.distributed as dist
from checks import assert_close, assert_trains_alike, parallel, part_shapes, report
from networks import HandWritten, rows_of

import mstorch.runtime as mst
from mstorch.runtime import nn, ops


class Block(mst.Module):
    def __init__(self, stage, mp):
        super().__init__()
        self.up, self.norm, self.down = nn.Dense(8, 16), nn.BatchNorm1d(16), nn.Dense(16, 8)
        self.up.matmul.shard(((1, 1), (mp, 1)))
        self.down.matmul.shard(((1, mp), (1, mp)))
        self.pipeline_stage = stage

    def forward(self, x, mask):
        y = self.down(self.norm(self.up(x)).tanh()) * mask
        return y, y.argmax(1)


class Net(mst.Module):
    """With work between the stages' cells, a skip over a stage, integers that cross, and a weight at both ends."""

    def __init__(self, stages, is_tied=False):
        super().__init__()
        self.embed, self.head = nn.Embedding(8, 8), nn.Dense(8, 8)
        self.blocks = nn.CellList([Block(stage, 4 // stages) for stage in range(stages)])
        self.head.recompute()
        self.head.pipeline_stage, self.loss = stages - 1, nn.CrossEntropyLoss()
        if is_tied:
            self.head.weight = self.embed.weight

    def forward(self, ids, labels):
        x = first = self.embed(ids) * 50
        mask, picks = (ids > 0).unsqueeze(1).float(), 0
        for block in self.blocks:
            y, best = block(x, mask)
            x, picks = x + y, picks + best
        return self.loss(self.head(x + first), labels) + picks.float().mean()


def batch():
    return torch.randint(8, (32,)), torch.randint(8, (32,), dtype=torch.int32)


def each_rank_holds_only_its_stage():
    net = Net(2)
    assert_trains_alike(nn.PipelineCell(net, 4), batch(), pipeline_stages=2)
    held = {name for name, shape in part_shapes(net).items() if 0 not in shape}
    prefixes = [("embed", "blocks.0"), ("blocks.1", "head")][dist.get_rank() // 2]
    assert held == {name for name in part_shapes(net) if name.startswith(prefixes)}, held
    assert part_shapes(net)[f"blocks.{dist.get_rank() // 2}.up.weight"] == (8, 8)


def four_stages_with_a_tied_weight():
    assert_trains_alike(nn.PipelineCell(Net(4, is_tied=True), 2), batch(), pipeline_stages=4)


def hand_written_step_with_a_global_norm():
    assert_trains_alike(nn.PipelineCell(Net(2), 2), batch(), HandWritten, pipeline_stages=2)


def loss_scale():
    def make_step(net):
        optimizer = nn.Momentum(net.trainable_params(), 0.01, 0.9)
        return nn.TrainOneStepWithLossScaleCell(net, optimizer, nn.FixedLossScaleUpdateCell(1024.0)).train()

    assert_trains_alike(nn.PipelineCell(Net(2), 2), batch(), make_step, pipeline_stages=2)


def accumulators_are_filled():
    class Step(mst.Module):
        def __init__(self, net):
            super().__init__(auto_prefix=False)
            self.net, self.weights = net, mst.ParameterTuple(net.trainable_params())
            self.accu_grads = self.weights.clone("accu_grads", init="zeros")

        def forward(self, *inputs):
            return ops.GradOperation(get_by_list=True)(self.net, self.weights)(*inputs)

    step = Step(nn.PipelineCell(Net(2), 2))
    with parallel(full_batch=True, pipeline_stages=2):
        assert_close(list(step(*batch())), list(step.accu_grads))


def each_stage_feeds_its_own_ranks_and_evaluates():
    net, (ids, labels) = Net(2), batch()
    twin = copy.deepcopy(net)
    expected = nn.PipelineCell(twin, 2)(ids, labels), twin(ids, labels)
    with parallel(pipeline_stages=2):
        rows = [x.chunk(2)[dist.get_rank() % 2] for x in (ids, labels)]
        assert_close((nn.PipelineCell(net, 2)(*rows), net(*rows)), expected)


def model_averages_the_micro_batches():
    net, inputs = Net(2), batch()
    twin = copy.deepcopy(net)
    nn.TrainOneStepCell(nn.PipelineCell(twin, 4), nn.SGD(twin.trainable_params(), 0.1), 1 / 4).train()(*inputs)
    with parallel(full_batch=True, pipeline_stages=2):
        mst.train.Model(nn.PipelineCell(net, 4), optimizer=nn.SGD(net.trainable_params(), 0.1)).train(
            1, rows_of(*inputs)
        )
    assert_close(net.trainable_params(), twin.trainable_params())


CHECKS = {
    check.__name__: check
    for check in (
        each_rank_holds_only_its_stage, four_stages_with_a_tied_weight, hand_written_step_with_a_global_norm,
        loss_scale, accumulators_are_filled, each_stage_feeds_its_own_ranks_and_evaluates,
        model_averages_the_micro_batches,
    )
}  # fmt: skip

if __name__ == "__main__":
    report(CHECKS)

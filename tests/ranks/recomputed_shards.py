"""On two ranks: marks compose with shard strategies, and with FSDP2 under optimizer sharding."""

import copy
import functools

import torch
from checks import assert_trains_alike, parallel, report

import mstorch.runtime as mst


class Counted(mst.ops.Tanh):
    calls = 0

    def _compute(self, x):
        Counted.calls += 1
        return super()._compute(x)


class Block(mst.Module):
    @mst.lazy_inline
    def __init__(self):
        super().__init__()
        self.up, self.down = mst.nn.Dense(4, 8), mst.nn.Dense(8, 4)
        self.up.matmul.shard(((1, 1), (2, 1)))
        self.down.matmul.shard(((1, 2), (1, 2)))
        self.tanh = Counted()

    def forward(self, x):
        return x + self.down(self.tanh(self.up(x)))


class Net(mst.Module):
    def __init__(self):
        super().__init__()
        self.blocks = torch.nn.Sequential(Block(), Block())

    def forward(self, x):
        return self.blocks(x).square().mean()


def cells(block):
    block.recompute()


def primitives(block):
    for primitive in (block.up.matmul, block.up.bias_add, block.tanh, block.down.matmul):
        primitive.recompute()


def exempt(block):
    block.recompute()
    block.down.matmul.recompute(False)


def check(mark, **settings):
    net, x = Net(), torch.randn(4, 4)
    for block in net.blocks:
        mark(block)
    assert_trains_alike(copy.deepcopy(net), [x], **settings)
    with parallel(full_batch=True, **settings):
        slope = mst.grad(net, None, net.trainable_params())
        slope(x)
        Counted.calls = 0
        slope(x)
    assert Counted.calls == 2 * len(net.blocks)


SPLIT = {"enable_parallel_optimizer": True, "parallel_optimizer_config": {"parallel_optimizer_threshold": 0}}
CHECKS = {
    f"{mark.__name__}{suffix}": functools.partial(check, mark, **settings)
    for mark in (cells, primitives, exempt)
    for suffix, settings in (("", {}), ("_with_split_weights", SPLIT))
}

if __name__ == "__main__":
    report(CHECKS, ranks=2)

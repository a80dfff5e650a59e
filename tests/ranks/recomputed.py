"""Run on two ranks: marked networks train under FSDP2 as unmarked ones do."""

import torch
from torch.distributed.fsdp import FSDPModule

import mstorch.runtime as mst


class Block(mst.Module):
    @mst.lazy_inline
    def __init__(self):
        super().__init__()
        self.dense = mst.nn.Dense(4, 4)
        self.weight = mst.parameter(torch.randn(4, 4))
        self.tanh, self.drop, self.matmul = mst.ops.Tanh(), mst.ops.Dropout(0.8), mst.ops.MatMul()

    def forward(self, x):
        # The next block saves this output, when FSDP2 has freed the weight that made it.
        return self.matmul(self.drop(self.tanh(self.dense(x)))[0], self.weight)


class Net(mst.Module):
    def __init__(self):
        super().__init__()
        self.blocks = torch.nn.Sequential(Block(), Block())
        self.head = mst.nn.Dense(4, 2)

    def forward(self, x):
        return self.head(self.blocks(x))


def primitives(net):
    for block in net.blocks:
        for primitive in (block.tanh, block.drop, block.matmul):
            primitive.recompute()


def cells(net, **options):
    for block in net.blocks:
        block.recompute(**options)


def all_but_products(net):
    cells(net)
    for block in net.blocks:
        block.matmul.recompute(False)


def compiled(net):
    primitives(net)
    mst.compile_blocks(net, "aot_eager")


MARKS = {
    "primitives": primitives,
    "cells": cells,
    "outputs": lambda net: cells(net, output_recompute=True),
    "exempt": all_but_products,
    "root": lambda net: net.recompute(),
    "compiled": compiled,
}


def trained(mark):
    torch.manual_seed(0)
    net = Net()
    mark(net)
    optimizer = mst.nn.Momentum(net.trainable_params(), 0.1, 0.9)
    step = mst.nn.TrainOneStepCell(mst.nn.WithLossCell(net, mst.nn.MSELoss()), optimizer)
    for batch in torch.randn(3, 2, 4, 6):
        step(*batch[mst.communication.get_rank()].split(4, dim=1))
    assert all(isinstance(block, FSDPModule) for block in net.blocks)
    return [mst.to_numpy(weight) for weight in net.parameters()]


mst.communication.init()
mst.set_auto_parallel_context(parallel_mode="data_parallel", enable_parallel_optimizer=True, gradients_mean=True)
with torch.no_grad():
    expected = trained(lambda net: None)
    for name, mark in MARKS.items():
        torch.testing.assert_close(trained(mark), expected, **({} if name == "compiled" else {"rtol": 0, "atol": 0}))
        if mst.communication.get_rank() == 0:
            print(name)

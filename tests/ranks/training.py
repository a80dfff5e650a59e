"""Networks and hand-written steps that the tests of sharding share."""

import torch

import mstorch.runtime as mst
from mstorch.runtime._state.shards import whole

BATCHES = torch.randn(4, 4, 3, 6, generator=torch.Generator().manual_seed(0))  # step, rank, sample, feature


class Block(mst.Module):
    @mst.lazy_inline
    def __init__(self):
        super().__init__()
        self.dense = torch.nn.Linear(4, 8)
        self.back = torch.nn.Linear(8, 4)

    def forward(self, x):
        return self.back(self.dense(x).tanh())


class Run:
    def __init__(self, seed=0, **settings):
        mst.reset_auto_parallel_context()
        mst.set_auto_parallel_context(gradients_mean=True, **settings)
        torch.manual_seed(seed)
        self.net = mst.nn.SequentialCell([Block(), Block(), torch.nn.Linear(4, 2)])
        self.net[1].recompute()
        self.loss = mst.nn.WithLossCell(self.net, mst.nn.MSELoss())
        self.weights = self.net.trainable_params()
        self.optimizer = mst.nn.Adam(self.weights, 0.01, eps=1e-3)
        self.cell = mst.nn.TrainOneStepCell(self.loss, self.optimizer)
        self.is_parallel = bool(settings)

    def batches(self, first=0, last=3):
        ranks, rank = (mst.communication.get_group_size(), mst.communication.get_rank()) if self.is_parallel else (1, 0)
        mine = [batch.chunk(ranks)[rank].flatten(0, 1).to(self.optimizer.device) for batch in BATCHES[first:last]]
        return [(batch[:, :4], batch[:, 4:]) for batch in mine]

    def train(self, first=0, last=3):
        for batch in self.batches(first, last):
            self.cell(*batch)
        return self

    def gradients(self, *batch):
        return mst.grad(self.loss, None, self.weights)(*batch)

    def state(self):
        return {name: whole(param.detach()) for name, param in self.cell.parameters_dict().items()}

"""Run on several ranks: a model built under `zero_init` trains as the same model does in one process."""

import pytest
import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch import nn
from torch.distributed.fsdp import FSDPModule

import mstorch.runtime as mst
from mstorch.runtime._base.deferred import Deferred
from mstorch.runtime._state.shards import whole


class Checked(nn.Linear):
    def __init__(self):
        super().__init__(8, 7)
        assert isinstance(self.weight, nn.Parameter) and self.weight.shape == (7, 8)


class Awkward(nn.Module):
    """Does to its children all that FSDP2 alone would refuse or get wrong."""

    def __init__(self, expected):
        super().__init__()
        self.embed, self.head = nn.Embedding(9, 8), nn.Linear(8, 9)
        self.head.weight = self.embed.weight
        prototype = nn.TransformerEncoderLayer(8, 2, 8, dropout=0)
        nn.init.normal_(prototype.linear1.weight)
        self.copies = nn.TransformerEncoder(prototype, 2, enable_nested_tensor=False)
        self.layers = nn.ModuleList(nn.Linear(8, 8) for _ in range(2))
        self.extras = nn.ParameterList([nn.Parameter(torch.randn(8))])
        self.narrow, self.last = Checked(), nn.Linear(7, 1)
        assert type(self.narrow.weight) is expected
        self.scale, self.wide = nn.Parameter(torch.rand(())), nn.Parameter(torch.rand(8, dtype=torch.float64))
        self.shift = nn.Parameter(torch.rand(8))
        self.listed, self.recurrent = [self.shift], nn.GRU(8, 8)
        self.apply(lambda module: isinstance(module, nn.Linear) and nn.init.orthogonal_(module.weight))
        first_row = self.embed.weight.data[0]
        self.layers[0].weight.data = self.layers[1].weight.data * 2
        first_row.zero_()
        nn.init.trunc_normal_(self.last.weight).data.mul_(2)
        self.layers[1].bias = nn.Parameter(torch.randn(8))
        self.last.double().float()
        assert self.narrow(torch.ones(1, 8)).shape == (1, 7)

    def forward(self, tokens):
        x = self.embed(tokens) * self.scale + self.extras[0] + self.wide.float() + self.listed[0]
        x = self.recurrent(x[None])[0][0]
        x = self.copies(x[None])[0]
        for layer in self.layers:
            x = layer(x[None]).tanh_()[0]
        outputs = self.head(x), self.last(self.narrow(x)), F.linear(x, self.layers[0].weight.T)
        return torch.cat(outputs, 1).square().mean()


def train(model, batches):
    optimizer = torch.optim.SGD(model.parameters(), 0.05, 0.9, foreach=False)
    for batch in batches:
        model(batch).backward()
        optimizer.step()
        optimizer.zero_grad()
    return {name: whole(weight.detach()) for name, weight in model.named_parameters()}


def check_zero_init():
    rank, ranks, constructor = dist.get_rank(), dist.get_world_size(), nn.Linear.__init__
    torch.manual_seed(0)
    alone, batches = Awkward(nn.Parameter), torch.randint(9, (3, ranks, 5), generator=torch.Generator().manual_seed(1))
    torch.manual_seed(rank)  # the first rank's values count
    with mst.zero_init():
        model = Awkward(Deferred)

        class Late(nn.Module):
            def __init__(self):
                super().__init__()
                self.weight = nn.Parameter(torch.ones(ranks))

        late = Late()
    assert late.weight.to_local().shape == (1,)
    assert isinstance(model, FSDPModule) and model.head.weight is model.embed.weight
    assert model.layers[0].weight.to_local().untyped_storage().nbytes() == 8 * 8 * 4 // ranks
    torch.testing.assert_close(model.narrow(torch.ones(8)), alone.narrow(torch.ones(8)))
    torch.testing.assert_close(train(model, batches[:, rank]), train(alone, batches.flatten(1)))

    with pytest.raises(KeyError), mst.zero_init():
        raise KeyError
    assert nn.Linear.__init__ is constructor and type(Late().weight) is type(nn.Linear(1, 1).weight) is nn.Parameter
    pair, _ = dist.new_subgroups(2)
    mst.zero_init(layer := nn.Linear(2, 6), data_parallel_group=pair)
    assert layer.weight.to_local().shape == (3, 2)

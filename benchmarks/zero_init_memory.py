"""Each rank's peak memory while it builds a 256 MB model: mstorch run --device cpu --nproc 8 THIS_FILE.

The model is built under `zero_init`, and then whole and sharded afterwards, as the contrast. The peak is the growth
of resident memory, which Linux reports.
"""

import functools

import torch.distributed as dist
from resident import peak_growth
from torch import nn
from torch.distributed.fsdp import fully_shard

import mstorch.runtime as mst

LAYERS, WIDTH = 64, 1024


class Stack(nn.Sequential):
    def __init__(self, width):
        super().__init__(*(nn.Linear(width, width, bias=False) for _ in range(LAYERS)))
        for layer in self:  # as most models do after they have made their layers
            nn.init.normal_(layer.weight, std=0.02)


def under_zero_init(width):
    with mst.zero_init():
        return Stack(width)


def sharded_afterwards(width):
    model = Stack(width)
    for module in (*model, model):
        fully_shard(module)
    return model


mst.communication.init()
size, models = LAYERS * WIDTH * WIDTH * 4, []
for build in (under_zero_init, sharded_afterwards):
    build(8)  # imports and caches
    model, peak = peak_growth(functools.partial(build, WIDTH))
    models.append(model)
    if dist.get_rank() == 0:
        print(f"{build.__name__}: {peak >> 20} MB on the worst rank, {peak / size:.2f} of the model")

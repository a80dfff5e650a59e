"""The GPT of sharded_in_mindspore.py, with torch's own tensor parallelism. Its weights have the same keys."""

import torch
import torch.nn.functional as F
from torch import nn
from torch.distributed.tensor import Replicate
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module


class Norm(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.gamma, self.beta = nn.Parameter(torch.ones(width)), nn.Parameter(torch.zeros(width))

    def forward(self, x):
        return F.layer_norm(x, x.shape[-1:], self.gamma, self.beta)


class Attention(nn.Module):
    def __init__(self, config):
        super().__init__()
        self.head_width = config.width // config.heads
        self.query, self.key, self.value, self.out = (nn.Linear(config.width, config.width) for _ in range(4))

    def forward(self, x, mask):
        layers = self.query, self.key, self.value
        query, key, value = (layer(x).unflatten(2, (-1, self.head_width)).transpose(1, 2) for layer in layers)
        scores = query @ key.mT * self.head_width**-0.5 + mask
        return self.out((scores.softmax(-1) @ value).transpose(1, 2).flatten(2))


class Block(nn.Module):
    def __init__(self, config):
        super().__init__()
        self.attention_norm, self.attention, self.feed_norm = Norm(config.width), Attention(config), Norm(config.width)
        self.up, self.down = nn.Linear(config.width, 4 * config.width), nn.Linear(4 * config.width, config.width)

    def forward(self, x, mask):
        x = x + self.attention(self.attention_norm(x), mask)
        return x + self.down(self.up(self.feed_norm(x)).relu())


class Gpt(nn.Module):
    def __init__(self, config):
        super().__init__()
        self.register_buffer("mask", torch.full((config.length, config.length), -1e4).triu(1), persistent=False)
        self.words = nn.Embedding(config.vocabulary, config.width)
        self.positions = nn.Parameter(torch.empty(config.length, config.width))
        self.blocks = nn.ModuleList(Block(config) for _ in range(config.layers))
        self.head = nn.ModuleDict({"norm": Norm(config.width), "logits": nn.Linear(config.width, config.vocabulary)})

    def forward(self, tokens, labels):
        x = self.words(tokens) + self.positions
        for block in self.blocks:
            x = block(x, self.mask)
        return F.cross_entropy(self.head.logits(self.head.norm(x)).flatten(0, 1), labels.flatten().long())


def training_step(config, state, mesh):
    net = Gpt(config)
    keys = {"embedding.words": "words.weight", "embedding.positions": "positions"}
    net.load_state_dict({keys.get(key, key): value for key, value in state.items()})
    plan = {
        "words": RowwiseParallel(input_layouts=Replicate()),
        **{f"blocks.*.{name}": ColwiseParallel() for name in ("attention.query", "attention.key", "attention.value")},
        "blocks.*.attention.out": RowwiseParallel(),
        "blocks.*.up": ColwiseParallel(),
        "blocks.*.down": RowwiseParallel(),
        "head.logits": ColwiseParallel(output_layouts=Replicate()),
    }
    parallelize_module(net, mesh, plan)
    # One call of a `foreach` kernel cannot mix DTensors with plain tensors.
    groups = [[x for x in net.parameters() if hasattr(x, "placements") == is_split] for is_split in (True, False)]
    optimizer = torch.optim.Adam([{"params": group} for group in groups], 1e-4, foreach=True)

    @torch.enable_grad()
    def step(*batch):
        loss = net(*batch)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss.detach()

    return step

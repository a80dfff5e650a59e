"""The models of in_mindspore.py, written in plain PyTorch with the same operators."""

import torch
import torch.nn.functional as F
from torch import nn


class Residual(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.conv1 = nn.Conv2d(width, width, 3, padding=1, bias=False)
        self.conv2 = nn.Conv2d(width, width, 3, padding=1, bias=False)
        self.norm1, self.norm2, self.relu = nn.BatchNorm2d(width), nn.BatchNorm2d(width), nn.ReLU()

    def forward(self, x):
        return self.relu(x + self.norm2(self.conv2(self.relu(self.norm1(self.conv1(x))))))


class ResNet(nn.Module):
    def __init__(self, width, depth):
        super().__init__()
        self.stem = nn.Conv2d(3, width, 4, stride=4, bias=False)
        self.blocks = nn.Sequential(*(Residual(width) for _ in range(depth)))
        self.head = nn.Linear(width, 10)

    def forward(self, x):
        return self.head(self.blocks(self.stem(x)).mean((2, 3)))


class Block(nn.Module):
    is_tuned = False  # whether attention is fused

    def __init__(self, width):
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(width, 1e-7), nn.LayerNorm(width, 1e-7)
        self.qkv, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.up, self.gelu, self.down = nn.Linear(width, 4 * width), nn.GELU("tanh"), nn.Linear(4 * width, width)

    def forward(self, x, mask=None):
        batch, length, width = x.shape
        query, key, value = self.qkv(self.norm1(x)).reshape(batch, length, 3, 4, -1).permute(2, 0, 3, 1, 4).unbind()
        if self.is_tuned:
            mixed = F.scaled_dot_product_attention(query, key, value, is_causal=mask is not None)
        else:
            scores = query @ key.mT * (width // 4) ** -0.5
            if mask is not None:
                scores = scores + mask
            mixed = scores.softmax(-1) @ value
        x = x + self.out(mixed.transpose(1, 2).reshape(x.shape))
        return x + self.down(self.gelu(self.up(self.norm2(x))))


class ViT(nn.Module):
    def __init__(self, width, depth):
        super().__init__()
        self.patches = nn.Conv2d(3, width, 8, stride=8, bias=False)
        self.blocks = nn.Sequential(*(Block(width) for _ in range(depth)))
        self.head = nn.Linear(width, 10)

    def forward(self, x):
        return self.head(self.blocks(self.patches(x).flatten(2).transpose(1, 2)).mean(1))


class Gpt(nn.Module):
    def __init__(self, width, depth, length):
        super().__init__()
        self.embedding = nn.Embedding(10, width)
        self.blocks = nn.ModuleList(Block(width) for _ in range(depth))
        self.head = nn.Linear(width, 10)
        self.register_buffer("mask", torch.full((length, length), -1e4).triu(1), persistent=False)

    def forward(self, tokens):
        x = self.embedding(tokens)
        for block in self.blocks:
            x = block(x, self.mask)
        return self.head(x).mean(1)


def training_step(net):
    optimizer = torch.optim.SGD(net.train().parameters(), 1e-3, 0.9, foreach=True)

    @torch.enable_grad()
    def step(x, labels):
        optimizer.zero_grad()
        loss = F.cross_entropy(net(x), labels.long())
        loss.backward()
        optimizer.step()
        return loss.detach()

    return step

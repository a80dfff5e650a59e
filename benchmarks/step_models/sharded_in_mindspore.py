"""A GPT in the manner of large-model libraries: primitives as attributes, each with a shard strategy."""

from dataclasses import dataclass

import mindspore as ms
import numpy as np
from mindspore import Parameter, Tensor, nn
from mindspore.common.initializer import Normal, initializer
from mindspore.ops import operations as P


@dataclass
class Config:
    width: int
    layers: int
    length: int
    vocabulary: int
    heads: int = 8
    dp: int = 1
    mp: int = 1
    cp: int = 1  # parts of the sequence
    stages: int = 1
    chunks: int = 1  # of each stage


def matrix(rows, columns):
    return Parameter(initializer(Normal(0.02), (rows, columns), ms.float32))


class Linear(nn.Cell):
    def __init__(self, width_in, width_out, rows, inner=1, columns=1):
        super().__init__()
        self.weight, self.bias = matrix(width_out, width_in), Parameter(initializer("zeros", (width_out,)))
        self.matmul = P.MatMul(transpose_b=True).shard(((rows, inner), (columns, inner)))
        self.bias_add = P.Add().shard(((rows, columns), (columns,)))
        self.reshape = P.Reshape()

    def construct(self, x):
        y = self.bias_add(self.matmul(self.reshape(x, (-1, x.shape[-1])), self.weight), self.bias)
        return self.reshape(y, (*x.shape[:-1], -1))


class Norm(nn.Cell):
    def __init__(self, config):
        super().__init__()
        self.gamma = Parameter(initializer("ones", (config.width,)))
        self.beta = Parameter(initializer("zeros", (config.width,)))
        self.norm = P.LayerNorm(2, 2, 1e-5).shard(((config.dp, config.cp, 1), (1,), (1,)))

    def construct(self, x):
        return self.norm(x, self.gamma, self.beta)[0]


class Attention(nn.Cell):
    def __init__(self, config):
        super().__init__()
        dp, mp, cp, width = config.dp, config.mp, config.cp, config.width
        self.heads = config.heads
        self.query, self.key, self.value = (Linear(width, width, dp * cp, columns=mp) for _ in range(3))
        self.out = Linear(width, width, dp * cp, inner=mp)
        self.split_heads = P.Transpose().shard(((dp, cp, mp, 1),))
        self.merge_heads = P.Transpose().shard(((dp, mp, cp, 1),))
        self.score = P.BatchMatMul(transpose_b=True).shard(((dp, mp, cp, 1), (dp, mp, 1, 1)))
        self.scale = P.Mul().shard(((dp, mp, cp, 1), ()))
        self.hide = P.Add().shard(((dp, mp, cp, 1), (cp, 1)))
        self.softmax = P.Softmax().shard(((dp, mp, cp, 1),))
        self.mix = P.BatchMatMul().shard(((dp, mp, cp, 1), (dp, mp, 1, 1)))

    def by_head(self, x):
        return self.split_heads(x.reshape(x.shape[0], x.shape[1], self.heads, -1), (0, 2, 1, 3))

    def construct(self, x, mask):
        query, key, value = self.by_head(self.query(x)), self.by_head(self.key(x)), self.by_head(self.value(x))
        scores = self.hide(self.scale(self.score(query, key), query.shape[-1] ** -0.5), mask)
        return self.out(self.merge_heads(self.mix(self.softmax(scores), value), (0, 2, 1, 3)).reshape(x.shape))


class Block(nn.Cell):
    @ms.lazy_inline
    def __init__(self, config):
        super().__init__()
        rows, tokens = config.dp * config.cp, (config.dp, config.cp)
        self.attention_norm, self.attention, self.feed_norm = Norm(config), Attention(config), Norm(config)
        self.up = Linear(config.width, 4 * config.width, rows, columns=config.mp)
        self.activation = P.ReLU().shard(((*tokens, config.mp),))
        self.down = Linear(4 * config.width, config.width, rows, inner=config.mp)
        self.add = P.Add().shard(((*tokens, 1), (*tokens, 1)))

    def construct(self, x, mask):
        x = self.add(x, self.attention(self.attention_norm(x), mask))
        return self.add(x, self.down(self.activation(self.up(self.feed_norm(x)))))


class Embedding(nn.Cell):
    def __init__(self, config):
        super().__init__()
        self.words, self.positions = matrix(config.vocabulary, config.width), matrix(config.length, config.width)
        self.gather = P.Gather().shard(((config.mp, 1), (config.dp, config.cp)))
        self.add = P.Add().shard(((config.dp, config.cp, 1), (config.cp, 1)))

    def construct(self, tokens):
        return self.add(self.gather(self.words, tokens, 0), self.positions)


class Head(nn.Cell):
    def __init__(self, config):
        super().__init__()
        self.norm, self.loss = Norm(config), nn.CrossEntropyLoss()
        self.logits = Linear(config.width, config.vocabulary, config.dp * config.cp, columns=config.mp)

    def construct(self, x, labels):
        logits = self.logits(self.norm(x))
        return self.loss(logits.reshape(-1, logits.shape[-1]), labels.reshape(-1))


class Gpt(nn.Cell):
    def __init__(self, config):
        super().__init__()
        self.mask = Tensor(np.triu(np.full((config.length, config.length), -1e4, np.float32), 1))
        self.embedding = Embedding(config)
        self.blocks = nn.CellList([Block(config) for _ in range(config.layers)])
        self.head = Head(config)
        if config.stages > 1:
            self.embedding.pipeline_stage, self.head.pipeline_stage = 0, config.stages - 1
            for index, block in enumerate(self.blocks):
                block.pipeline_stage = index * config.stages * config.chunks // config.layers % config.stages

    def construct(self, tokens, labels):
        x = self.embedding(tokens)
        for block in self.blocks:
            x = block(x, self.mask)
        return self.head(x, labels)


def training_step(net):
    return nn.TrainOneStepCell(net, nn.Adam(net.trainable_params(), 1e-4)).set_train()

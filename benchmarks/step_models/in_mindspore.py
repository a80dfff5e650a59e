"""The benchmark's models as a MindSpore user would write them. by_hand.py has the same operators in PyTorch."""

import mindspore as ms
from mindspore import nn, ops


class Residual(nn.Cell):
    def __init__(self, width):
        super().__init__()
        self.conv1 = nn.Conv2d(width, width, 3, pad_mode="pad", padding=1)
        self.conv2 = nn.Conv2d(width, width, 3, pad_mode="pad", padding=1)
        self.norm1, self.norm2, self.relu = nn.BatchNorm2d(width), nn.BatchNorm2d(width), nn.ReLU()

    def construct(self, x):
        return self.relu(x + self.norm2(self.conv2(self.relu(self.norm1(self.conv1(x))))))


class ResNet(nn.Cell):
    def __init__(self, width, depth):
        super().__init__()
        self.stem = nn.Conv2d(3, width, 4, stride=4, pad_mode="valid")
        self.blocks = nn.SequentialCell([Residual(width) for _ in range(depth)])
        self.head = nn.Dense(width, 10)

    def construct(self, x):
        return self.head(self.blocks(self.stem(x)).mean((2, 3)))


class Block(nn.Cell):
    def __init__(self, width):
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm((width,)), nn.LayerNorm((width,))
        self.qkv, self.out = nn.Dense(width, 3 * width), nn.Dense(width, width)
        self.up, self.gelu, self.down = nn.Dense(width, 4 * width), nn.GELU(), nn.Dense(4 * width, width)

    def construct(self, x, mask=None):
        batch, length, width = x.shape
        qkv = ops.transpose(self.qkv(self.norm1(x)).reshape(batch, length, 3, 4, -1), (2, 0, 3, 1, 4))
        query, key, value = ops.unstack(qkv)
        scores = ops.matmul(query, key.swapaxes(-1, -2)) * (width // 4) ** -0.5
        if mask is not None:
            scores = scores + mask
        x = x + self.out(ops.matmul(ops.softmax(scores), value).swapaxes(1, 2).reshape(x.shape))
        return x + self.down(self.gelu(self.up(self.norm2(x))))


class ViT(nn.Cell):
    def __init__(self, width, depth):
        super().__init__()
        self.patches = nn.Conv2d(3, width, 8, stride=8, pad_mode="valid")
        self.blocks = nn.SequentialCell([Block(width) for _ in range(depth)])
        self.head = nn.Dense(width, 10)

    def construct(self, x):
        return self.head(self.blocks(ops.flatten(self.patches(x), start_dim=2).swapaxes(1, 2)).mean(1))


class Gpt(nn.Cell):
    def __init__(self, width, depth, length):
        super().__init__()
        self.embedding = nn.Embedding(10, width)
        self.blocks = nn.CellList([Block(width) for _ in range(depth)])
        self.head = nn.Dense(width, 10)
        self.mask = ops.triu(ops.full((length, length), -1e4, dtype=ms.float32), 1)

    def construct(self, tokens):
        x = self.embedding(tokens)
        for block in self.blocks:
            x = block(x, self.mask)
        return self.head(x).mean(1)


class WrittenStep(nn.TrainOneStepCell):
    """The form in which most of the model zoo writes a step of its own."""

    def construct(self, x, labels):
        loss = self.network(x, labels)
        grads = self.grad(self.network, self.weights)(x, labels, ops.ones_like(loss) * self.sens)
        return ops.depend(loss, self.optimizer(self.grad_reducer(grads)))


def training_step(net, step_cell=nn.TrainOneStepCell):
    optimizer = nn.Momentum(net.trainable_params(), 1e-3, 0.9)
    return step_cell(nn.WithLossCell(net, nn.CrossEntropyLoss()), optimizer).set_train()

"""Subclasses of the bases of built-in layers, and tests for those bases."""

from ..case import case, floats, layer

BASES = """
from mindspore.nn.layer.conv import _Conv
from mindspore.nn.layer.normalization import _BatchNorm, _InstanceNorm
from mindspore.nn.layer.padding import _ConstantPadNd, _ReflectionPadNd, _ReplicationPadNd
from mindspore.nn.layer.pooling import _PoolNd
from mindspore.nn.layer.rnn_cells import RNNCellBase
from mindspore.nn.layer.rnns import _RNNBase


class Centred(_Conv):
    def __init__(self, inputs, outputs):
        super().__init__(inputs, outputs, (1, 2), (1, 1), "valid", 0, (1, 1), 1, True, "normal", "zeros")
        self.convolve = ops.Conv2D(self.out_channels, self.kernel_size, 1, self.pad_mode, stride=self.stride)

    def construct(self, x):
        return self.convolve(x, self.weight - self.weight.mean()) + self.bias.reshape(-1, 1, 1)


class AnyRank(_BatchNorm):
    def _check_input_dim(self, shape, cls_name):
        assert len(shape) > 1


class Shifted(_InstanceNorm):
    def construct(self, x):
        return x * self.gamma + self.beta + self.eps


class Spread(_PoolNd):
    def construct(self, x):
        settings = self.kernel_size, self.stride, self.pad_mode
        return ops.MaxPool(*settings)(x) + ops.MaxPool(*settings)(-x)


class Deep(_RNNBase):
    def __init__(self, mode):
        super().__init__(mode, 4, 2, 2, batch_first=True)


def kinds(cell):
    return (
        isinstance(cell, _Conv), isinstance(cell, (_BatchNorm, _InstanceNorm)), isinstance(cell, _PoolNd),
        isinstance(cell, RNNCellBase), isinstance(cell, _RNNBase), isinstance(cell, _ConstantPadNd),
    )
"""
IMAGE = floats(2, 2, 3, 4)
LAYERS = """nn.Conv2d(1, 1, 1, pad_mode="valid"), nn.Conv1dTranspose(1, 1, 1), nn.BatchNorm2d(1), nn.BatchNorm3d(1),
    nn.InstanceNorm2d(1), nn.MaxPool2d(2, 2), nn.AvgPool1d(), nn.GRUCell(1, 1), nn.LSTM(1, 1), nn.ZeroPad2d(1),
    nn.Dense(1, 1), Centred(1, 1)""".replace("\n   ", "")

CASES = [
    layer("Centred(2, 3)", IMAGE, prelude=BASES),
    layer("AnyRank(2, momentum=0.7)", IMAGE, prelude=BASES, train=True),
    layer("Shifted(4, 0.5)", IMAGE, prelude=BASES),
    layer("Spread(2, (1,), 'valid')", IMAGE, prelude=BASES),
    *(layer(f"Deep({mode!r})", floats(2, 3, 4), prelude=BASES) for mode in ("LSTM", "GRU", "RNN_RELU")),
    layer("_ConstantPadNd(1, 0.5, 'ConstantPad2d')", IMAGE, prelude=BASES),
    layer("_ReflectionPadNd((1, 2))", IMAGE, prelude=BASES),
    case("isinstance(self.op, _ReplicationPadNd)", op="nn.ReplicationPad1d(1)", prelude=BASES),
    case(f"[kinds(cell) for cell in ({LAYERS})]", prelude=BASES),
]

"""Dense layers, embeddings, and layers that only rearrange."""

import numpy as np

from ..case import case, floats, given, ints, layer

IDS = given([[0, 2, 0], [3, 1, 2]], "int32")
STRAY_IDS = given([0, -1, 3, 4], "int32")

OWN_FORWARD = """
class Scaled(nn.Dense):
    def construct(self, x):
        y = self.matmul(x, self.weight * self.in_channels)
        if self.has_bias:
            y = self.bias_add(y, self.bias)
        return self.activation(y) if self.activation_flag else y
"""
SPREAD = """
def spread(*weights):
    return [(round(float(w.asnumpy().std()), 2), round(float(abs(w.asnumpy().mean())), 1)) for w in weights]
"""


def clipped_rows(x, weights):
    rows = weights["op.embedding_table"][x]
    return rows * np.minimum(1, 0.9 / np.linalg.norm(rows, axis=-1, keepdims=True))


def patches(x, kernel, stride, rate):
    """Channels of the result run over kernel rows, kernel columns, then input channels."""
    height, width = (size - (k - 1) * rate for size, k in zip(x.shape[2:], kernel))  # noqa: B905
    shifts = [(i * rate, j * rate) for i in range(kernel[0]) for j in range(kernel[1])]
    return np.concatenate([x[:, :, i : i + height : stride, j : j + width : stride] for i, j in shifts], 1)


CASES = [
    layer("nn.Dense(3, 2)", floats(2, 3)),
    layer("nn.Dense(in_channels=3, out_channels=2, has_bias=False)", floats(2, 2, 3)),
    layer("nn.Dense(3, 2, 'normal', 'ones', activation='relu')", floats(3)),
    layer("nn.Dense(3, 2, activation=nn.PReLU(2))", floats(2, 4, 3)),
    layer("nn.Dense(3, 2, activation=ops.Softmax(0))", floats(2, 2, 3)),
    layer("nn.Dense(3, 2, dtype=ms.float16)", floats(2, 3, dtype="float16")),
    layer("Scaled(3, 2, activation='sigmoid')", floats(2, 3), prelude=OWN_FORWARD),
    case("nn.Dense(3, 2, w, 0.5)(x)", x=floats(1, 3), w=floats(2, 3), grad=False),
    case("nn.Dense(3, 2, w)", w=floats(3, 2), raises=True),
    layer("nn.Linear(3, 2)", floats(2, 3)),
    layer("nn.Linear(3, 2, False, 'ones')", floats(2, 3)),
    layer("nn.BiDense(3, 2, 4)", floats(2, 3), floats(2, 2)),
    layer("nn.DenseBnAct(3, 2)", floats(4, 3)),
    *(
        layer(
            "nn.DenseBnAct(3, 2, has_bn=True, activation='leakyrelu', alpha=0.3)",
            floats(4, 3),
            train=True,
            dialect=each,
        )
        for each in ("2.10", "2.0")
    ),
    *(
        case(f"layer = nn.{code}\nspread(layer.weight, layer.bias)", prelude=SPREAD, host=True, dialect=dialect)
        for code in (
            "Dense(70, 2000)",
            "Conv1d(35, 2000, 2, has_bias=True)",
            "Conv2d(35, 2000, (2, 1), has_bias=True)",
            "Conv3d(35, 2000, (2, 1, 1), has_bias=True)",
            "Conv1dTranspose(10, 3000, 1, has_bias=True)",
            "Conv2dTranspose(10, 3000, 1, has_bias=True)",
            "Conv3dTranspose(10, 3000, 1, has_bias=True)",
        )
        for dialect in ("2.10", "2.0")
    ),
    case("spread(nn.Embedding(50, 50).embedding_table)", prelude=SPREAD, host=True),
    case("spread(nn.Dense(50, 50, 'ones').weight)", prelude=SPREAD, host=True, dialect="2.0"),
    case("ops.dense(x, w, b), ops.Dense()(x, w)", x=floats(2, 3), w=floats(4, 3), b=floats(4)),
    case("ops.bidense(x, y, w, b)", x=floats(2, 3), y=floats(2, 2), w=floats(4, 3, 2), b=floats(4)),
    case("ops.bias_add(x, b)", x=floats(2, 3, 3), b=floats(3)),
    layer("ops.BiasAdd()", floats(2, 3), floats(3)),
    layer("ops.BiasAdd(data_format='NCHW')", floats(1, 2, 2, 2), floats(2)),
    layer("nn.MatMul()", floats(2, 2, 3), floats(3, 4)),
    layer("nn.MatMul()", floats(3), floats(3, 4)),
    layer("nn.MatMul(True, True)", floats(3, 2), floats(2, 4, 3)),
    layer("nn.Embedding(4, 3)", IDS),
    layer("nn.Embedding(4, 3, padding_idx=0)", IDS),
    layer("nn.Embedding(4, 3, use_one_hot=True)", STRAY_IDS),
    case("nn.Embedding(4, 3, embedding_table=w, padding_idx=2)(x)", x=IDS, w=floats(4, 3), grad=False),
    case("self.op.embedding_table * self.op.vocab_size", op="nn.Embedding(4, 3, dtype=ms.float16)"),
    layer("nn.EmbeddingLookup(4, 3)", STRAY_IDS, grad=False),  # MindSpore's gradient is not a dense tensor
    layer("nn.EmbeddingLookup(4, 3, target='DEVICE', sparse=False)", IDS),
    layer("nn.EmbeddingLookup(4, 3, max_norm=0.9)", IDS, numpy=clipped_rows),
    case("ops.EmbeddingLookup()(w, x, 1)", x=STRAY_IDS, w=floats(3, 2), grad=False),
    layer("nn.Identity()", floats(2)),
    layer("nn.Flatten()", floats(2, 3, 2)),
    layer("nn.Flatten(0, end_dim=1)", floats(2, 3, 2)),
    layer("nn.Unflatten(1, (2, 3))", floats(2, 6)),
    layer("nn.OneHot(depth=4)", STRAY_IDS),
    layer("nn.OneHot(0, 3, 0.9, 0.1, ms.float16)", ints(2, 2)),
    layer("nn.PixelShuffle(2)", floats(1, 8, 1, 2)),
    layer("nn.PixelUnshuffle(2)", floats(1, 2, 2, 4)),
    layer("nn.ChannelShuffle(2)", floats(1, 6, 1, 2)),
    case("ops.pixel_shuffle(x, 2), ops.pixel_unshuffle(x, 2)", x=floats(1, 4, 2, 2)),
    case("ops.channel_shuffle(x, 2)", x=floats(1, 6, 1, 2), grad=False),
    case("ops.unfold(x, 2), ops.unfold(x, (2, 1), 2, 1, 2)", x=floats(1, 2, 3, 4)),
    case("ops.fold(x, Tensor([3, 3]), 2)", x=floats(1, 8, 4), host=True),
    layer(
        "nn.Unfold([1, 2, 3, 1], [1, 1, 1, 1], [1, 1, 1, 1])",
        floats(2, 2, 3, 4),
        numpy=lambda x: patches(x, (2, 3), 1, 1),
    ),
    layer(
        "nn.Unfold([1, 2, 2, 1], [1, 2, 2, 1], [1, 2, 2, 1], 'same')",
        floats(1, 2, 4, 5),
        numpy=lambda x: patches(np.pad(x, ((0, 0), (0, 0), (0, 1), (1, 1))), (2, 2), 2, 2),
    ),
]

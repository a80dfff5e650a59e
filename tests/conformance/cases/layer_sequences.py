"""Recurrent, attention and Transformer layers."""

import numpy as np

from ..case import case, floats, given, layer

STEPS, OTHER_STEPS = floats(3, 2, 4), floats(2, 2, 4)
LENGTHS = given([3, 1], "int32")
FUTURE = given([[0, 1, 1], [0, 0, 1], [0, 0, 0]], "bool")
PADDING = given([[0, 0, 1], [0, 0, 0]], "bool")


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def dynamic_rnn(x, w, b, h, c):
    h, c, steps = h[0], c[0], []
    for row in x:
        i, j, f, o = np.split(np.concatenate([row, h], 1) @ w + b, 4, 1)
        i, j, f, o = sigmoid(i), np.tanh(j), sigmoid(f + 1), sigmoid(o)
        c = f * c + i * j
        h = o * np.tanh(c)
        steps.append((h, h, c, i, j, f, o, np.tanh(c)))
    return tuple(np.stack(steps, 1))


def dynamic_gru(x, w, u, b, d, h):
    steps = []
    for row in x:
        (r1, z1, n1), (r2, z2, n2) = np.split(row @ w + b, 3, 1), np.split(h @ u + d, 3, 1)
        r, z = sigmoid(r1 + r2), sigmoid(z1 + z2)
        new = np.tanh(n1 + r * n2)
        h = z * h + (1 - z) * new
        steps.append((h, h, z, r, new, n2))
    return tuple(np.stack(steps, 1))


CASES = [
    *(
        layer(f"nn.{code}", STEPS)
        for code in [
            "LSTM(4, 2)", "LSTM(4, 2, 2, False, True, 0.5, True)", "GRU(4, 2)",
            "GRU(input_size=4, hidden_size=2, num_layers=2, batch_first=True, bidirectional=True)", "RNN(4, 2, 2)",
            "RNN(4, 2, nonlinearity='relu', has_bias=False)",
        ]
    ),
    layer("nn.GRU(4, 2)", floats(3, 2, 4, dtype="float16")),
    case("self.op(x, (h, c))", op="nn.LSTM(4, 2)", x=STEPS, h=floats(1, 2, 2), c=floats(1, 2, 2)),
    case(
        "self.op(x, (h, c), lengths)", op="nn.LSTM(4, 2, 2, bidirectional=True)",
        x=STEPS, h=floats(4, 2, 2), c=floats(4, 2, 2), lengths=LENGTHS, host=True,
    ),
    case("self.op(x, seq_length=lengths)", op="nn.LSTM(4, 2)", x=STEPS, lengths=given([0, 2], "int64"), host=True),
    layer("nn.GRU(4, 2, batch_first=True)", STEPS, floats(1, 3, 2), given([1, 0, 2], "int32"), host=True),
    case("[weight.name for weight in self.op.w_ih_list]", op="nn.GRU(1, 1, 2)"),
    layer("nn.RNNCell(3, 2)", floats(2, 3), floats(2, 2)),
    layer("nn.RNNCell(3, 2, False, 'relu')", floats(2, 3), floats(2, 2)),
    layer("nn.GRUCell(3, 2)", floats(2, 3), floats(2, 2)),
    case("self.op(x, (h, c))", op="nn.LSTMCell(3, 2, has_bias=False)", x=floats(2, 3), h=floats(2, 2), c=floats(2, 2)),
    case(
        "self.op(x, w, b, None, h, c)", op="ops.DynamicRNN(forget_bias=1.0)", numpy=dynamic_rnn,
        x=floats(3, 2, 1), w=floats(3, 8), b=floats(8), h=floats(1, 2, 2), c=floats(1, 2, 2),
    ),
    case(
        "self.op(x, w, u, b, d, None, h)", op="ops.DynamicGRUV2()", numpy=dynamic_gru,
        x=floats(3, 2, 1), w=floats(1, 6), u=floats(2, 6), b=floats(6), d=floats(6), h=floats(2, 2),
    ),
    case("self.op(x, x, x)", op="nn.MultiheadAttention(4, 2)", x=STEPS),
    case("self.op(x, x, x, need_weights=False)", op="nn.MultiheadAttention(4, 2, 0.5, False)", x=floats(3, 4)),
    case(
        "self.op(x, x, x, padding, True, future, False)", op="nn.MultiheadAttention(4, 2)",
        x=STEPS, padding=PADDING, future=FUTURE,
    ),
    case("self.op(x, x, x, attn_mask=mask)", op="nn.MultiheadAttention(4, 2)", x=STEPS, mask=floats(4, 3, 3)),
    layer(
        "nn.MultiheadAttention(4, 2, add_bias_kv=True, add_zero_attn=True, kdim=3, vdim=2, batch_first=True)",
        floats(2, 3, 4), floats(2, 2, 3), floats(2, 2, 2),
    ),
    case(
        "multi_head_attention_forward(x, y, y, 4, 2, w, None, None, None, False, 0.0, w[:4], w[0], k_is_v=True)",
        prelude="from mindspore.ops.function.nn_func import multi_head_attention_forward",
        x=STEPS, y=OTHER_STEPS, w=floats(12, 4, low=-1.0, high=1.0),
    ),
    layer("nn.TransformerEncoderLayer(4, 2, 3)", STEPS, FUTURE, PADDING),
    layer("nn.TransformerEncoderLayer(4, 1, 3, 0.0, 'gelu', 0.1, True, True)", STEPS, train=True),
    layer("nn.TransformerDecoderLayer(4, 2, 3, norm_first=True)", STEPS, OTHER_STEPS, FUTURE),
    layer("nn.TransformerEncoder(nn.TransformerEncoderLayer(4, 2, 3), 2, nn.LayerNorm((4,)))", STEPS),
    layer("nn.TransformerDecoder(nn.TransformerDecoderLayer(4, 2, 3), 1)", STEPS, OTHER_STEPS),
    case(
        "self.op(x, y, src_key_padding_mask=padding, memory_key_padding_mask=padding)",
        op="nn.Transformer(4, 2, 1, 1, 3)", x=STEPS, y=OTHER_STEPS, padding=PADDING,
    ),
]  # fmt: skip

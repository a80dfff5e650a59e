"""Activations as layers, functions and primitives, on random values and on the kinks."""

import numpy as np

from ..case import case, floats, given, ints, layer

X = floats(2, 3, 2, low=-4.0, high=4.0)
KINKS = given([[-7, -3, -2.5, -1, -0.5, -0.2, 0, 0.3, 0.5, 1, 2.5, 3, 6, 7]])

KINKED_LAYERS = [
    "ReLU()", "ReLU6()", "LeakyReLU()", "LeakyReLU(alpha=0.1)", "LeakyReLU(2)", "ELU()", "CELU()", "CELU(0.5)",
    "HSwish()", "HSigmoid()", "HShrink()", "HShrink(1.0)", "SoftShrink()", "SoftShrink(lambd=1.0)", "Hardtanh()",
    "Hardtanh(-0.5, 3.0)", "Threshold(0.5, 20)", "Softsign()", "PReLU()", "PReLU(14, 0.1)", "LogSigmoid()",
]  # fmt: skip
SMOOTH_LAYERS = [
    "GELU()", "GELU(approximate=False)", "Sigmoid()", "SiLU()", "Mish()", "Tanh()", "Tanhshrink()", "FastGelu()",
    "GLU()", "Softmax()", "Softmax(axis=1)", "Softmax((1,))", "Softmin()", "Softmin(0)", "LogSoftmax()",
    "LogSoftmax(1)", "Softmax2d()", "PReLU(3, [0.1, 0.2, 0.3])", "RReLU(0.2, 0.2)", "get_activation('gelu')",
    "get_activation('leakyrelu')", "get_activation('logsoftmax')", "get_activation('hswish')",
]  # fmt: skip
KINKED_FUNCTIONS = [
    "relu(x)", "relu6(x)", "leaky_relu(x)", "leaky_relu(x, 0.01)", "elu(x)", "celu(x, 2.0)", "hardswish(x)",
    "hardsigmoid(x)", "hardshrink(x)", "softshrink(x, 1.0)", "hardtanh(x)", "hardtanh(x, 0, 6)", "threshold(x, 1, -2)",
    "softsign(x)",
]  # fmt: skip
SMOOTH_FUNCTIONS = [
    "gelu(x)", "gelu(x, approximate='tanh')", "sigmoid(x)", "logsigmoid(x)", "silu(x)", "mish(x)", "tanhshrink(x)",
    "softplus(x)", "softplus(x, 2, 3)", "glu(x)", "glu(x, 0)", "softmax(x)", "softmax(x, axis=1)", "softmin(x, 1)",
    "softmax(x, dtype=ms.float16)", "log_softmax(x)", "log_softmax(x, 0)", "rrelu(x, 0.3, 0.3)", "fast_gelu(x)",
]  # fmt: skip
KINKED_PRIMITIVES = [
    "ReLU()", "ReLU6()", "Elu()", "CeLU(0.5)", "HSwish()", "HSigmoid()", "HShrink(1.0)", "SoftShrink()",
    "Softsign()",
]  # fmt: skip
SMOOTH_PRIMITIVES = [
    "GeLU()", "Gelu()", "Sigmoid()", "Mish()", "Softplus()", "Softmax()", "Softmax(1)", "Softmax((0,))", "LogSoftmax()",
    "LogSoftmax(axis=1)", "FastGeLU()", "FastGelu()",
]  # fmt: skip


def selu(x):
    return 1.05070098 * np.where(x > 0, x, 1.67326324 * np.expm1(x))


def silu(x):
    return x / (1 + np.exp(-x))


CASES = [
    *(layer(f"nn.{code}", KINKS) for code in KINKED_LAYERS),
    *(layer(f"nn.{code}", X) for code in SMOOTH_LAYERS),
    *(case(f"ops.{code}", x=KINKS) for code in KINKED_FUNCTIONS),
    *(case(f"ops.{code}", x=X) for code in SMOOTH_FUNCTIONS),
    *(layer(f"ops.{code}", KINKS) for code in KINKED_PRIMITIVES),
    *(layer(f"ops.{code}", X) for code in SMOOTH_PRIMITIVES),
    *(layer(code, X, numpy=selu) for code in ["nn.SeLU()", "ops.SeLU()"]),
    case("ops.selu(x)", x=X, numpy=selu),
    layer("SiLU()", X, prelude="from mindspore.ops.operations._inner_ops import SiLU"),
    layer("ops.SiLU()", X, numpy=silu),
    layer("nn.ReLU()", ints(4, low=-2)),
    layer("nn.PReLU(3)", floats(2, 3, dtype="float16")),
    layer("ops.PReLU()", X, floats(3)),
    case("ops.prelu(x, w)", x=KINKS, w=floats(1)),
    case("nn.PReLU(2, [0.1, 0.5]).w * 1, nn.PReLU().w * 1"),
    case("nn.get_activation(None), self.op.alpha", op="nn.LeakyReLU(0.3)"),
    case("nn.get_activation('swish')", raises=True),
    case("ops.swiglu(x)", x=X, numpy=lambda x: silu(x[..., :1]) * x[..., 1:]),
    case("ops.gumbel_softmax(x * 1000, 0.5, True, 1).argmax(1)", x=X),
    case("ops.gumbel_softmax(x).sum(-1)", x=X, grad=False),
]

"""`mint.nn` and `mint.nn.functional`. Few have a CPU kernel, so most are checked against their formulas."""

import math
from functools import partial

import numpy as np

from ..case import case, floats, given, layer

ROWS, SIGNAL, IMAGE, VOLUME = floats(3, 4), floats(2, 2, 4), floats(2, 2, 2, 4), floats(2, 2, 1, 2, 2)
LABELS, SHARES = given([0, 2, 1], "int32"), floats(3, 4, low=0.1, high=0.9)
SIGNS = given([1, -1, -1], "int32")


def softplus(x):
    return np.log1p(np.exp(x))


def log_softmax(x):
    return x - np.log(np.exp(x).sum(1, keepdims=True))


def elu(x, alpha):
    return np.where(x > 0, x, alpha * np.expm1(x))


def gelu(x):
    return x * (1 + np.vectorize(math.erf, [x.dtype])(x / math.sqrt(2))) / 2


def standardized(x, axes):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 1e-5)


def batch_norm(x):
    return standardized(x, (0, *range(2, x.ndim)))


def spatial_mean(x):
    return x.mean(tuple(range(2, x.ndim)), keepdims=True)


def windows(x):
    """The 2 x 2 windows of `IMAGE`, flattened along the last axis."""
    return x.reshape(2, 2, 2, 2, 2).swapaxes(2, 3).reshape(2, 2, 1, 2, 4)


def unfold(x):
    return windows(x)[:, :, 0].swapaxes(2, 3).reshape(2, 8, 2)


def padded(x, count, **options):
    return np.pad(x, [(0, 0)] * (x.ndim - count) + [(1, 1)] * count, **options)


def convolved(x, w):
    """The kernel covers the whole input."""
    return (x.reshape(len(x), -1) @ w.reshape(len(w), -1).T).reshape(len(x), len(w), *[1] * (x.ndim - 2))


def spread(x, w):
    """Transposed convolution of a single pixel."""
    return np.tensordot(x[:, :, 0, 0], w, 1)


def affine(formula):
    def scaled(x, weights):
        weight, bias = (weights[f"op.{name}"].reshape(-1, *[1] * (x.ndim - 2)) for name in ("weight", "bias"))
        return formula(x) * weight + bias

    return scaled


def biased(formula):
    return lambda x, weights: formula(x, weights["op.weight"]) + weights["op.bias"].reshape(-1, *[1] * (x.ndim - 2))


def picked(x, y):
    return -x[np.arange(len(y)), y]


def cosine_loss(x, y, z):
    cosines = (x * y).sum(1) / np.linalg.norm(x, axis=1) / np.linalg.norm(y, axis=1)
    return np.where(z > 0, 1 - cosines, (cosines + 0.5).clip(0)).sum()


# The layer, the function, the input, and the formula where MindSpore cannot run them on a CPU.
FORMS = [
    ("ReLU()", "relu(x)", ROWS, None),
    ("SiLU()", "silu(x)", ROWS, None),
    ("Sigmoid()", "sigmoid(x)", ROWS, None),
    ("Tanh()", "tanh(x)", ROWS, None),
    ("GLU()", "glu(x)", ROWS, None),
    ("Hardsigmoid()", "hardsigmoid(x)", ROWS, None),
    ("Hardswish()", "hardswish(x)", ROWS, None),
    ("Softmax()", "softmax(x)", SIGNAL, None),
    ("Softmax(-1)", "softmax(x, dim=-1)", SIGNAL, None),
    ("Dropout(0.3)", "dropout(x, 0.3, False)", ROWS, None),
    ("Linear(4, 2)", "linear(x, x)", ROWS, None),
    ("PReLU()", "prelu(x, x[0])", ROWS, None),
    ("Flatten()", "flatten(x)", SIGNAL, None),
    ("Upsample(scale_factor=2.0)", "interpolate(x, scale_factor=2.0)", IMAGE, None),
    ("PixelShuffle(2)", "pixel_shuffle(x, 2)", floats(1, 4, 1, 2), None),
    ("Identity()", "hardshrink(x)", ROWS, None),
    (None, "softshrink(x, 1.0)", ROWS, None),
    (None, "grid_sample(x, x[..., :2])", IMAGE, None),
    ("GroupNorm(1, 2)", "group_norm(x, 1)", SIGNAL, None),
    ("ELU(0.5)", "elu(x, 0.5)", ROWS, lambda x: elu(x, 0.5)),
    ("SELU()", "selu(x)", ROWS, lambda x: 1.05070098 * elu(x, 1.67326324)),
    ("GELU()", "gelu(x)", ROWS, gelu),
    ("Mish()", "mish(x)", ROWS, lambda x: x * np.tanh(softplus(x))),
    ("ReLU6()", "relu6(x)", floats(6, high=9.0), lambda x: x.clip(0, 6)),
    ("LogSigmoid()", "logsigmoid(x)", ROWS, lambda x: -softplus(-x)),
    ("LogSoftmax(1)", "log_softmax(x, 1)", ROWS, log_softmax),
    ("Hardtanh()", "hardtanh(x)", ROWS, lambda x: x.clip(-1, 1)),
    (None, "leaky_relu(x)", ROWS, lambda x: np.maximum(x, 0.01 * x)),
    (None, "softplus(x)", ROWS, softplus),
    ("Threshold(0.5, 2)", "threshold(x, 0.5, 2)", ROWS, lambda x: np.where(x > 0.5, x, 2)),
    (None, "normalize(x)", ROWS, lambda x: x / np.linalg.norm(x, axis=1, keepdims=True)),
    ("Dropout2d()", "dropout2d(x, 0.3, False)", IMAGE, lambda x: x),
    ("AdaptiveAvgPool1d(1)", "adaptive_avg_pool1d(x, 1)", SIGNAL, spatial_mean),
    ("AdaptiveAvgPool2d(1)", "adaptive_avg_pool2d(x, 1)", IMAGE, spatial_mean),
    ("AdaptiveAvgPool3d(1)", "adaptive_avg_pool3d(x, 1)", VOLUME, spatial_mean),
    ("AvgPool1d(2)", "avg_pool1d(x, 2)", SIGNAL, lambda x: (x[..., ::2] + x[..., 1::2]) / 2),
    ("AvgPool2d(2)", "avg_pool2d(x, 2)", IMAGE, lambda x: windows(x).mean(-1)),
    ("MaxPool2d(2)", "max_pool2d(x, 2)", IMAGE, lambda x: windows(x).max(-1)),
    ("Unfold(2, stride=2)", "unfold(x, 2, stride=2)", IMAGE, unfold),
    ("Fold((1, 4), 1)", "fold(x, (1, 4), 1)", SIGNAL, lambda x: x[:, :, None]),
    ("ConstantPad1d(1, 0.5)", "pad(x, (1, 1), value=0.5)", SIGNAL, lambda x: padded(x, 1, constant_values=0.5)),
    ("ConstantPad2d(1, 0.5)", None, IMAGE, lambda x: padded(x, 2, constant_values=0.5)),
    ("ZeroPad2d(1)", None, IMAGE, lambda x: padded(x, 2)),
    ("ReflectionPad2d(1)", None, IMAGE, lambda x: padded(x, 2, mode="reflect")),
    ("ReplicationPad2d(1)", None, IMAGE, lambda x: padded(x, 2, mode="edge")),
    ("ConstantPad3d(1, 0.5)", None, VOLUME, lambda x: padded(x, 3, constant_values=0.5)),
    *((f"ZeroPad{n}d(1)", None, x, partial(padded, count=n)) for n, x in ((1, SIGNAL), (3, VOLUME))),
    *(
        (f"{name}Pad{n}d(1)", None, x, partial(padded, count=n, mode=mode))
        for name, mode in (("Reflection", "reflect"), ("Replication", "edge"))
        for n, x in ((1, SIGNAL), (3, floats(1, 1, 2, 2, 2)))
    ),
    ("AdaptiveMaxPool1d(1)", "adaptive_max_pool1d(x, 1)", SIGNAL, lambda x: x.max(-1, keepdims=True)),
    ("AdaptiveMaxPool2d((1, 2))", "adaptive_max_pool2d(x, (1, 2))", IMAGE, lambda x: windows(x).max(-1)),
    ("AvgPool3d((1, 2, 2))", "avg_pool3d(x, (1, 2, 2))", VOLUME, spatial_mean),
    ("UpsamplingNearest2d(None, 2.0)", "upsample(x, (4, 8))", IMAGE, lambda x: x.repeat(2, 2).repeat(2, 3)),
    ("UpsamplingBilinear2d((3, 4))", None, IMAGE, lambda x: np.insert(x, 1, x.mean(2), 2)),
    ("Hardshrink(0.7)", None, ROWS, None),
    ("Softshrink(0.7)", None, ROWS, None),
    (None, "relu_(x * 1)", ROWS, lambda x: x.clip(0)),
    (None, "sigmoid_(x * 1)", ROWS, lambda x: np.exp(-softplus(-x))),
    (None, "elu_(x * 1, 0.5)", ROWS, lambda x: elu(x, 0.5)),
    (None, "hardtanh_(x * 1, -0.5)", ROWS, lambda x: x.clip(-0.5, 1)),
    (None, "threshold_(x * 1, 0.5, 2)", ROWS, lambda x: np.where(x > 0.5, x, 2)),
    ("Conv1d(2, 3, 4)", None, SIGNAL, biased(convolved)),
    ("Conv2d(2, 3, (2, 4))", None, IMAGE, biased(convolved)),
    ("Conv3d(2, 3, (1, 2, 2))", None, VOLUME, biased(convolved)),
    ("ConvTranspose2d(2, 3, 2)", None, floats(2, 2, 1, 1), biased(spread)),
    ("LayerNorm(4)", None, ROWS, affine(lambda x: standardized(x, -1))),
    (None, "layer_norm(x, (4,))", ROWS, lambda x: standardized(x, -1)),
    (None, "batch_norm(x, None, None, training=True)", SIGNAL, batch_norm),
    ("Embedding(4, 2)", None, LABELS, lambda x, weights: weights["op.weight"][x]),
    (None, "one_hot(x, 4)", LABELS, lambda x: np.eye(4, dtype=x.dtype)[x]),
]
PAIRED_FORMS = [
    ("L1Loss('sum')", "l1_loss(x, y, 'sum')", ROWS, SHARES, lambda x, y: abs(x - y).sum()),
    ("MSELoss('none')", "mse_loss(x, y, 'none')", ROWS, SHARES, lambda x, y: (x - y) ** 2),
    ("BCEWithLogitsLoss()", "binary_cross_entropy_with_logits(x, y)", ROWS, SHARES, None),
    (None, "binary_cross_entropy(x, ops.stop_gradient(y))", SHARES, SHARES, None),
    ("SmoothL1Loss('sum', 0.2)", "smooth_l1_loss(x, y, 'sum', 0.2)", ROWS, SHARES, None),
    ("NLLLoss()", "nll_loss(x, y)", ROWS, LABELS, None),
    (
        "CrossEntropyLoss(None, 1)", "cross_entropy(x, y, None, 1)", ROWS, LABELS,
        lambda x, y: picked(log_softmax(x), y)[y != 1].mean(),
    ),
    ("KLDivLoss()", "kl_div(x, y)", ROWS, SHARES, lambda x, y: (y * (np.log(y) - x)).mean()),
    (
        "KLDivLoss('batchmean', True)", "kl_div(x, y, 'batchmean', True)", ROWS, SHARES,
        lambda x, y: (np.exp(y) * (y - x)).sum() / 3,
    ),
    (
        "SoftMarginLoss()", "soft_margin_loss(x, y)", floats(3), SIGNS,
        lambda x, y: softplus(-x * y.astype(x.dtype)).mean(),
    ),
    (
        "MaxUnpool2d(2)", "max_unpool2d(x, y, 2)", floats(1, 1, 1, 2), given([[[[4, 3]]]], "int64"),
        lambda x, y: (x.ravel() @ np.eye(8, dtype=x.dtype)[y.ravel()]).reshape(1, 1, 2, 4),
    ),
    (None, "embedding(y, x)", ROWS, LABELS, lambda x, y: x[y]),
    (None, "conv1d(x, y)", SIGNAL, SIGNAL, lambda x, y: convolved(x, y)),
    (None, "conv2d(x, y)", IMAGE, IMAGE, lambda x, y: convolved(x, y)),
    (None, "conv3d(x, y)", VOLUME, VOLUME, lambda x, y: convolved(x, y)),
    (None, "conv_transpose2d(x, y)", floats(1, 2, 1, 1), IMAGE, lambda x, y: spread(x, y)),
]  # fmt: skip

EXTENDED = ("AvgPool", "Dropout", "Embedding", "L1Loss", "LayerNorm", "LogSoftmax", "MaxPool", "PReLU")

CASES = [
    *(layer(f"mint.nn.{code}", *inputs, numpy=numpy) for code, _, *inputs, numpy in FORMS + PAIRED_FORMS if code),
    *(case(f"mint.nn.functional.{code}", x=x, numpy=numpy) for _, code, x, numpy in FORMS if code),
    *(case(f"mint.nn.functional.{code}", x=x, y=y, numpy=numpy) for _, code, x, y, numpy in PAIRED_FORMS),
    *(
        layer(f"mint.nn.BatchNorm{x_rank}d(2)", x, train=True, numpy=affine(batch_norm))
        for x_rank, x in enumerate([SIGNAL, IMAGE, VOLUME], 1)
    ),
    case(
        "[y.flatten(start_dim=2).transpose(0, 2, 1) for y in "
        "(self.op(x), mint.nn.functional.batch_norm(x, None, None, training=True))]",
        op="mint.nn.BatchNorm2d(3, affine=False, track_running_stats=False)",
        x=floats(1, 3, 2, 2),
        numpy=lambda x: [batch_norm(x).reshape(1, 3, 4).transpose(0, 2, 1)] * 2,
    ),
    case(
        "[f(x.swapaxes(1, 2).expand_dims(-1)) for f in "
        "(self.op, lambda y: mint.nn.functional.batch_norm(y, None, None, training=True))]",
        op="mint.nn.BatchNorm2d(3, affine=False, track_running_stats=False)",
        x=floats(2, 4, 3),
        numpy=lambda x: [batch_norm(x.swapaxes(1, 2)[..., None])] * 2,
    ),
    layer("mint.nn.CosineEmbeddingLoss(-0.5, 'sum')", ROWS, SHARES, SIGNS, numpy=cosine_loss),
    case(
        "mint.nn.functional.cosine_embedding_loss(x, y, z, -0.5, 'sum')", x=ROWS, y=SHARES, z=SIGNS, numpy=cosine_loss
    ),
    case("mint.nn.BCELoss(ops.stop_gradient(y * 2), 'sum')(x, ops.stop_gradient(y))", x=SHARES, y=SHARES),
    *(
        layer(f"nn.{code.replace('(', 'Ext(', 1)}", *inputs, numpy=numpy)
        for code, _, *inputs, numpy in FORMS + PAIRED_FORMS
        if code and code.startswith(EXTENDED)
    ),
    case("[param.name for param in self.op.get_parameters()]", op="mint.nn.BatchNorm2d(2)"),
]
CASES += [
    case(f"mint.nn.functional.{loss}", x=floats(3, 3), y=floats(3, low=0.5))
    for loss in (
        "binary_cross_entropy(x.sigmoid(), (x > 0).float(), x.abs() * y)",
        "binary_cross_entropy_with_logits(x, (x > 0).float(), y, 'sum', y * y)",
        "nll_loss(x, Tensor([2, 0, 0]), y)",
    )
]

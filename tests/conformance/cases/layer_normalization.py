"""Normalisations and dropouts."""

import numpy as np

from ..case import case, floats, given, layer

ROWS, SIGNAL, IMAGE, VOLUME = floats(4, 2), floats(2, 2, 3), floats(2, 2, 2, 3), floats(2, 2, 2, 1, 2)
QUIET = floats(2, 3, low=-1e-2, high=1e-2)
FAINT = given([[0.001, -0.002], [0, 0], [3, 4]])
STATE = {name: f"Parameter(Tensor([1.0, 2.0]), '{name}', requires_grad=False)" for name in ("mean", "variance")}

AS_TOKENS = "self.op(x).flatten(start_dim=2).transpose(0, 2, 1)"
OWN_FORWARD = """
class ChannelsFirst(nn.LayerNorm):
    def construct(self, x):
        y, _, _ = self.layer_norm(ops.transpose(x, (0, 2, 1)), self.gamma, self.beta)
        return y
"""
UNFROZEN = """
def unfrozen(cell):
    for param in cell.get_parameters():
        param.requires_grad = True
    return cell
"""
SHARES = """
def shares(y):
    values = y.asnumpy()
    return round(float((values == 0).mean()), 1), round(float(values.max()), 3), y.dtype


def channel_shares(y):
    values = y.asnumpy().reshape(y.shape[0], y.shape[1], -1)
    return shares(y), bool((values == values[:, :, :1]).all())
"""


def standardized(x, axes, weights, eps=1e-5):
    gamma, beta = (weights[f"op.{name}"].reshape(-1, *[1] * (x.ndim - 2)) for name in ("gamma", "beta"))
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + eps) * gamma + beta


def per_batch(x, weights):
    return standardized(x, (0, 2, 3), weights)


def per_instance(x, weights):
    return standardized(x, tuple(range(2, x.ndim)), weights)


def by_row(x, eps=1e-5):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + eps)


def rms_norm(x, y, eps=1e-6):
    scale = 1 / np.sqrt((x * x).mean(-1, keepdims=True) + eps)
    return x * scale * y, scale


def dropped(code, axes=0, **options):
    summary = "channel_shares" if axes else "shares"
    ones = f"x = Tensor(np.ones({(80, 80, *[2] * axes)}, np.float32))"
    return case(f"{ones}\n{summary}({code})", prelude=SHARES, host=True, **options)


CASES = [
    *(
        layer(f"nn.{code}", x, train=train)
        for code, x in [
            ("BatchNorm1d(2)", ROWS), ("BatchNorm1d(2, 0.1, 0.6)", SIGNAL), ("BatchNorm2d(2)", IMAGE),
            ("BatchNorm2d(2, affine=False)", IMAGE), ("BatchNorm2d(2, use_batch_statistics=True)", IMAGE),
            ("BatchNorm2d(2, use_batch_statistics=False)", IMAGE), ("BatchNorm3d(2, momentum=0.5)", VOLUME),
            ("BatchNorm2d(2)", floats(2, 2, 2, 3, dtype="float16")),
        ]
        for train in (False, True)
    ),
    *(
        layer(f"nn.{code}", x, train=True, dialect="2.0")
        for code, x in [("BatchNorm1d(2)", ROWS), ("BatchNorm2d(2, momentum=0.5)", IMAGE), ("BatchNorm3d(2)", VOLUME)]
    ),
    layer("nn.BatchNorm2d(2)", floats(1, 2, 1, 1), train=True, numpy=per_batch),
    layer("nn.BatchNorm2d(2)", SIGNAL, raises=True),
    layer("unfrozen(nn.BatchNorm2d(2))", IMAGE, prelude=UNFROZEN, train=True),
    case("nn.BatchNorm1d(2, 0.1, 0.9, True, 2.0, 'ones', 0.5, 3.0)(x)", x=ROWS),
    case("[param.name for param in nn.BatchNorm1d(2).get_parameters()], nn.PReLU().w.name"),
    layer("nn.SyncBatchNorm(2)", IMAGE, train=True, numpy=per_batch),
    layer("nn.InstanceNorm1d(2)", SIGNAL, numpy=per_instance),
    layer("nn.InstanceNorm2d(2)", IMAGE, numpy=per_instance, train=True),
    layer("nn.InstanceNorm2d(2, affine=False)", IMAGE, numpy=per_instance),
    # Points have a width of one, and their channels come last in the input or in the gradient.
    *(
        case(code, op="nn.BatchNorm2d(3)", x=floats(2, *shape), train=train)
        for code, shape in [
            ("self.op(x.swapaxes(1, 2).expand_dims(-1))", (4, 3)),
            ("self.op(x).squeeze(-1).swapaxes(1, 2)", (3, 4, 1)),
            ("self.op(x[0].transpose(2, 0, 1).expand_dims(0))", (2, 4, 3)),
        ]
        for train in (False, True)
    ),
    # One image whose gradient arrives channels-last.
    *(case(AS_TOKENS, op="nn.BatchNorm2d(3)", x=floats(1, 3, 2, 2), train=train) for train in (False, True)),
    case(
        AS_TOKENS,
        op="nn.InstanceNorm2d(3)",
        x=floats(1, 3, 2, 2),
        numpy=lambda x, weights: per_instance(x, weights).reshape(1, 3, 4).transpose(0, 2, 1),
    ),
    layer("nn.InstanceNorm3d(2)", VOLUME, numpy=per_instance),
    layer("nn.LayerNorm((3,))", QUIET),
    layer("nn.LayerNorm([3], epsilon=1e-5)", QUIET),
    layer("nn.LayerNorm((2, 3), 1, 1)", SIGNAL),
    layer("nn.LayerNorm((2, 3), begin_params_axis=1)", SIGNAL),
    layer("nn.LayerNorm((3,), begin_norm_axis=1, gamma_init=2.0)", SIGNAL),
    layer("ChannelsFirst((2,))", SIGNAL, prelude=OWN_FORWARD),
    layer("nn.GroupNorm(2, 4)", floats(2, 4, 1, 3)),
    layer("nn.GroupNorm(1, 2, 0.1)", SIGNAL),
    layer("nn.GroupNorm(2, 2, affine=False)", IMAGE),
    layer("nn.LRN(1, 2.0, 0.5, 0.75)", floats(1, 4, 1, 2)),
    layer("nn.LRN()", floats(1, 3, 1, 2, dtype="float16")),
    layer("ops.LRN()", floats(1, 7, 1, 2)),
    case("ops.lrn(x, 2, alpha=0.1)", x=floats(1, 4, 1, 2)),
    layer("ops.L2Normalize()", SIGNAL),
    layer("ops.L2Normalize(axis=-1, epsilon=1e-12)", QUIET),
    layer("ops.L2Normalize((1,))", SIGNAL),
    layer("ops.L2Normalize(1)", FAINT, grad=False),
    layer("ops.L2Normalize(1, 1e-3)", FAINT, numpy=lambda x: x / np.sqrt((x * x).sum(1, keepdims=True).clip(1e-3))),
    layer("ops.LayerNorm()", SIGNAL, floats(2, 3), floats(2, 3)),
    layer("ops.LayerNorm(-1, -1, 0.1)", SIGNAL, floats(3), floats(3)),
    layer("ops.RmsNorm(0.1)", SIGNAL, floats(3), numpy=lambda x, y: rms_norm(x, y, 0.1)),
    case("ops.rms_norm(x, y)", x=SIGNAL, y=floats(3), numpy=rms_norm),
    case("ops.layer_norm(x, (3,), w, b)", x=SIGNAL, w=floats(3), b=floats(3), numpy=lambda x, w, b: by_row(x) * w + b),
    case("ops.layer_norm(x, 3, eps=0.1)", x=SIGNAL, numpy=lambda x: by_row(x, 0.1)),
    case("ops.group_norm(x, 1, w, b), ops.group_norm(x, 2, eps=0.1)", x=SIGNAL, w=floats(2), b=floats(2)),
    *(
        case(code, x=IMAGE, w=floats(2), b=floats(2), **STATE)
        for code in [
            "ops.batch_norm(x, self.mean, self.variance, w, b)",
            "ops.batch_norm(x, self.mean, self.variance, w, b, True, 0.3, 0.1)",
            "ops.BatchNorm()(x, w, b, self.mean, self.variance)[0]",
            "ops.BatchNorm(True, 0.1, 0.3)(x, w, b, self.mean, self.variance)[0]",
        ]
    ),
    *(
        dropped("self.op(x)", op=f"nn.Dropout({each})", train=True)
        for each in ["", "0.8", "p=0.8", "keep_prob=1.0", "p=0"]
    ),
    dropped("self.op(x)", op="nn.Dropout(p=0.8)"),
    layer("nn.Dropout(0.0)", ROWS, raises=True),
    dropped("self.op(x)", 1, op="nn.Dropout1d(0.2)", train=True),
    dropped("self.op(x)", 2, op="nn.Dropout2d(0.2)", train=True),
    dropped("self.op(x)", 2, op="nn.Dropout2d()"),
    dropped("self.op(x)", 3, op="nn.Dropout3d(p=0.2)", train=True),
    *(dropped(f"ops.dropout({each})") for each in ["x", "x, 0.2", "x, p=0.2, training=False", "x, 0.2, seed=1"]),
    dropped("ops.dropout1d(x, 0.2)", 1),
    dropped("ops.dropout2d(x, 0.2)", 2),
    dropped("ops.dropout3d(x, 0.2)", 3),
    *(dropped(f"self.op(x)[{part}]", op="ops.Dropout(0.8)") for part in (0, 1)),
    *(dropped(f"self.op(x)[{part}]", 2, op="ops.Dropout2D(0.8)") for part in (0, 1)),
    dropped("self.op(x)[0]", 3, op="ops.Dropout3D(keep_prob=0.8)"),
    case(
        """
        x, keep = Tensor(np.ones((80, 80), np.float32)), Tensor(0.8, ms.float32)
        shares(ops.DropoutDoMask()(x, ops.DropoutGenMask()((80, 80), keep), keep))[:2]
        """,
        prelude=SHARES, host=True, numpy=lambda: (0.2, 1.25),
    ),
]  # fmt: skip

"""Layers and metrics that few programs use."""

import numpy as np

from ..case import case, floats, given, ints, layer

POSITIVE, SQUARES = floats(2, 3, low=0.2, high=12.0), floats(2, 3, 3)
DEFINITE = given([[2.0, 0.5], [0.5, 1.0]])
FIELDS = (
    ints(2, 5, high=6),
    given([[1, 0.5, 0, -2, 1], [0, 0, 2, 1, 1]]),
    given([[0, 0, 1, 2, 2], [0, 0, 1, 1, 1]], "int32"),
)
SAMPLED = "(Tensor([1, 4], ms.int32), Tensor([[0.5, 0.2], [0.4, 0.1]]), Tensor([0.3, 0.6]))"
ENTRIES = given([[0, 1], [2, 0], [2, 1]], "int32")
MEASURED = """
from mindspore import train


def measured(metric, *inputs):
    return np.asarray(metric(*inputs), "float32")
"""
SCORES, BLOBS = given([0.2, 0.9, 0.4, 0.4, 0.7]), (ints(6, 7, high=2), ints(6, 7, high=2))
WORDS = "['a b c d b c'.split()], [['a b c e'.split(), 'b c d b c a a'.split()]]"


def metric(code, **inputs):
    return case(code, prelude=MEASURED, host=True, grad=False, **inputs)


def with_diagonal(x, y):
    x[:, range(3), range(3)] = y
    return x


CASES = [
    *(layer(f"nn.{name}()", given([0.3, 2.5, 9.3, -1.4])) for name in ("LGamma", "DiGamma")),
    layer("nn.LBeta()", POSITIVE, floats(3, low=0.2, high=12.0)),
    layer("nn.IGamma()", POSITIVE, POSITIVE, grad=False),
    layer("nn.MatDet()", DEFINITE, numpy=lambda x: np.linalg.det(x)),
    layer("nn.MatInverse()", DEFINITE, numpy=lambda x: np.linalg.inv(x)),
    layer("nn.MatrixDiag()", POSITIVE, numpy=lambda x: x[..., None] * np.eye(3, dtype=x.dtype)),
    layer("nn.MatrixDiagPart()", SQUARES, numpy=lambda x: x.diagonal(0, 1, 2)),
    layer("nn.MatrixSetDiag()", SQUARES, floats(2, 3), numpy=with_diagonal),
    layer("nn.MaxUnpool1d(2)", floats(1, 2, 2), given([[[1, 2], [0, 3]]], "int64")),
    case("nn.MaxUnpool1d(2)(x, at, (2, 5))", x=floats(2, 2), at=given([[1, 4], [0, 3]], "int64")),
    layer("nn.MaxUnpool3d((1, 2, 2))", floats(1, 1, 1, 1, 2), given([[[[[4, 3]]]]], "int64")),
    case(
        "nn.FractionalMaxPool2d((2, 3), (3, 4), None, True, ops.stop_gradient(drawn))(x)",
        x=floats(2, 2, 8, 11),
        drawn=floats(2, 2, 2, low=0, high=1),
        grad=False,
    ),
    case(
        "nn.FractionalMaxPool3d(2, None, (0.5, 0.4, 0.3), True, ops.stop_gradient(drawn))(x)",
        x=floats(1, 2, 6, 8, 10),
        drawn=floats(1, 2, 3, low=0, high=1),
        grad=False,
    ),
    *(
        layer(f"nn.TimeDistributed({arguments})", floats(2, 3, 2, 4))
        for arguments in ("nn.Dense(4, 2), 1", "nn.Dense(4, 2), 2, 0", "ops.Softmax(0), 0, 2", "ops.Softmax(), 1, -1")
    ),
    *(
        layer(f"nn.MultiFieldEmbeddingLookup(6, 2, 4, target='DEVICE', sparse=False, operator={name!r})", *FIELDS)
        for name in ("SUM", "MEAN", "MAX")
    ),
    layer(f"nn.SampledSoftmaxLoss(2, 5, 2, {SAMPLED})", floats(5, 3), floats(5), ints(2, 2, high=5), floats(2, 3)),
    *(
        case(f"nn.SparseTensorDenseMatmul({flag}, {flag})(at, x, (3, 2), y)", at=ENTRIES, x=floats(3), y=y)
        for flag, y in ((False, floats(2, 4)), (True, floats(4, 3)))
    ),
    metric(
        "curve = train.ROC()(x, y)\ncurve, float(train.auc(*curve[:2]))", x=SCORES, y=given([0, 1, 1, 0, 1], "int32")
    ),
    metric("nn.ROC(3)(x, y)", x=floats(3, 3), y=given([2, 0, 1], "int32")),
    metric("float(train.auc(x.asnumpy(), y.asnumpy(), True)), train.names()", x=floats(4), y=floats(4)),
    metric("train.CosineSimilarity()(x), train.CosineSimilarity('dot', 'mean', False)(x)", x=floats(3, 2)),
    metric(f"[measured(train.BleuScore(*how), {WORDS}) for how in ((3,), (4, True), (1,))]"),
    metric(
        "[train.OcclusionSensitivity(0.5, 1, 2, box)(self.net, x, np.array(1)) for box in (None, [1, -1, 0, 1])]",
        net="nn.SequentialCell(nn.Flatten(), nn.Dense(12, 2))",
        x=floats(1, 3, 4),
    ),
    *(
        metric(f"[measured(train.{name}(*how), x, y, 1) for how in {settings}]", x=BLOBS[0], y=BLOBS[1])
        for name, settings in {
            "MeanSurfaceDistance": "((), (True, 'taxicab'))",
            "RootMeanSquareDistance": "((), (True, 'chessboard'))",
            "HausdorffDistance": "((), ('taxicab', 80.0, True, False))",
        }.items()
    ),
]

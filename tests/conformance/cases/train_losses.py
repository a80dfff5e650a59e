"""Losses, and measures of image quality."""

import numpy as np

from ..case import case, floats, given, ints, layer

X, X4 = floats(3, 4), floats(2, 4, 2, 3)
PROBABILITIES = floats(3, 4, low=0.05, high=0.95)
LABELS, LABELS4 = given([1, 3, 0], "int32"), ints(2, 2, 3, high=4, dtype="int64")
SIGNS, ROW_SIGNS = given([[1, -1, 1, -1]] * 3), given([1, -1, -1])
WEIGHT = "Tensor([1.0, 2.0, 0.5, 3.0])"
IMAGES, LARGE_IMAGE = floats(2, 2, 6, 6, low=0, high=1), floats(1, 1, 11, 12, low=0, high=1)
SCORES, TARGETS = floats(5, 2, 4), given([[1, 1], [2, 0]], "int32")
LENGTHS = given([5, 4], "int32"), given([2, 1], "int32")
SPARSE_LABELS = given([[0, 0], [0, 1], [1, 0], [1, 1]], "int64"), given([1, 1, 2, 3], "int32")
SUBCLASS = """
class Weighted(nn.LossBase):
    def construct(self, x, y):
        total = self.reduce_sum(self.mul(x, self.cast(y, ms.float32)), self.get_axis(x))
        return self.get_loss(x - y, y), self.get_loss(x, 2), total, self.reduce_mean(x, 1), self.reduce, self.average
"""
OLD_SUBCLASS = """
from mindspore.nn.loss.loss import _Loss

class Old(_Loss):
    def construct(self, x):
        return self.get_loss(x)
"""


def triplet(x, y, z, margin=1.0, p=2, swap=False):
    def distance(a, b):
        return (np.abs(a - b + 1e-6) ** p).sum(1) ** (1 / p)

    apart = np.minimum(distance(x, z), distance(y, z)) if swap else distance(x, z)
    return np.maximum(distance(x, y) - apart + margin, 0).astype(x.dtype)


def soft_margin(x, y):
    return np.log1p(np.exp(-x * y))


def multilabel_margin(x):
    """For the labels `[[3, 0, -1, 1]] * 3`."""
    return np.maximum(1 - x[:, [3, 0], None] + x[:, None, [1, 2]], 0).sum((1, 2)) / 4


MULTILABELS = "Tensor([[3, 0, -1, 1]] * 3, ms.int32)"

CASES = [
    *(layer(f"Weighted({reduction})", X, X, prelude=SUBCLASS) for reduction in ["", "'sum'", "'none'"]),
    layer("Old('sum')", X, prelude=OLD_SUBCLASS),
    case("nn.MSELoss('median')(x, x)", x=X, raises=True),
    *(
        layer(constructor, X, X)
        for constructor in [
            "nn.MSELoss()", "nn.MSELoss('sum')", "nn.MSELoss(reduction='none')", "nn.RMSELoss()", "nn.L1Loss()",
            "nn.L1Loss('none')", "nn.MAELoss()", "nn.MAELoss('sum')", "nn.SmoothL1Loss()",
            "nn.SmoothL1Loss(0.3, 'mean')", "ops.SmoothL1Loss()", "ops.SmoothL1Loss(beta=0.3, reduction='sum')",
            "nn.HuberLoss()", "nn.HuberLoss('none', 0.4)", "nn.PoissonNLLLoss()",
        ]
    ),
    layer("nn.MSELoss()", X, ints(3, 4)),
    layer("nn.MSELoss()", floats(3, 4, dtype="float16"), X),
    layer("nn.MAELoss('none')", floats(3, 1), floats(4)),
    layer("nn.PoissonNLLLoss(False, True, 1e-3, 'none')", PROBABILITIES, floats(3, 4, low=0, high=4)),
    *(
        case(f"ops.{call}", x=X, y=X)
        for call in [
            "l1_loss(x, y)", "l1_loss(x, y, 'sum')", "mse_loss(x, y)", "mse_loss(x, y, reduction='none')",
            "smooth_l1_loss(x, y)", "smooth_l1_loss(x, y, 0.5, 'mean')", "huber_loss(x, y)",
            "huber_loss(x, y, 'sum', 2)", "L2Loss()(x)",
        ]
    ),
    *(
        layer(constructor, X, labels)
        for constructor, labels in [
            ("nn.SoftmaxCrossEntropyWithLogits()", PROBABILITIES),
            ("nn.SoftmaxCrossEntropyWithLogits(reduction='mean')", PROBABILITIES),
            ("nn.SoftmaxCrossEntropyWithLogits(sparse=True)", LABELS),
            ("nn.SoftmaxCrossEntropyWithLogits(sparse=True)", given([-1, 4, 2], "int32")),
            ("nn.SoftmaxCrossEntropyWithLogits(True, 'mean')", LABELS),
            ("nn.SoftmaxCrossEntropyWithLogits(True, 'sum')", LABELS),
            ("ops.SoftmaxCrossEntropyWithLogits()", PROBABILITIES),
            ("ops.SparseSoftmaxCrossEntropyWithLogits()", LABELS),
            ("nn.CrossEntropyLoss()", LABELS),
            ("nn.CrossEntropyLoss()", PROBABILITIES),
            (f"nn.CrossEntropyLoss({WEIGHT}, 3)", LABELS),
            (f"nn.CrossEntropyLoss({WEIGHT}, 3, 'sum', 0.2)", LABELS),
            (f"nn.CrossEntropyLoss({WEIGHT}, label_smoothing=0.2)", PROBABILITIES),
            ("nn.CrossEntropyLoss(ignore_index=1, label_smoothing=0.2)", LABELS),
            ("nn.NLLLoss()", LABELS),
            (f"nn.NLLLoss({WEIGHT}, 0, 'none')", LABELS),
            ("nn.MultiMarginLoss()", given([1, 3, 0], "int64")),
            (f"nn.MultiMarginLoss(2, 0.5, 'none', {WEIGHT})", given([1, 3, 0], "int64")),
            ("nn.BCEWithLogitsLoss()", PROBABILITIES),
            ("nn.BCEWithLogitsLoss('none')", PROBABILITIES),
            ("ops.SigmoidCrossEntropyWithLogits()", PROBABILITIES),
            ("nn.KLDivLoss()", PROBABILITIES),
            ("nn.KLDivLoss('batchmean')", PROBABILITIES),
            ("ops.KLDivLoss('none')", given([[0, 0.5, 0.5, 0]] * 3)),
            ("ops.KLDivLoss('batchmean')", PROBABILITIES),
            ("nn.MultiLabelSoftMarginLoss()", PROBABILITIES),
            (f"nn.MultiLabelSoftMarginLoss({WEIGHT}, 'none')", PROBABILITIES),
            ("nn.FocalLoss()", PROBABILITIES),
            (f"nn.FocalLoss({WEIGHT}, 1.5, 'none')", ints(3, 1)),
            ("nn.DiceLoss()", PROBABILITIES),
            ("nn.DiceLoss(0.5)", PROBABILITIES),
            ("nn.MultiClassDiceLoss()", PROBABILITIES),
            ("nn.MultiClassDiceLoss(Tensor([[1.0], [2.0], [3.0], [4.0]]), 1, 'sigmoid')", PROBABILITIES),
        ]
    ),
    layer("nn.SoftmaxCrossEntropyWithLogits(True, 'mean')", X, given([-100, 1, 2], "int32"), raises=True),
    layer("nn.SoftmaxCrossEntropyWithLogits()", X, floats(1, 4), raises=True),
    layer("ops.SparseSoftmaxCrossEntropyWithLogits(is_grad=True)", X, LABELS, grad=False),
    layer("nn.FocalLoss()", X4, ints(2, 1, 2, 3)),
    layer(f"nn.BCEWithLogitsLoss('sum', {WEIGHT}, {WEIGHT} * 2)", X, PROBABILITIES),
    *(
        case(f"ops.{call}", x=X, y=PROBABILITIES)
        for call in [
            "binary_cross_entropy_with_logits(x, y)", "binary_cross_entropy_with_logits(x, y, None, None, 'none')",
            f"binary_cross_entropy_with_logits(x, y, pos_weight={WEIGHT})", f"BCEWithLogitsLoss('sum')(x, y, {WEIGHT})",
            "kl_div(x, y)", "kl_div(x, y, 'sum')", "cross_entropy(x, y, reduction='none', label_smoothing=0.1)",
            "multilabel_soft_margin_loss(x, y)", "gaussian_nll_loss(x, 2 * x, y)",
            "gaussian_nll_loss(x, y, y[:, 0], True, 0.5, 'none')",
        ]
    ),
    *(
        case(f"ops.{call}", x=X4, y=LABELS4, w=floats(4, low=0.5))
        for call in [
            "cross_entropy(x, y)", "cross_entropy(x, y, w, 1, 'mean', 0.1)", "cross_entropy(x, y, reduction='none')",
            "nll_loss(x, y)", "nll_loss(x, y, None, 2, 'sum', 0.3)",
            "nll_loss(x[:, :, 0], y[:, 0], w, reduction='none')",
        ]
    ),
    case("ops.cross_entropy(x, y)", x=X, y=ints(3, 1)),
    case("ops.multi_margin_loss(x, y, margin=2)", x=X, y=ints(3, dtype="int64")),
    *(layer(f"ops.NLLLoss({reduction})", X, LABELS, floats(4, low=0.5)) for reduction in ["", "'none'"]),
    *(
        layer(constructor, PROBABILITIES, PROBABILITIES)
        for constructor in ["nn.BCELoss()", "nn.BCELoss(reduction='none')", "ops.BinaryCrossEntropy('sum')"]
    ),
    case("ops.binary_cross_entropy(x, y, y * 2)", x=PROBABILITIES, y=PROBABILITIES, grad=False),
    case("ops.binary_cross_entropy(x, Tensor([1.0, 0.0, 0.0, 1.0]), reduction='none')", x=given([0, 1, 0, 1])),
    layer("nn.GaussianNLLLoss(full=True, reduction='sum')", X, X, PROBABILITIES),
    *(layer(f"nn.MarginRankingLoss({settings})", X, X, SIGNS) for settings in ["", "0.5, 'none'"]),
    *(layer(f"nn.CosineEmbeddingLoss({settings})", X, X, ROW_SIGNS) for settings in ["", "-0.5, 'none'"]),
    *(layer(f"nn.HingeEmbeddingLoss({settings})", X, SIGNS, grad=False) for settings in ["", "0.5, 'none'"]),
    case(
        "ops.hinge_embedding_loss(x, y)", x=X, y=SIGNS,
        numpy=lambda x, y: np.where(y > 0, x, np.maximum(1 - x, 0)).mean(),
    ),
    case("ops.margin_ranking_loss(x, y, z)", x=X, y=X, z=SIGNS),
    case("ops.cosine_embedding_loss(x, y, z)", x=X, y=X, z=ROW_SIGNS),
    *(layer(f"nn.TripletMarginWithDistanceLoss({settings})", X, X, X) for settings in ["", "None, True, 'none', 2.0"]),
    layer("nn.TripletMarginLoss()", X, X, X, numpy=lambda x, y, z: triplet(x, y, z).mean()),
    case(
        "ops.triplet_margin_loss(x, y, z, 2.0, 3, swap=True, reduction='none')", x=X, y=X, z=X,
        numpy=lambda x, y, z: triplet(x, y, z, 2.0, 3, swap=True),
    ),
    layer("nn.SoftMarginLoss()", X, SIGNS, numpy=lambda x, y: soft_margin(x, y).mean()),
    layer("ops.SoftMarginLoss('sum')", X, SIGNS, numpy=lambda x, y: soft_margin(x, y).sum()),
    case("ops.soft_margin_loss(x, y, 'none')", x=X, y=SIGNS, numpy=soft_margin),
    case(f"nn.MultilabelMarginLoss()(x, {MULTILABELS})", x=X, numpy=lambda x: multilabel_margin(x).mean(), host=True),
    case(f"ops.multilabel_margin_loss(x, {MULTILABELS}, 'none')", x=X, numpy=multilabel_margin, host=True),
    *(
        case(code, x=SCORES, y=TARGETS, n=LENGTHS[0], m=LENGTHS[1], host=True)
        for code in [
            "nn.CTCLoss()(ops.log_softmax(x), y, n, m)",
            "nn.CTCLoss(3, 'none', True)(ops.log_softmax(x), y, n, m)",
            "ops.ctc_loss(ops.log_softmax(x), y, n, m, reduction='sum')[0]",
            "ops.CTCLossV2()(ops.log_softmax(x), y, (5, 4), (2, 1))[0]",
        ]
    ),
    *(
        layer(f"ops.CTCLoss({settings})", SCORES, *SPARSE_LABELS, given([5, 5], "int32"), host=True)
        for settings in ["", "preprocess_collapse_repeated=True"]
    ),
    case(
        "ops.exp(ops.ctc_loss(ops.log_softmax(x), y, n, m)[1])", x=SCORES, y=TARGETS, n=LENGTHS[0], m=LENGTHS[1],
        host=True, grad=False,
    ),
    # Past a sample's length, MindSpore's gradient is uninitialised memory.
    case(
        "ops.CTCLoss()(x, y, z, n)[0]", x=SCORES, y=SPARSE_LABELS[0], z=SPARSE_LABELS[1], n=LENGTHS[0],
        host=True, grad=False,
    ),
    case(
        "nn.CTCLoss(3, 'none', True)(ops.log_softmax(x), y, (2, 4), (2, 1))[0]", x=SCORES, y=TARGETS, host=True,
        numpy=lambda x, y: np.float32(0),
    ),
    case(
        "ops.CTCLoss(ignore_longer_outputs_than_inputs=True)(x, y, z, n)[0][0]",
        x=SCORES, y=SPARSE_LABELS[0], z=SPARSE_LABELS[1], n=given([1, 4], "int32"), host=True,
        numpy=lambda x, y, z, n: np.float32(0),
    ),
    # These fail inside MindSpore 2.10.
    layer("nn.PSNR()", IMAGES, IMAGES, dialect="2.0"),
    layer("nn.PSNR(255)", *[ints(1, 2, 3, 3, high=256, dtype="uint8")] * 2, dialect="2.0"),
    case("nn.SSIM()(x, y)", x=LARGE_IMAGE, y=LARGE_IMAGE, grad=False, dialect="2.0"),
    case("nn.SSIM(2.0, 4, 1.0, 0.1, 0.2)(x, y)", x=IMAGES, y=IMAGES, dialect="2.0"),
    case("nn.MSSSIM(power_factors=(0.4, 0.6), filter_size=3)(x, x + 0.2 * y)", x=IMAGES, y=IMAGES, dialect="2.0"),
    case("[p.name for p in self.op.get_parameters()]", op="nn.SSIM(filter_size=3)"),
]  # fmt: skip

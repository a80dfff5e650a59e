"""Losses, and measures of image quality."""

from __future__ import annotations

from ..interface.mapping import alias, call, note, runtime
from ..questions.dtypes import no_integers
from ..questions.guards import equals

_MEAN = "reduction='mean'"
_SMOOTH_L1 = "F.smooth_l1_loss({}, target, reduction=reduction, beta=beta)"
_NO_WEIGHTS = {"weight": equals(None), "pos_weight": equals(None)}

MAPPINGS = [
    runtime(
        "nn",
        """LossBase MSELoss RMSELoss L1Loss MAELoss SmoothL1Loss HuberLoss GaussianNLLLoss PoissonNLLLoss
        MarginRankingLoss CosineEmbeddingLoss HingeEmbeddingLoss TripletMarginLoss TripletMarginWithDistanceLoss
        SoftmaxCrossEntropyWithLogits CrossEntropyLoss NLLLoss BCELoss BCEWithLogitsLoss KLDivLoss SoftMarginLoss
        MultiLabelSoftMarginLoss MultilabelMarginLoss MultiMarginLoss CTCLoss FocalLoss DiceLoss MultiClassDiceLoss
        SSIM MSSSIM PSNR""",
    ),
    runtime(
        "ops",
        """l1_loss mse_loss smooth_l1_loss huber_loss cross_entropy nll_loss binary_cross_entropy
        binary_cross_entropy_with_logits kl_div gaussian_nll_loss margin_ranking_loss cosine_embedding_loss
        hinge_embedding_loss soft_margin_loss multi_margin_loss multilabel_margin_loss multilabel_soft_margin_loss
        triplet_margin_loss ctc_loss SoftmaxCrossEntropyWithLogits SparseSoftmaxCrossEntropyWithLogits
        SigmoidCrossEntropyWithLogits BinaryCrossEntropy BCEWithLogitsLoss KLDivLoss SoftMarginLoss SmoothL1Loss
        NLLLoss L2Loss CTCLoss CTCLossV2""",
    ),
    alias("nn._Loss", "nn.LossBase"),
    call(
        "ops.l1_loss(input, target, reduction='mean')", to="F.l1_loss(input, target, reduction=reduction)", omit=_MEAN
    ),
    call(
        "ops.mse_loss(input, target, reduction='mean')",
        to="F.mse_loss(input, target, reduction=reduction)",
        omit=_MEAN,
        at=no_integers,
    ),
    call(
        "ops.smooth_l1_loss(input, target, beta=1.0, reduction='none')",
        to=_SMOOTH_L1.format("input"),
        omit=f"{_MEAN}, beta=1.0",
    ),
    call(
        "ops.SmoothL1Loss(beta=1.0, reduction='none')(prediction, target)",
        to=_SMOOTH_L1.format("prediction"),
        omit=f"{_MEAN}, beta=1.0",
    ),
    call(
        "ops.binary_cross_entropy_with_logits(input, target, weight=None, pos_weight=None, reduction='mean')",
        to="F.binary_cross_entropy_with_logits(input, target, reduction=reduction)",
        when=_NO_WEIGHTS,
        omit=_MEAN,
    ),
    call(
        "ops.SigmoidCrossEntropyWithLogits()(logits, label)",
        to='F.binary_cross_entropy_with_logits(logits, label.detach(), reduction="none")',
    ),
    call("ops.L2Loss()(input_x)", to="input_x.square().sum() / 2"),
    note(
        "nn.SoftmaxCrossEntropyWithLogits ops.SoftmaxCrossEntropyWithLogits",
        "As in MindSpore, the gradient is `softmax - labels` whatever the labels sum to, and labels get no gradient. "
        "The sparse mean stays finite where MindSpore's CPU kernel underflows to infinity.",
    ),
    note(
        "nn.CrossEntropyLoss nn.NLLLoss ops.cross_entropy ops.nll_loss",
        "A negative label other than `ignore_index` is an error. MindSpore's CPU build counts it from the last class.",
    ),
    note(
        "nn.BCELoss ops.binary_cross_entropy ops.BinaryCrossEntropy",
        "As in MindSpore, 1e-12 is added under each logarithm, so a loss is at most 27.6 where torch's reaches 100.",
    ),
    note("nn.KLDivLoss ops.kl_div ops.KLDivLoss", "As in MindSpore, the labels get no gradient."),
    note("ops.CTCLoss", "A sample without labels gets its exact loss, where MindSpore's CPU gives too little."),
    note("ops.CTCLoss", "The gradient is zero past a sample's length. `ctc_merge_repeated=False` is refused."),
    note(
        "nn.CTCLoss ops.ctc_loss", "`zero_infinity` zeroes an infinite loss. MindSpore's CPU kernel leaves it infinite."
    ),
    note("nn.SSIM nn.MSSSIM nn.PSNR", "These fail inside MindSpore 2.10, and give the values of 2.0."),
    note(
        "ops.ctc_loss ops.CTCLossV2",
        "The last axis of `log_alpha` is sized by the longest target, and has no gradient.",
    ),
]

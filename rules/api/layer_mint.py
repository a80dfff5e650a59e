"""`mint.nn` and `mint.nn.functional`, whose signatures follow torch's."""

import ast

from ..interface.mapping import Lowering, alias, call, runtime, stock_class
from ..questions.guards import GIVEN

_POOL = "kernel_size, stride=None, padding=0"
_CONV = "stride=1, padding=0, dilation=1, groups=1"
_RESIZE = "size=None, scale_factor=None, mode='nearest', align_corners=None, recompute_scale_factor=None"
# `mindspore.nn` has these too, with the suffix `Ext`.
_EXTENDED = "AvgPool1d AvgPool2d AvgPool3d Dropout Dropout2d Embedding L1Loss LayerNorm LogSoftmax MaxPool2d PReLU"

# Layers that are torch's own. Dropout and batch normalisation start in another mode, and the parameters of the
# remaining layers would be taken for those of `mindspore.nn`, which have other names.
_STOCK_LAYERS = [
    *(f"{name}()" for name in ("Hardsigmoid", "Identity", "LogSigmoid", "Mish", "SELU", "Sigmoid", "Tanh")),
    *(f"{name}(inplace=False)" for name in ("ReLU", "ReLU6", "SiLU")),
    *(f"AdaptiveAvgPool{rank}d(output_size)" for rank in (1, 2, 3)),
    *(f"Conv{rank}d(in_channels, out_channels, kernel_size, {_CONV}, bias=True)" for rank in (1, 2, 3)),
    *(f"{name}Pad{rank}d(padding)" for name in ("Reflection", "Replication", "Zero") for rank in (1, 2, 3)),
    *(f"ConstantPad{rank}d(padding, value)" for rank in (1, 2, 3)),
    *(f"AvgPool{rank}d({_POOL}, ceil_mode=False, count_include_pad=True)" for rank in (1, 2, 3)),
    *(f"AdaptiveMaxPool{rank}d(output_size, return_indices=False)" for rank in (1, 2)),
    *(f"Upsampling{name}2d(size=None, scale_factor=None)" for name in ("Bilinear", "Nearest")),
    *(f"{name}(lambd=0.5)" for name in ("Hardshrink", "Softshrink")),
    "CosineEmbeddingLoss(margin=0.0, reduction='mean')", "SmoothL1Loss(reduction='mean', beta=1.0)",
    "Fold(output_size, kernel_size, dilation=1, padding=0, stride=1)", "ELU(alpha=1.0)",
    "Hardtanh(min_val=-1.0, max_val=1.0, inplace=False)", "Threshold(threshold, value, inplace=False)",
    "Flatten(start_dim=1, end_dim=-1)", "GELU(approximate='none')", "GLU(dim=-1)",
    "Linear(in_features, out_features, bias=True)", "LogSoftmax(dim)",
    f"MaxPool2d({_POOL}, dilation=1, return_indices=False, ceil_mode=False)", "PixelShuffle(upscale_factor)",
    "Softmax(dim)", f"Upsample({_RESIZE})",
]  # fmt: skip
_STOCK_FUNCTIONS = [
    *(f"{name}(input)" for name in ("hardsigmoid", "logsigmoid", "mish", "selu")),
    *(f"{name}(input, inplace=False)" for name in ("relu", "relu6", "silu")),
    *(f"adaptive_avg_pool{rank}d(input, output_size)" for rank in (1, 2, 3)),
    *(f"avg_pool{rank}d(input, {_POOL}, ceil_mode=False, count_include_pad=True)" for rank in (1, 2, 3)),
    *(f"adaptive_max_pool{rank}d(input, output_size, return_indices=False)" for rank in (1, 2)),
    "cosine_embedding_loss(input1, input2, target, margin=0.0, reduction='mean')",
    *(f"conv{rank}d(input, weight, bias=None, {_CONV})" for rank in (1, 2, 3)),
    *(f"{name}(input, p=0.5, training=True, inplace=False)" for name in ("dropout", "dropout2d")),
    *(f"{name}(input, target, reduction='mean')" for name in ("l1_loss", "mse_loss")),
    "elu(input, alpha=1.0)", "embedding(input, weight, padding_idx=None)", "gelu(input, approximate='none')",
    "glu(input, dim=-1)", "group_norm(input, num_groups, weight=None, bias=None, eps=1e-5)",
    f"interpolate(input, {_RESIZE})", "leaky_relu(input, negative_slope=0.01)", "linear(input, weight, bias=None)",
    f"max_pool2d(input, {_POOL}, dilation=1, ceil_mode=False, return_indices=False)",
    "normalize(input, p=2.0, dim=1, eps=1e-12)", "pad(input, pad, mode='constant', value=None)",
    "softplus(input, beta=1, threshold=20)", "unfold(input, kernel_size, dilation=1, padding=0, stride=1)",
]  # fmt: skip


def _name(signature: str) -> str:
    return signature.partition("(")[0]


def _same_call(namespace: str, target: str, signature: str) -> Lowering:
    """Pass each required argument by position, and each other one by name unless it has its default."""
    parsed = ast.parse(signature, mode="eval").body
    assert isinstance(parsed, ast.Call)
    arguments = [*map(ast.unparse, parsed.args), *(f"{each.arg}={each.arg}" for each in parsed.keywords)]
    template = f"{target}.{_name(signature)}({', '.join(arguments)})"
    return call(f"{namespace}.{signature}", to=template, omit=", ".join(map(ast.unparse, parsed.keywords)))


MAPPINGS = [
    runtime("mint.nn", " ".join(map(_name, _STOCK_LAYERS))),
    runtime("mint.nn", "BatchNorm1d BatchNorm2d BatchNorm3d SyncBatchNorm ConvTranspose2d Dropout MaxUnpool2d"),
    runtime("mint.nn", "Dropout2d Embedding GroupNorm Hardswish LayerNorm PReLU Unfold"),
    runtime("mint.nn", "BCELoss BCEWithLogitsLoss CrossEntropyLoss KLDivLoss L1Loss MSELoss NLLLoss SoftMarginLoss"),
    runtime("mint.nn.functional", " ".join(map(_name, _STOCK_FUNCTIONS))),
    runtime("mint.nn.functional", "batch_norm conv_transpose2d flatten fold grid_sample hardshrink hardswish hardtanh"),
    runtime("mint.nn.functional", "layer_norm log_softmax one_hot pixel_shuffle prelu sigmoid softmax softshrink tanh"),
    runtime("mint.nn.functional", "threshold binary_cross_entropy binary_cross_entropy_with_logits cross_entropy"),
    runtime("mint.nn.functional", "kl_div nll_loss smooth_l1_loss soft_margin_loss max_unpool2d upsample"),
    runtime("mint.nn.functional", "elu_ hardtanh_ relu_ sigmoid_ threshold_"),
    *(alias(f"nn.{name}Ext", f"mint.nn.{name}") for name in _EXTENDED.split()),
    *(_same_call("mint.nn", "nn", signature) for signature in _STOCK_LAYERS),
    *(stock_class(f"mint.nn.{name}", f"nn.{name}") for name in map(_name, _STOCK_LAYERS)),
    *(_same_call("mint.nn.functional", "F", signature) for signature in _STOCK_FUNCTIONS),
    *(_same_call("mint.nn.functional", "torch", signature) for signature in ("sigmoid(input)", "tanh(input)")),
    *(
        call(f"mint.nn.functional.{name}(input, dim=None)", to=f"F.{name}(input, dim=dim)", when={"dim": GIVEN})
        for name in ("log_softmax", "softmax")
    ),
]

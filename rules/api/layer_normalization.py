"""Normalisations and dropouts."""

import ast

from ..interface.facts import Facts
from ..interface.mapping import call, note, runtime, stock_class, variant
from ..questions.guards import NUMBER, SEQUENCE, equals, literal_of
from ..questions.holding import is_held

_INITS = "gamma_init='ones', beta_init='zeros'"
_BATCH_NORM = (
    f"nn.BatchNorm2d(num_features, eps=1e-5, momentum=0.9, affine=True, {_INITS}, moving_mean_init='zeros', "
    "moving_var_init='ones', use_batch_statistics=None, data_format='NCHW')"
)


def _may_be_stock(site: ast.Call, facts: Facts) -> bool:
    """torch's layer has no inner primitives, takes its mode from a cell, and refuses trainable statistics."""
    if any(facts.attributes(x) or facts.is_reflected(x) for x in ("bn_infer", "bn_train", "use_batch_statistics")):
        return False
    changed = [x for name in ("moving_mean", "moving_variance", "requires_grad") for x in facts.attributes(name)]
    values = [getattr(facts.parent(x), "value", x) for x in changed if isinstance(x.ctx, ast.Store)]
    return all(literal_of(each) is False for each in values) and is_held(site, facts)


MAPPINGS = [
    runtime("nn", "BatchNorm1d BatchNorm2d BatchNorm3d SyncBatchNorm InstanceNorm1d InstanceNorm2d InstanceNorm3d"),
    runtime("nn", "GroupNorm LRN LayerNorm Dropout Dropout1d Dropout2d Dropout3d"),
    runtime("ops", "BatchNorm L2Normalize LRN LayerNorm RmsNorm batch_norm group_norm layer_norm lrn rms_norm"),
    runtime("ops", "Dropout Dropout2D Dropout3D DropoutDoMask DropoutGenMask dropout dropout1d dropout2d dropout3d"),
    *(variant(f"nn.BatchNorm{rank}d", to=f"legacy.BatchNorm{rank}d", before="2.5") for rank in (1, 2, 3)),
    *(
        call(_BATCH_NORM, to=f"nn.BatchNorm2d(num_features, eps=eps{momentum})", omit="eps=1e-5", at=_may_be_stock)
        for momentum in ("", ", momentum=1 - momentum")
    ),
    call(
        f"nn.LayerNorm(normalized_shape, begin_norm_axis=-1, begin_params_axis=-1, {_INITS}, epsilon=1e-7)",
        to="nn.LayerNorm(normalized_shape, eps=epsilon)",
        omit="eps=1e-5",
    ),
    call(
        f"nn.GroupNorm(num_groups, num_channels, eps=1e-5, affine=True, {_INITS})",
        to="nn.GroupNorm(num_groups, num_channels, eps=eps)",
        omit="eps=1e-5",
    ),
    *(stock_class(f"nn.{name}", f"nn.{name}") for name in ("BatchNorm1d", "BatchNorm2d", "GroupNorm", "LayerNorm")),
    call(
        "ops.layer_norm(input, normalized_shape, weight=None, bias=None, eps=1e-5)",
        to="F.layer_norm(input, normalized_shape, weight=weight, bias=bias, eps=eps)",
        when={"normalized_shape": SEQUENCE},
        omit="weight=None, bias=None, eps=1e-5",
    ),
    call(
        "ops.group_norm(input, num_groups, weight=None, bias=None, eps=1e-5)",
        to="F.group_norm(input, num_groups, weight=weight, bias=bias, eps=eps)",
        omit="weight=None, bias=None, eps=1e-5",
    ),
    # MindSpore bounds the squared norm, and torch the norm.
    *(
        call(
            "ops.L2Normalize(axis=0, epsilon=1e-4)(x)",
            to=f"F.normalize(x, dim=axis, eps={root})",
            when={"axis": NUMBER, "epsilon": equals(epsilon)},
        )
        for epsilon, root in ((1e-4, "1e-2"), (1e-12, "1e-6"))
    ),
    *(
        call(
            f"ops.{name}(input, p=0.5, training=True)",
            to=f"F.{name}(input, p=p, training=training)",
            omit="p=0.5, training=True",
        )
        for name in ("dropout", "dropout1d", "dropout2d", "dropout3d")
    ),
    note(
        "nn.BatchNorm1d nn.BatchNorm2d nn.BatchNorm3d",
        "Before version 2.5 the moving variance is the biased one, as measured for 2.0 on a CPU. A batch with one "
        "value for each channel counts as variance 0; MindSpore 2.10 stores NaN, and torch's own `BatchNorm2d` raises.",
    ),
    note(
        "nn.GroupNorm nn.LayerNorm",
        "On CUDA the stock layer may refuse an input of another dtype than its weights. `to_float` casts both; for "
        "other half-precision inputs, use the runtime's layer.",
    ),
    note("nn.SyncBatchNorm", "Also works on CPUs, and is a plain batch normalisation in a single process."),
    note(
        "nn.InstanceNorm1d nn.InstanceNorm2d nn.InstanceNorm3d",
        "The moving statistics never enter the result, and are updated only in training mode.",
    ),
    note(
        "ops.BatchNorm",
        "Both pairs of outputs after the first hold the mean and variance that were used. In MindSpore they depend "
        "on the device.",
    ),
    note(
        "ops.L2Normalize",
        "Below `epsilon` the gradient is that of the formula. MindSpore 2.10 on a CPU gives a much larger one.",
    ),
    note(
        "nn.Dropout", "`dtype` has no effect, as in MindSpore. The attribute `p` is also set when `keep_prob` is given."
    ),
    note(
        "ops.dropout ops.Dropout ops.DropoutGenMask",
        "Masks come from torch's global generator, so a seed given to the operator has no effect.",
    ),
]

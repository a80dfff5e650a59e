"""Optimizers, learning rates, gradient clipping and loss scaling."""

from __future__ import annotations

from collections.abc import Mapping

from ..interface.mapping import note, runtime, variant
from ..questions.guards import Argument


def _may_decay_by_name(args: list[Argument], keywords: Mapping[str, Argument]) -> bool:
    decay = args[4] if len(args) > 4 else keywords.get("weight_decay")
    return decay is not None and decay.literal != 0


MAPPINGS = [
    runtime(
        "nn",
        """Optimizer opt_init_args_register Momentum SGD ASGD Rprop LARS Adam LazyAdam AdamOffload AdamWeightDecay Lamb
        AdaFactor AdaMax RMSProp Adagrad Adadelta ProximalAdagrad FTRL
        LearningRateSchedule ExponentialDecayLR NaturalExpDecayLR InverseDecayLR CosineDecayLR PolynomialDecayLR
        WarmUpLR piecewise_constant_lr exponential_decay_lr natural_exp_decay_lr inverse_decay_lr cosine_decay_lr
        polynomial_decay_lr warmup_lr
        WithLossCell WithEvalCell ParameterUpdate ClipByNorm DynamicLossScaleUpdateCell FixedLossScaleUpdateCell
        ForwardValueAndGrad WithGradCell""",
    ),
    runtime("ops", "Adam AdamWeightDecay ApplyMomentum clip_by_norm clip_by_global_norm FloatStatus"),
    runtime("ops", "AdamW FusedAdaFactor"),
    runtime("mint.optim", "Adam AdamW FusedAdamW SGD"),
    runtime(
        "experimental.optim",
        "Optimizer ASGD Adadelta Adagrad Adam AdamW Adamax NAdam RAdam RMSprop Rprop SGD SpeedAdamW",
    ),
    runtime(
        "experimental.optim.lr_scheduler",
        """LRScheduler ConstantLR CosineAnnealingLR CosineAnnealingWarmRestarts CyclicLR ExponentialLR LambdaLR LinearLR
        MultiStepLR MultiplicativeLR PolynomialLR ReduceLROnPlateau SequentialLR StepLR""",
    ),
    runtime("ops", "NPUAllocFloatStatus NPUClearFloatStatus NPUGetFloatStatus"),
    runtime("amp", "LossScaler StaticLossScaler DynamicLossScaler all_finite"),
    variant("nn.Optimizer", to="legacy.Optimizer", before="2.2"),
    variant(
        "nn.SGD",
        to="legacy.SGD",
        before="2.5",
        differs=_may_decay_by_name,
        warning="`weight_decay` skips parameters named `gamma` or `beta` in MindSpore 2.10, but not in 2.0",
    ),
    note(
        "nn.Optimizer",
        "In older dialects `get_lr` advances `global_step` for a subclass, as it did in MindSpore 2.0. The built-in "
        "optimizers count every update in every dialect, and a list of learning rates that runs out is an error. "
        "`target`, `unique` and `use_locking` cannot change a value.",
    ),
    note(
        "nn.Momentum ops.ApplyMomentum",
        "`use_nesterov` gives the documented update. MindSpore's CPU kernel ignores it.",
    ),
    note("nn.SGD", "A group's `weight_decay` is independent of `loss_scale`. MindSpore 2.0 multiplies the two."),
    note("ops.ApplyMomentum", "A `gradient_scale` other than 1 is refused."),
    note(
        "nn.Adam nn.LazyAdam nn.AdamOffload",
        "Gradients are always dense and the state stays beside the parameters, so `use_lazy` and `use_offload` "
        "cannot change a value.",
    ),
    note(
        "nn.AdaFactor",
        "As in MindSpore, `loss_scale` and a group's own `weight_decay` cannot change a value, and the decay also "
        "reaches `gamma` and `beta`.",
    ),
    note("nn.AdaFactor ops.FusedAdaFactor", "A parameter that is split over ranks is gathered for its update."),
    note("experimental.optim.Adam mint.optim.Adam", "`amsgrad` keeps the largest second moment. MindSpore's does not."),
    note(
        "experimental.optim.ASGD experimental.optim.NAdam",
        "As in MindSpore, `mu`, `eta` and `mu_product` are not saved in a checkpoint.",
    ),
    note(
        "mint.optim.Adam mint.optim.AdamW mint.optim.FusedAdamW mint.optim.SGD",
        "The state's names are checked against MindSpore, and the updates against a formula.",
    ),
    note("mint.optim.SGD", "It follows a scheduler. MindSpore's keeps the learning rate that it was built with."),
    note(
        "experimental.optim.Adagrad experimental.optim.Adamax experimental.optim.NAdam experimental.optim.RAdam "
        "experimental.optim.RMSprop",
        "It runs on `torch.optim`, and reads the step and the learning rate on the host.",
    ),
    note("nn.Adagrad", "`update_slots=False` keeps the accumulator fixed. MindSpore's CPU kernel ignores it."),
    note("nn.FTRL", "`l1` shrinks the weights as documented. MindSpore's CPU kernel can apply it with the wrong sign."),
    note("nn.ClipByNorm", "With `axis`, each slice gets its own norm. MindSpore's CPU kernel mixes up the slices."),
    note(
        "ops.NPUAllocFloatStatus ops.NPUClearFloatStatus ops.NPUGetFloatStatus",
        "The flag is raised by an infinity or a NaN among the outputs and gradients of a gradient function, where "
        "Ascend watches every operator. Reading it with no gradient since it was cleared gives a warning.",
    ),
    note("ops.clip_by_norm", "An odd `norm_type` gives a true norm. MindSpore leaves out the absolute value."),
    note("nn.Lamb", "Follows the documented formula, with no upper limit on the trust ratio."),
    note("nn.LARS", "Follows the documented formula. Parameters that `lars_filter` leaves out get no weight decay."),
    note("ops.FloatStatus", "Gives 1 if any value is infinite or NaN, on every device."),
]

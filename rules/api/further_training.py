"""The rarer random operators, and the primitives behind the rarer optimizers."""

from ..interface.mapping import note, runtime

MAPPINGS = [
    runtime(
        "ops",
        """Bernoulli Cauchy Gamma LogNormalReverse LogUniformCandidateSampler MultinomialWithReplacement
        NonDeterministicInts ParameterizedTruncatedNormal Poisson RandomGamma RandomPoisson RandomShuffle Randperm
        StandardLaplace gamma laplace log_uniform_candidate_sampler multinomial_with_replacement poisson random_gamma
        random_poisson standard_laplace uniform_candidate_sampler""",
    ),
    runtime(
        "ops",
        """SGD AdamNoUpdateParam ApplyAdaMax ApplyAdadelta ApplyAdagrad ApplyAdagradDA ApplyAdagradV2
        ApplyAdamWithAmsgrad ApplyAdamWithAmsgradV2 ApplyAddSign ApplyCenteredRMSProp ApplyFtrl ApplyGradientDescent
        ApplyKerasMomentum ApplyPowerSign ApplyProximalAdagrad ApplyProximalGradientDescent ApplyRMSProp
        LARSUpdate""",
    ),
    runtime(
        "ops",
        """FusedSparseAdam FusedSparseFtrl FusedSparseLazyAdam FusedSparseProximalAdagrad SparseApplyAdadelta
        SparseApplyAdagradV2 SparseApplyFtrl SparseApplyProximalAdagrad SparseApplyRMSProp""",
    ),
    note(
        """ops.FusedSparseAdam ops.FusedSparseFtrl ops.FusedSparseLazyAdam ops.FusedSparseProximalAdagrad
        ops.SparseApplyAdadelta ops.SparseApplyAdagradV2 ops.SparseApplyFtrl ops.SparseApplyProximalAdagrad
        ops.SparseApplyRMSProp""",
        "The gradients of a repeated row are summed, and a row out of range is passed over. All give their updated "
        "inputs, where MindSpore's CPU gives stale memory for some.",
    ),
    note("ops.ApplyRMSProp ops.ApplyCenteredRMSProp", "Gives the updated `var`. MindSpore's CPU gives stale memory."),
    note(
        "ops.ApplyAdagradDA ops.ApplyFtrl",
        "`l1` shrinks a negative sum too, as documented. MindSpore's CPU enlarges it.",
    ),
]

"""The rarer random operators, and the primitives behind the rarer optimizers."""

import numpy as np

from ..case import case, each, floats, given

STATE = """
def state():
    steps = np.arange(6, dtype=np.float32).reshape(3, 2)
    return [Parameter(Tensor(np.sin(steps + k) * 0.4 + 0.5 * k), name=f"p{k}") for k in range(4)]

def twice(update):
    held = state()
    update(*held)
    return update(*held), [each + 0 for each in held]

def t(number):
    return Tensor(number, ms.float32)

rows = Tensor([2, 0, 1], ms.int32)
"""
ADAM = "t(0.8), t(0.9), t(0.1), t(0.7), t(0.95), t(0.01)"
DENSE = [
    "ApplyGradientDescent()(w, t(0.1), g)",
    "ApplyProximalGradientDescent()(w, t(0.1), t(0.5), t(0.3), g)",
    "SGD(0.2, 0.1)(w, g, t(0.1), a, t(0.9), b)",
    "SGD(nesterov=True)(w, g, t(0.1), a, t(0.9), b)",
    "ApplyAdagrad()(w, a, t(0.1), g)",
    "ApplyAdagradV2(0.1)(w, a, t(0.1), g)",
    "ApplyAdagradDA()(w, a, b, g * g, t(0.1), t(0.2), t(0.3), Tensor(2, ms.int32))",
    "ApplyProximalAdagrad()(w, a, t(0.1), t(0.5), t(0.3), g)",
    "ApplyAdadelta()(w, a, b, t(0.1), t(0.8), t(0.01), g)",
    "ApplyAdaMax()(w, a, b, t(0.8), t(0.1), t(0.7), t(0.95), t(0.01), g)",
    "ApplyAdamWithAmsgrad(0.7, 0.6, 0.01)(w, a, c, b, t(0.8), t(0.9), t(0.1), g)",
    f"ApplyAdamWithAmsgradV2()(w, a, c, b, {ADAM}, g)",
    f"AdamNoUpdateParam()(a, b, {ADAM}, g)",
    "ApplyFtrl()(w, a, b, g, t(0.1), t(0.0), t(0.3), t(-0.5))",
    "ApplyAddSign()(w, a, t(0.1), t(1.2), t(0.9), t(0.6), g)",
    "ApplyPowerSign()(w, a, t(0.1), t(1.2), t(0.9), t(0.6), g)",
]
# What these give on MindSpore's CPU is stale memory, so only their state is compared.
STATE_ONLY = [
    "ApplyRMSProp()(w, a, b, t(0.1), g, 0.8, 0.5, 0.01)",
    "ApplyCenteredRMSProp()(w, a, c, b, g, t(0.1), 0.8, 0.5, 0.01)",
    f"FusedSparseAdam()(w, a, b, {ADAM}, g[:2], rows[:2])",
    f"FusedSparseLazyAdam(False, True)(w, a, b, {ADAM}, g, rows * 0)",
    "FusedSparseFtrl(0.1, 0.5, 0.3, -0.5)(w, a, b, g, rows)",
    "SparseApplyFtrl(0.1, 0.5, 0.3, -0.5)(w, a, b, g, rows)",
    "FusedSparseProximalAdagrad()(w, a, t(0.1), t(0.5), t(0.3), g, rows)",
    "SparseApplyAdagradV2(0.1, 0.2)(w, a, g[:1], rows[:1])",
    "SparseApplyRMSProp(0.8, 0.5, 0.01)(w, a, b, t(0.1), g, rows)",
]
MOMENTS = """
def moments(x):
    rows = x.float().reshape(len(x), -1)
    return x.dtype, x.shape, rows.mean(0).round(), (rows.var(0) + 0.01).log2().mul(0.5).round()

def form(x):
    return x.dtype, x.shape

many, size = (4000,), Tensor([4000], ms.int32)
"""


def keras_momentum(x):
    moment = 0.5 * (0.9 * np.ones(3, "float32")) - 0.1 * x
    return np.float32(1 + 0.5 * moment - 0.1 * x), np.float32(moment)


CASES = [
    case(
        each(*(f"twice(lambda w, a, b, c: ops.{call})" for call in DENSE)),
        g=floats(3, 2),
        prelude=STATE,
        grad=False,
        host=True,
    ),
    case(
        each(*(f"twice(lambda w, a, b, c: ops.{call})[1]" for call in STATE_ONLY)),
        g=floats(3, 2),
        prelude=STATE,
        grad=False,
        host=True,
    ),
    case(
        "ops.ApplyKerasMomentum(use_nesterov=True)(Parameter(ops.ones(3)), Parameter(ops.ones(3) * 0.9), 0.1, x, 0.5)",
        x=floats(3),
        grad=False,
        numpy=keras_momentum,
    ),
    case(
        "ops.LARSUpdate(0.5, 2.0)(x, y, t(9.0), t(4.0), 0.5, 0.1), "
        "ops.LARSUpdate(0.5, 2.0, True)(x, y, t(9.0), t(4.0), 0.5, 0.1), "
        "ops.SparseApplyProximalAdagrad()(Parameter(x), Parameter(y * 0), 0.5, 0.0, 0.0, y[:1], rows[:1])[0], "
        "ops.SparseApplyAdadelta(1.0)(*(Parameter(x * k) for k in (1, 0, 0)), 0.5, 0.0, y, rows.sort()[0])[0]",
        x=floats(3),
        y=floats(3),
        prelude=STATE,
        grad=False,
        host=True,
        numpy=lambda x, y: (
            1.5 * (y + x / 2),
            y + x / 2,
            x - np.float32([0, 0, np.sign(y[0]) / 2]),
            x - y / np.sqrt(y * y + 1) / 2,
        ),
    ),
    # The parameters keep each mean and spread well inside the step that it is rounded to.
    case(
        each(
            "moments(ops.standard_laplace(many) * 1.4), moments(ops.StandardLaplace(1)(many) * 2.8)",
            "moments(ops.laplace(many, Tensor(4.0), Tensor(1.4), 3)), moments(ops.random_gamma(size, x))",
            "moments(ops.RandomGamma(2)(size, x)), moments(ops.random_poisson(size, x)), "
            "moments(ops.RandomPoisson(2)(size, x))",
            "moments(ops.ParameterizedTruncatedNormal()(Tensor([4000, 1]), x[:1] * 0, x[:1] * 0 + 1, x[:1] * 0 + "
            "2.7, x[:1]))",
            "moments(ops.Bernoulli()(ops.ones(many), 0.25) * 4), "
            "moments(ops.LogNormalReverse(2.0, 0.1)(ops.ones(many)).log())",
            "moments(ops.Cauchy([4000], 3.0, 0.01)().clamp(2, 4)), ops.RandomShuffle()(x).sort()[0]",
            "form(ops.NonDeterministicInts(ms.int32)(Tensor([2, 3]))), "
            "ops.multinomial_with_replacement(ops.eye(3)[1], 1, 2, 4, True)",
            "ops.MultinomialWithReplacement(1)(ops.eye(3), Tensor(1), Tensor(0))",
            "ops.uniform_candidate_sampler(Tensor([[1], [3]]), 1, 3, False, 4)[1:]",
            "ops.log_uniform_candidate_sampler(Tensor([[1], [3]]), 1, 3, False, 6)[1]",
            "ops.LogUniformCandidateSampler(1, 4, True, 4)(Tensor([[1], [3]]))[0].sort()[0]",
        ),
        x=given([4.0, 16.0]),
        prelude=MOMENTS,
        grad=False,
        host=True,
    ),
    case(
        "drawn = ops.gamma((4000, 1), x, Tensor(0.5)), ops.Gamma(1)((4000, 1), x, Tensor(0.5)), "
        "ops.poisson((4000, 1), x)\n"
        "[moments(each)[2:] for each in (*drawn, ops.Poisson(1)((4000, 1), x))], drawn[2][:0]",
        x=given([4.0, 16.0]),
        prelude=MOMENTS,
        grad=False,
        host=True,
        numpy=lambda x: ([(x / 2, np.float32([0, 1]))] * 2 + [(x, np.float32([1, 2]))] * 2, np.zeros((0, 2), "int32")),
    ),
    case(
        "ops.SparseApplyFtrl(0.1, 0.0, 0.0, -0.5)(Parameter(x), Parameter(x * x), Parameter(-x), x[:1], Tensor([2]))",
        x=floats(2),
        grad=False,
        host=True,
        numpy=lambda x: (x, x * x, -x),
    ),
    case("ops.Randperm(5, 7)(Tensor([3])).sort()[0]", host=True, numpy=lambda: np.int32([0, 1, 2, 7, 7])),
]

"""Initializers. Random ones are compared by rounded statistics, in units of their expected scale."""

import math

from ..case import case

STATISTICS = """
def moments(x, sigma):
    values = x.asnumpy().astype("float64") / sigma
    return x.shape, x.dtype, [round(float(value), 1) + 0.0 for value in (values.mean(), values.std())]

def is_bounded(x, bound):
    return bool(0.98 * bound < np.abs(x.asnumpy()).max() <= 1.001 * bound)
"""
SUBCLASSES = """
@init._register("ramp_alias")
class Ramp(init.Initializer):
    def __init__(self, step=1.0):
        super().__init__(step=step)
        self.step = step

    def _initialize(self, arr):
        fan_in, _ = init._calculate_in_and_out(arr)
        init._assignment(arr, np.arange(fan_in) * self.step)

class Shifted(init.One):
    def _initialize(self, arr):
        super()._initialize(arr)
        arr += 2
"""
SHAPE, FAN_IN, FAN_OUT = (64, 32, 3, 3), 288, 576
UNIFORM = {
    "'uniform'": 0.07 / math.sqrt(3),
    "init.Uniform(0.5)": 0.5 / math.sqrt(3),
    "'XavierUniform'": math.sqrt(2 / (FAN_IN + FAN_OUT)),
    "init.XavierUniform(gain=2)": 2 * math.sqrt(2 / (FAN_IN + FAN_OUT)),
    "'he_uniform'": math.sqrt(2 / FAN_IN),
    "init.HeUniform(5 ** 0.5)": math.sqrt(1 / 3 / FAN_IN),
    "init.HeUniform(mode='fan_out', nonlinearity='sigmoid')": math.sqrt(1 / FAN_OUT),
    "init.VarianceScaling(2.0, 'fan_avg', 'uniform')": math.sqrt(4 / (FAN_IN + FAN_OUT)),
}
OTHERS = {
    "'normal'": 0.01,
    "init.Normal(0.5, 1.0)": 0.5,
    "'TruncatedNormal'": 0.01,
    "init.TruncatedNormal(sigma=0.02)": 0.02,
    "init.TruncatedNormal(2.0)": 1.08,
    "init.TruncatedNormal(1.0, 1.0, 0.0, 2.0)": 0.5 / 0.95,
    "init.XavierNormal(3)": 3 * math.sqrt(2 / (FAN_IN + FAN_OUT)),
    "init.HeNormal()": math.sqrt(2 / FAN_IN),
    "init.HeNormal(mode='fan_out', nonlinearity='tanh')": 5 / 3 / math.sqrt(FAN_OUT),
    "init.VarianceScaling()": math.sqrt(1 / FAN_IN),
    "init.VarianceScaling(3.0, 'fan_out', 'untruncated_normal')": math.sqrt(3 / FAN_OUT),
}

CASES = [
    *(
        case(f"init.initializer({arguments})")
        for arguments in [
            "'zeros', [2, 3]", "'ones', 3, ms.float16", "'One', (2,), ms.int32", "0, [1], ms.int32", "1, ()",
            "2.5, shape=(2,), dtype=ms.float64", "init.Zero(), (2,)", "init.One(), (2,), ms.bool_",
            "init.Constant(value=0.3), (2, 1)", "init.Constant(2.7), (2,), ms.int32", "init.Identity(), (2, 3)",
            "init.Dirac(), (2, 3, 3)", "init.Dirac(2), (4, 1, 2, 3)", "Tensor([1, 2]), [2]",
        ]
    ),
    *(
        case(f"init.initializer({arguments})", raises=True)
        for arguments in ["'nothing', [2]", "Tensor([1, 2]), [3]", "'normal', [0, 2]", "np.ones(2), [2]"]
    ),
    *(
        case(
            f"x = init.initializer({spec}, {SHAPE})\n"
            f"moments(x, {sigma:.6f}), is_bounded(x, {sigma * math.sqrt(3):.6f})",
            prelude=STATISTICS, host=True,
        )
        for spec, sigma in UNIFORM.items()
    ),
    *(
        case(f"moments(init.initializer({spec}, {SHAPE}), {sigma:.6f})", prelude=STATISTICS, host=True)
        for spec, sigma in OTHERS.items()
    ),
    case("moments(init.initializer('normal', (100, 200), ms.float16), 0.01)", prelude=STATISTICS, host=True),
    case(
        "is_bounded(init.initializer(init.VarianceScaling(), (200, 100)), 0.2 / 0.879626)",
        prelude=STATISTICS, host=True, numpy=lambda: True,
    ),
    case("w = init.initializer(init.Orthogonal(2.0), (2, 5)).asnumpy()\nw @ w.T", host=True),
    case("(init.initializer(init.Sparse(0.3), (5, 3)).asnumpy() == 0).sum(0)", host=True),
    *(
        case(f"init.initializer({spec}, (2, 3))", prelude=SUBCLASSES)
        for spec in ["Ramp(0.5)", "'ramp_alias'", "Shifted()"]
    ),
    case("array = np.zeros((2, 2), np.float32)\ninit.Constant(3)(array)\narray"),
    case("init._calculate_fan_in_and_fan_out((4, 3, 2)), init._calculate_correct_fan((4, 3), 'fan_out')"),
    case("init._calculate_gain('leaky_relu'), init._calculate_gain('leaky_relu', 0.2), init._calculate_gain('linear')"),
]  # fmt: skip

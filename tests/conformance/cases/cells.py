"""Precision, repeated forward passes, loss scaling, and names that 2.10 has dropped."""

import numpy as np

from ..case import case, floats, given, ints

MIXED = """
class Mixed(nn.Cell):
    def __init__(self):
        super().__init__()
        self.offset = Tensor([0.5, 1.0])
        self.dense = nn.Dense(2, 2)
        self.exact = nn.Dense(2, 2)

    def construct(self, x):
        wide = x.astype(ms.float32)
        return x + self.offset, wide * self.offset, ops.exp(wide), wide, self.dense(x), self.exact(x)


def mixed():
    net = Mixed().to_float(ms.float16)
    net.exact.to_float(ms.float32)
    return net
"""

REPEATED = """
class Counted(nn.Cell):
    def __init__(self):
        super().__init__()
        self.norm = nn.BatchNorm1d(2)
        self.calls = Parameter(Tensor(0, ms.int32), requires_grad=False)

    def construct(self, x):
        ops.assign_add(self.calls, Tensor(1, ms.int32))
        return (self.norm(x) * x).sum()
"""
TWICE = "loss = self.net(x)\nloss, self.differentiate(self.net)(x)"

SQUARE = """
def square(x, y):
    return x * x * y
"""
WEIGHTED = """
weight = Parameter(Tensor([2.0, 3.0]), name="weight")


def scaled(x):
    return weight * x
"""

SCALED_STEP = """
def scaled_step(scale_sense):
    net = nn.WithLossCell(nn.Dense(1, 1, "ones", has_bias=False), nn.MSELoss())
    return nn.TrainOneStepWithLossScaleCell(net, nn.Momentum(net.trainable_params(), 0.1, 0.0), scale_sense)
"""
TWO_STEPS = """
step = scaled_step({})
_, overflowed, _ = step(x * 1e30, x)
loss, again, scale = step(x, 0 * x)
overflowed, again, loss, scale + 0, step.weights[0] + 0
"""


def after_one_good_step(scale):
    """The first step overflows and is skipped. The second has the loss w^2 x^2, with w = 1 and x = 2."""
    return lambda x: (np.True_, np.False_, np.float32(4), np.float32(scale), np.float32([[1 - 0.1 * 8]]))


CASES = [
    case(
        "self.op(x, y), self.own(x)",
        op="ops.Morph(product, first, first)",
        own="ops.Morph(double, first, first, tripled)",
        x=floats(2, 3),
        y=floats(3),
        dialect="2.10 graph",
        prelude="""
            def first(*args):
                return args[0]

            def product(x, y):
                return x * y

            def double(x):
                return x * 2

            def tripled(x, out, dout):
                return (dout * 3,)
        """,
    ),
    *(
        case("self.net(x)", net="mixed()", x=floats(1, 2), prelude=MIXED, dialect=dialect)
        for dialect in ("2.10", "2.10 graph")
    ),
    case("self.op(x)", op="nn.BatchNorm2d(2).to_float(ms.float16)", x=floats(2, 2, 2, 2), train=True, grad=False),
    *(
        case(
            TWICE,
            net=net,
            differentiate="ops.GradOperation()",
            x=floats(3, 2),
            prelude=REPEATED,
            train=True,
            grad=False,
            dialect=dialect,
        )
        for net, dialect in [("Counted()", "2.10"), ("Counted().set_grad()", "2.10"), ("Counted()", "2.10 graph")]
    ),
    *(
        case(code, x=ints(4, low=1, high=9), y=ints(4, low=2, high=4), dialect="2.0")
        for code in ("x / y", "x / 2", "7 / y")
    ),
    case("self.cast(x, ms.float16)", x=ints(4), dialect="2.0"),
    case(
        "losses = self.a(x), self.b(x)\nlosses, ops.GradOperation()(self.a)(x), ops.GradOperation()(self.b)(x)",
        a="Counted().set_grad()",
        b="Counted().set_grad()",
        x=floats(3, 2),
        prelude=REPEATED,
        train=True,
        grad=False,
    ),
    case("with ms._no_grad():\n    y = x * x\nx * y", x=floats(2)),
    case("self.op(x)", op="nn.SequentialCell([])", x=floats(2)),
    case("z = x.reshape(2, 2); z[0] = 7.0\nx, z", x=floats(4), dialect="2.10 graph"),
    case("x[0, :, index]", x=floats(2, 3, 4), index=ints(2)),
    case("x[:, 0, :, index]", x=floats(2, 2, 3, 4), index=ints(2)),
    case(
        "ops.grad_all(square)(x, y)",
        x=floats(2),
        y=floats(2),
        prelude=SQUARE,
        grad=False,
        numpy=lambda x, y: (2 * x * y, x * x),
    ),
    case(
        "ops.grad_all_with_sens(square)(x, y, y)",
        x=floats(2),
        y=floats(2),
        prelude=SQUARE,
        grad=False,
        numpy=lambda x, y: (2 * x * y * y, x * x * y),
    ),
    *(
        case(code, x=floats(2), prelude=WEIGHTED, grad=False, host=True, numpy=formula)
        for code, formula in [
            ("ops.grad_by_list(scaled, (weight,))(x)", lambda x: (x,)),
            ("ops.grad_by_list_with_sens(scaled, (weight,))(x, x)", lambda x: (x * x,)),
        ]
    ),
    *(
        case(
            TWO_STEPS.format(sense),
            x=given([[2.0]]),
            prelude=SCALED_STEP,
            grad=False,
            host=True,
            numpy=after_one_good_step(scale),
        )
        for sense, scale in [("Tensor(8.0)", 8), ("nn.DynamicLossScaleUpdateCell(8.0, 2, 100)", 4)]
    ),
    case("g = ms.grad(ops.sum)(x)\ng[0] = 5.0\ng", x=floats(3), grad=False),
]

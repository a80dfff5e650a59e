"""Learning rates, gradient clipping, loss scaling and the cells that wrap a network."""

import numpy as np

from ..case import case, floats, given, ints, layer

PAIR = {"x": floats(2, 3), "y": floats(2)}
SCHEDULE = """
from mindspore.nn.learning_rate_schedule import LearningRateSchedule

class Halved(LearningRateSchedule):
    def construct(self, step):
        return 0.5 / (step + 1.0)
"""
SCALER = """
class Doubler(ms.amp.LossScaler):
    def scale(self, inputs):
        return inputs * 2

    def unscale(self, inputs):
        return inputs / 2

    def adjust(self, grads_finite):
        return False
"""
SCALES = [[1], [1024], [256], [1024, 1]]
OVERFLOWS = "(False, False, False, True, False, True, True, True, True, False, False)"


def clipped(x, limit, axis):
    return x * limit / np.maximum(np.sqrt(np.square(x).sum(axis, keepdims=True)), limit)


CASES = [
    *(
        layer(f"nn.{schedule}", given([0, 1, 2, 3, 4, 7, 9], "int32"))
        for schedule in [
            "ExponentialDecayLR(0.5, 0.8, 3)", "ExponentialDecayLR(0.5, 0.8, 3, True)",
            "NaturalExpDecayLR(0.5, 0.2, 3)", "NaturalExpDecayLR(0.5, 0.2, 3, True)",
            "InverseDecayLR(0.5, 0.8, 3)", "InverseDecayLR(0.5, 0.8, 3, True)",
            "CosineDecayLR(0.1, 0.9, 5)", "PolynomialDecayLR(0.9, 0.1, 4, 2.0)",
            "PolynomialDecayLR(0.9, 0.1, 3, 0.5, True)", "WarmUpLR(0.5, 3)",
        ]
    ),
    layer("Halved()", ints(1), prelude=SCHEDULE),
    *(
        case(f"nn.{rates}")
        for rates in [
            "piecewise_constant_lr([2, 5], [0.5, 0.1])", "exponential_decay_lr(0.5, 0.8, 9, 2, 3)",
            "exponential_decay_lr(0.5, 0.8, 9, 2, 3, is_stair=True)", "natural_exp_decay_lr(0.5, 0.2, 9, 2, 3)",
            "natural_exp_decay_lr(0.5, 0.2, 9, 2, 3, True)", "inverse_decay_lr(0.5, 0.8, 9, 2, 3)",
            "inverse_decay_lr(0.5, 0.8, 9, 2, 3, True)", "cosine_decay_lr(0.1, 0.9, 9, 2, 3)",
            "polynomial_decay_lr(0.9, 0.1, 9, 2, 3, 2.0)", "polynomial_decay_lr(0.9, 0.1, 11, 2, 2, 0.5, True)",
            "warmup_lr(0.5, 9, 2, 3)",
        ]
    ),
    case("nn.piecewise_constant_lr([5, 2], [0.5, 0.1])", raises=True),
    case("nn.CosineDecayLR(0.9, 0.1, 5)", raises=True),
    *(
        case(f"ops.{call}", **PAIR)
        for call in [
            "clip_by_global_norm((x, y))", "clip_by_global_norm([x, y[0]], clip_norm=100.0)",
            "clip_by_global_norm(x, 0.5)", "clip_by_norm((x, y), 1)", "clip_by_norm(x, 100)",
            "clip_by_norm([x, y], 0.5, 4)", "clip_by_norm([x, y], 0.5, float('inf'))",
        ]
    ),
    case("ops.clip_by_global_norm((x, y))", x=given([float("nan")]), y=given([5]), grad=False),
    case("ops.clip_by_norm(x, 1, error_if_nonfinite=True)", x=given([float("inf")]), raises=True),
    layer("nn.ClipByNorm()", floats(2, 3), given([0.5])),
    layer("nn.ClipByNorm()", floats(2, 3, dtype="float16"), given([50]), grad=False),
    layer("nn.ClipByNorm()", given([0, 0]), given([1]), grad=False),
    case("ops.clip_by_norm(x, 0.5, 1)", x=floats(3), numpy=lambda x: x / (2 * np.abs(x).sum())),
    layer("nn.ClipByNorm(axis=0)", floats(2, 3), given(1.5), numpy=lambda x, y: clipped(x, y, 0)),
    layer("nn.ClipByNorm((1, 2))", floats(2, 2, 2), given([1.5]), numpy=lambda x, y: clipped(x, y, (1, 2))),
    layer("nn.WithLossCell(nn.Dense(3, 2), nn.MSELoss())", floats(2, 3), floats(2, 2)),
    case("self.op.backbone_network(x)", op="nn.WithLossCell(nn.Dense(3, 2), nn.MSELoss())", x=floats(2, 3)),
    layer("nn.ForwardValueAndGrad(nn.Dense(3, 2))", floats(2, 3), grad=False),
    case(
        "self.op(x, sens)",
        net="nn.Dense(3, 2)",
        op="nn.ForwardValueAndGrad(self.net, ms.ParameterTuple(self.net.trainable_params()), True, True, True)",
        x=floats(2, 3),
        sens=floats(2, 2),
        grad=False,
    ),
    layer("nn.WithGradCell(nn.Dense(3, 2), nn.MSELoss())", floats(2, 3), floats(2, 2), grad=False),
    layer("nn.WithGradCell(nn.Dense(3, 2), sens=Tensor([[1.0, -2.0]]))", floats(1, 3), grad=False),
    layer("nn.WithEvalCell(nn.Dense(3, 2), nn.CrossEntropyLoss())", floats(2, 3), ints(2, high=2)),
    layer("nn.WithEvalCell(nn.ReLU(), nn.MSELoss(), True)", floats(2, dtype="float16"), floats(2, dtype="float16")),
    layer("nn.ParameterUpdate(Parameter(Tensor([1.0, 2.0]), name='rate'))", floats(2), grad=False),
    case("self.op(x, False), self.op.get_loss_scale()", op="nn.FixedLossScaleUpdateCell(128.0)", x=floats()),
    case(
        f"""
        scale, seen = Parameter(Tensor(8.0), name="scale"), [self.op.get_loss_scale()]
        for overflow in {OVERFLOWS}:
            seen.append((self.op(scale, Tensor(overflow)), scale * 1))
        seen
        """,
        op="nn.DynamicLossScaleUpdateCell(8.0, 2, 2)", grad=False, host=True,
    ),
    case(
        f"""
        scaler, seen = ms.amp.DynamicLossScaler(8, 2, 2), []
        for overflow in {OVERFLOWS}:
            seen.append((scaler.adjust(Tensor(not overflow)), scaler.scale(x), scaler.counter * 1))
        seen
        """,
        x=floats(), grad=False,
    ),
    case(
        "scaler = ms.amp.StaticLossScaler(4)\nscaler.scale(x), scaler.unscale((x, y)), scaler.adjust(Tensor(True))",
        **PAIR,
    ),
    case("Doubler().scale(x)", prelude=SCALER, x=floats(2)),
    *(case("ms.amp.all_finite((x, y))", x=floats(2), y=given([1, last])) for last in [2, float("inf"), float("nan")]),
    *(
        layer(
            "ops.FloatStatus()", given([1, last]), grad=False,
            numpy=lambda x: np.array([not np.isfinite(x).all()], "float32"),
        )
        for last in [2, float("inf"), float("nan")]
    ),
    # Each step has the scales of its backward passes. The gradient `2 * x * scale` overflows float16 beyond 65504.
    case(
        f"""
        seen = []
        for scales in {SCALES}:
            status = self.alloc()
            self.clear(status)
            for scale in scales:
                grads = ops.GradOperation(sens_param=True)(ops.square)(x, ops.ones_like(x) * scale)
            status = ops.depend(ops.depend(status, grads), self.get(status))
            seen.append(status.sum() >= 1)
        seen
        """,
        alloc="ops.NPUAllocFloatStatus()", clear="ops.NPUClearFloatStatus()", get="ops.NPUGetFloatStatus()",
        x=given([1, 100], "float16"), grad=False,
        numpy=lambda x: [np.array(2 * float(x.max()) * max(scales) > 65504) for scales in SCALES],
    ),
]  # fmt: skip

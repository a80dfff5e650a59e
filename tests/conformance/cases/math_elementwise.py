"""Elementwise functions of one tensor, and clipping."""

import numpy as np

from ..case import bools, case, floats, given, ints, layer

ANYWHERE, POSITIVE = floats(3), floats(3, low=0.3, high=3)
WITHIN_ONE, ABOVE_ONE = floats(3, low=-0.9, high=0.9), floats(3, low=1.2, high=3)
HALVES = given([-2.5, -0.5, 0.0, 0.5, 1.5, 1.7])
SPECIAL = given([1.0, float("nan"), float("inf"), -float("inf")])
ON_BOUNDS = given([-1.0, 0.0, 0.5, 1.0, 2.0])

# Each is a function, a method and a primitive, under all of its names.
FUNCTIONS = [
    ("abs absolute", "Abs", HALVES), ("acos arccos", "ACos", WITHIN_ONE), ("acosh arccosh", "Acosh", ABOVE_ONE),
    ("asin arcsin", "Asin", WITHIN_ONE), ("asinh arcsinh", "Asinh", ANYWHERE), ("atan arctan", "Atan", ANYWHERE),
    ("atanh arctanh", "Atanh", WITHIN_ONE), ("ceil", "Ceil", HALVES), ("cos", "Cos", ANYWHERE),
    ("cosh", "Cosh", ANYWHERE), ("erf", "Erf", ANYWHERE), ("erfc", "Erfc", ANYWHERE), ("erfinv", "Erfinv", WITHIN_ONE),
    ("exp", "Exp", ANYWHERE), ("expm1", "Expm1", ANYWHERE), ("floor", "Floor", HALVES),
    ("isfinite", "IsFinite", SPECIAL), ("isinf", "IsInf", SPECIAL), ("isnan", "IsNan", SPECIAL),
    ("log", "Log", POSITIVE), ("log1p", "Log1p", POSITIVE), ("logical_not", "LogicalNot", bools(4)),
    ("neg negative", "Neg", ANYWHERE), ("reciprocal", "Reciprocal", POSITIVE), ("round", "Round", HALVES),
    ("rsqrt", "Rsqrt", POSITIVE), ("sign", "Sign", HALVES), ("sin", "Sin", ANYWHERE), ("sinh", "Sinh", ANYWHERE),
    ("sqrt", "Sqrt", POSITIVE), ("square", "Square", ANYWHERE), ("tan", "Tan", WITHIN_ONE),
    ("tanh", "Tanh", ANYWHERE), ("trunc", "Trunc", HALVES), ("inv", "Inv", POSITIVE),
    ("deg2rad rad2deg frac sinc conj", "", ANYWHERE), ("digamma lgamma log2 log10", "", POSITIVE),
    ("isneginf isposinf", "", SPECIAL), ("signbit", "", HALVES),
]  # fmt: skip


def every_form(names, primitive):
    calls = [f"ops.{name}(x), x.{name}()" for name in names.split()]
    return ", ".join([*calls, f"ops.{primitive}()(x)"] if primitive else calls)


CASES = [
    *(case(every_form(names, primitive), x=x) for names, primitive, x in FUNCTIONS),
    layer("ops.Sqrt()", POSITIVE),
    layer("ops.Neg()", ints(3)),
    case("ops.exp2(x), ops.tensor_exp(x), x.sigmoid()", x=HALVES),
    layer("ops.Rint()", HALVES, grad=False),
    case("ops.sqrt(x), ops.reciprocal(x), ops.inv(x), ops.square(x), ops.sign(x), ops.round(x)", x=ints(3, low=1)),
    case("ops.invert(x), ops.Invert()(x)", x=ints(3, dtype="int16")),
    case("x.bitwise_not()", x=ints(3), numpy=lambda x: ~x),
    case("ops.real(x), ops.imag(x), ops.angle(x), ops.conj(x)", x=given([1 + 2j, -1j], "complex64"), grad=False),
    case("ops.logit(x), ops.logit(x, 0.3), x.logit(eps=0.3)", x=given([0.1, 0.4, 0.6, 0.9])),
    case(
        "ops.round(x, decimals=1), x.round(1)",
        x=given([0.26, -1.44]),
        numpy=lambda x: (x.round(1), x.round(1)),
    ),
    case("ops.nan_to_num(x), ops.nan_to_num(x, 1.0, 2.0, neginf=3.0), x.nan_to_num(nan=5.0)", x=SPECIAL, grad=False),
    case("x.softmax(0), x.softmax(axis=-1), x.softmax(1, ms.float64)", x=floats(2, 3)),
    *(
        case(code, x=ON_BOUNDS, dialect=dialect)
        for dialect in ("2.10", "2.0")
        for code in [
            "ops.clamp(x, 0.0, 1.0), ops.clip(x, max=1.0), ops.clamp(x, min=0)",
            "x.clamp(0.0, 1.0), x.clip(min=0.0), x.clip(None, 1)",
            "ops.clamp(x, Tensor(0.0), Tensor(1.0))",
            "ops.clip_by_value(x, 0.0, 1.0), ops.clip_by_value(x, clip_value_max=Tensor(1.0))",
        ]
    ),
    *(
        case("ops.clamp(x, 0.5, 2.5), ops.clip_by_value(x, 0.5, 2.5)", x=ints(5, high=5), grad=False, dialect=dialect)
        for dialect in ("2.10", "2.0")
    ),
    case("ops.clamp(x, 1.0, -1.0), ops.clip_by_value(x, 1.0, -1.0)", x=ANYWHERE),
    case("ops.clip_by_value((x, x * 2), -1, 1), ops.clip_by_value([x], 0)", x=ANYWHERE),
    case("ops.clip_by_value(x, y, y + 1)", x=floats(2, 3), y=floats(3)),
    case("ops.clip_by_value(x, Tensor(0.0), 1e9)", x=floats(3, dtype="float16")),
    case("ops.clip_by_value(x)", x=ANYWHERE, raises=True),
    case(
        """
        y = x * 1
        alias = y
        y.add_(x, alpha=2)
        y.sub_(1)
        y.mul_(x)
        y.div_(4)
        alias
        """,
        x=ANYWHERE,
        numpy=lambda x: (3 * x - 1) * x / 4,
    ),
    case(
        "(x * 1).exp_(), (x * 1).log_(), (x * 1).tanh_(), (x * 1).sigmoid_(), (x * 1).clamp_(1, 2), (x * 1).floor_()",
        x=POSITIVE,
        numpy=lambda x: (np.exp(x), np.log(x), np.tanh(x), 1 / (1 + np.exp(-x)), x.clip(1, 2), np.floor(x)),
    ),
    case("(x * 1).floor_divide_(2), (x * 1).remainder_(2)", x=ints(4, low=-5), numpy=lambda x: (x // 2, x % 2)),
    case("ops.erf((x * 1).erfinv_())", x=WITHIN_ONE, numpy=lambda x: x),
    case(
        """
        self.w.mul_(0.5)
        self.w.add_(x)
        self.w * 1
        """,
        w="Parameter(Tensor([1.0, 2.0, 3.0]), name='w')",
        x=ANYWHERE,
        grad=False,
        numpy=lambda x, weights: weights["w"] / 2 + x,
    ),
]

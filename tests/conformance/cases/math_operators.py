"""Arithmetic, comparison and logic on two operands."""

import numpy as np

from ..case import bools, case, floats, given, ints, layer

FLOATS = {"x": floats(2, 3), "y": floats(3, low=0.5)}
POSITIVE = {"x": floats(2, 3, low=0.5), "y": floats(3)}
INTEGERS = {"x": given([7, -7, 3, -4], "int32"), "y": given([2, 2, -2, -3], "int32")}
TIES = {"x": given([0.0, 1.0, 2.0]), "y": given([1.0, 1.0, 1.0])}
MASKS = {"x": bools(2, 4), "y": bools(4)}
HALF = floats(3, dtype="float16")


def applied(names, first="x", second="y"):
    """`Add` is a primitive, `.add` a method and `add` a function."""

    def spell(name):
        if name.startswith("."):
            return f"{first}{name}({second})"
        return f"ops.{name}{'()' if name[0].isupper() else ''}({first}, {second})"

    return ", ".join(map(spell, names.split()))


ARITHMETIC = [
    "add Add tensor_add .add",
    "sub subtract Sub tensor_sub .sub .subtract",
    "mul multiply Mul tensor_mul .mul .multiply",
    "div divide true_divide Div .div .divide .true_divide",
    "RealDiv tensor_div",
    "floor_div floor_divide FloorDiv floordiv tensor_floordiv .floor_divide",
    "remainder floor_mod FloorMod floormod tensor_mod .remainder",
    "fmod .fmod",
    "truncate_div truncate_mod TruncateDiv TruncateMod SquaredDifference",
]
EXTREMES = "maximum Maximum .maximum minimum Minimum .minimum"
POWERS = "pow Pow pows tensor_pow .pow"
COMPARISONS = [
    "eq equal Equal .eq .equal ne not_equal NotEqual .ne .not_equal",
    "gt greater Greater tensor_gt .gt .greater ge greater_equal GreaterEqual tensor_ge .ge .greater_equal",
    "lt less Less tensor_lt .lt .less le less_equal LessEqual tensor_le .le .less_equal",
]
LOGIC = "logical_and LogicalAnd .logical_and logical_or LogicalOr .logical_or logical_xor LogicalXor .logical_xor"
BITS = "bitwise_and BitwiseAnd .bitwise_and bitwise_or BitwiseOr .bitwise_or bitwise_xor BitwiseXor .bitwise_xor"
GENERATED = "from mindspore.ops.auto_generate import AddExt, Muls, SubExt"

CASES = [
    *(case(applied(names), **FLOATS) for names in ARITHMETIC),
    *(case(applied(names), **INTEGERS) for names in ARITHMETIC),
    *(case(applied(names.replace(".floor_divide", ""), second="0.75"), x=floats(3)) for names in ARITHMETIC),
    case(applied("add sub mul div RealDiv floor_div remainder pow maximum Minimum", first="2.0"), y=floats(3, low=0.5)),
    case(applied("add sub mul div RealDiv pow maximum", second="2.0"), x=ints(3, low=1), grad=False),
    case(applied("add sub mul RealDiv pow maximum", second="2"), x=ints(3, low=-5, high=5)),
    case(applied("add sub mul div RealDiv pow maximum", "3.0", "2")),
    case(applied("add sub mul div RealDiv maximum", second="2.0"), x=HALF),
    case(applied("add sub mul div RealDiv maximum"), x=HALF, y=floats(3, low=0.5)),
    case(applied("mul Mul div RealDiv .mul"), x=HALF, y=given(2.0)),
    case(applied("add sub mul"), x=floats(3), y=ints(3, dtype="int64")),
    case("ops.sub(x, x > 0), ops.mul(x, x > 0), ops.add(x, x > 0)", x=floats(4)),
    *(layer(f"ops.{name}()", floats(2, 1), floats(3, low=0.5)) for name in ("Add", "Sub", "Mul", "Div", "RealDiv")),
    case("ops.TensorAdd()(x, y)", **FLOATS),
    case("ops.Mul()(ops.Add()(x, y), ops.Neg()(ops.Sub()(x, ops.Sub()(y, x))))", **FLOATS),
    case("ops.subtract(x, y, alpha=2), x.add(y, alpha=2), x.sub(y, alpha=0.5), x.sub(y=y)", **FLOATS),
    case(
        "AddExt()(x, y), AddExt()(x, y, 2), SubExt()(x, y), SubExt()(x, y, alpha=3), Muls()(x, 2.0)",
        prelude=GENERATED,
        **FLOATS,
    ),
    *(
        case(f"ops.div(x, y, rounding_mode={mode!r}), x.div(y, rounding_mode={mode!r})", **operands)
        for mode in ("floor", "trunc")
        for operands in (FLOATS, INTEGERS)
    ),
    *(
        case(applied("div divide true_divide Div .div RealDiv"), **operands, dialect="2.0")
        for operands in (FLOATS, INTEGERS)
    ),
    case("ops.div(x, 2), ops.div(x, 2.0), ops.div(x, y, rounding_mode='floor')", **INTEGERS, dialect="2.0"),
    case(applied(POWERS), **POSITIVE),
    case(applied(POWERS, second="2"), x=floats(3)),
    case(applied("pow Pow"), x=ints(3, low=1, high=4), y=ints(3)),
    case(applied("float_power"), **POSITIVE),
    *(case(applied(EXTREMES), **operands) for operands in (FLOATS, TIES, INTEGERS)),
    case(applied(EXTREMES, second="1.0"), x=TIES["x"]),
    case(
        applied("maximum minimum fmax fmin"),
        x=given([np.nan, 1.0]),
        y=given([1.0, np.nan]),
        grad=False,
        numpy=lambda x, y: (np.maximum(x, y), np.minimum(x, y), np.fmax(x, y), np.fmin(x, y)),
    ),
    case(applied("atan2 arctan2 Atan2 .atan2 .arctan2"), **FLOATS),
    case(applied("hypot .hypot logaddexp .logaddexp copysign"), **FLOATS),
    case(applied("xlogy Xlogy .xlogy xdivy Xdivy DivNoNan MulNoNan"), **FLOATS),
    case(applied("xdivy"), x=given([0.0, 1.0]), y=given([0.0, 2.0]), grad=False),
    case(applied("xlogy"), x=given([0.0]), y=given([0.0]), grad=False, numpy=lambda x, y: x),
    case(applied("Mod"), **FLOATS, numpy=lambda x, y: np.fmod(x, y)),
    case(applied("Mod"), **INTEGERS),
    case(applied("DivNoNan"), x=given([1.0, 0.0, 3.0]), y=given([0.0, 0.0, 2.0])),
    case(applied("MulNoNan"), x=given([np.inf, np.nan, 3.0]), y=given([0.0, 0.0, 2.0]), grad=False),
    case("ops.lerp(x, y, 0.3), ops.Lerp()(x, y, x), x.lerp(y, 0.3)", **FLOATS),
    case("ops.addcmul(x, x, y, 0.5), ops.addcdiv(x, x, y, Tensor(2.0)), x.addcmul(x, y)", **FLOATS),
    case("x.addcdiv(x, y, value=2)", **FLOATS, numpy=lambda x, y: x + 2 * x / y),
    case("ops.addn([x, y, x]), ops.AddN()((x, y)), ops.addn((x,))", x=floats(3), y=floats(3)),
    *(case(applied(names), **TIES) for names in COMPARISONS),
    *(case(applied(names, second="1.5"), x=ints(4)) for names in COMPARISONS),
    case(applied("greater Greater ge", first="1.0", second="x"), x=TIES["x"]),
    case(applied(LOGIC), **MASKS),
    case(applied("logical_and LogicalOr", second="True"), x=bools(4)),
    case(applied("logical_and logical_or"), **TIES),
    case(applied(BITS), **INTEGERS),
    case(applied("bitwise_left_shift bitwise_right_shift"), x=ints(3, high=50), y=ints(3)),
    case(applied("EqualCount"), x=ints(6), y=ints(6)),
    case(
        "ops.isclose(x, y), ops.isclose(x, y, 0.0, 0.2, True), ops.IsClose(atol=0.2)(x, y), x.isclose(y, rtol=0.2)",
        x=given([1.0, 1.1, np.nan]),
        y=given([1.0, 1.0, np.nan]),
    ),
    case("x.allclose(y), x.allclose(y, atol=1.0)", **TIES, host=True),
    case("ops.approximate_equal(x, y), ops.ApproximateEqual(1.5)(x, y)", **TIES),
    # Where the source shows a dtype for which torch's operator differs.
    *(
        case(f"h = x.astype(ms.float16) * 20000\n{code}", big="Tensor(60000.0, ms.float32)", x=floats(3), grad=False)
        for code in (
            "h + self.big, self.big - h, h // self.big, h % self.big, h * self.big, h / self.big",
            "ops.add(h, self.big), ops.Sub()(h, self.big), h.add(self.big), ops.maximum(h, self.big)",
            "ops.clamp(h, self.big), h.clip(self.big), ops.where(h > 0, h, self.big), ops.pow(h, Tensor(2.0))",
            "total = h.astype(ms.float32).sum()\nh - total, h - h.max()",
        )
    ),
    case("h = x.astype(ms.float16)\nh * Tensor(6e4), h / Tensor(1e-5)", x=floats(3), grad=False, dialect="2.0"),
    case("x.astype(ms.int32) + Tensor(2**40), x + Tensor(1.0, ms.float64)", x=floats(3), grad=False),
    case(
        "m = x > 0\n1 - m, 1.0 - m, x - m, m[None] - 1, m - (x > 1), ops.sub(1, ops.less(x, 1))",
        x=floats(5),
        grad=False,
    ),
    case("h = x.astype(ms.float16)\nh += Tensor(1e5)\nh", x=floats(3), grad=False),
    case("x // 0.5 + x", x=floats(3)),
]

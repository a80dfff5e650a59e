"""Assignment, the operators that stand in for plain Python, and argument validators."""

from ..case import case, floats, ints

STATE = {"w": "Parameter(Tensor([1.0, 2.0]), name='w', requires_grad=False)", "x": floats(2)}
COUNTER = "Parameter(Tensor([3], ms.int32), name='count', requires_grad=False)"
OVERLOADS = """
describe = ops.MultitypeFuncGraph("describe")

@describe.register("Bool", "Tensor")
def _flagged(flag, x):
    return -x if flag else x

@describe.register("Number", "Tensor")
def _scaled(scale, x):
    return x * scale

@describe.register("Tensor", "Tensor")
def _shifted(shift, x):
    return x + shift
"""
DECORATED = """
@ops.constexpr
def double(n):
    return 2 * n

@ops.constexpr(get_instance=False, reuse_result=False)
def Triple(n):
    return 3 * n

class Holder:
    @ops.constexpr
    def negate(n):
        return -n

@ops.add_flags(has_effect=True)
def square(x):
    return x * x
"""
CAPTURE = "import contextlib\nimport io"
CHECKS = "from mindspore import _checkparam as validator"
RELATIONS = ["EQ", "NE", "LT", "LE", "GT", "GE", "INC_NEITHER", "INC_LEFT", "INC_RIGHT", "INC_BOTH", "IN", "NOT_IN"]

CASES = [
    *(
        case(f"ops.{update}(self.w, x * 2)\nself.w * 1", grad=False, **STATE)
        for update in ["assign", "assign_add", "assign_sub", "Assign()", "AssignAdd()", "AssignSub()"]
    ),
    case("ops.assign(self.w, x * 2) * x", **STATE),
    case("ops.assign_add(self.w, x * 2) * x", **STATE),
    case("ops.assign_add(self.count, 1) * 1", count=COUNTER),
    case("ops.assign(self.w, x[:1])", raises=True, **STATE),
    case("ops.stop_gradient(x) * x, ops.StopGradient()(x * 2) * x", x=floats(2)),
    case("pair = ops.stop_gradient((x, 3))\npair[0] * x, pair[1], ops.stop_gradient(2.5)", x=floats(2)),
    case("ops.make_range(3), ops.make_range(1, 6, 2), ops.tuple_len((1, 2))"),
    case("ops.mixed_precision_cast(ms.float16, (x, y))", x=floats(2), y=ints(2)),
    *(
        case(code, prelude=OVERLOADS, x=floats(2), y=floats(2))
        for code in [
            "describe(True, x), describe(2, x), describe(0.5, x), describe(x, y)",
            "ops.HyperMap()(ops.partial(describe, 2), [x, (y, [x])])",
            "ops.HyperMap(describe)((2, y), (x, x)), ops.HyperMap()(describe, 3, x)",
            "ops.Map()(ops.Partial()(describe, y), (x, y)), ops.Map(describe, True)([True, 2], [x, y])",
        ]
    ),
    case("describe('a', x)", prelude=OVERLOADS, x=floats(2), raises=True),
    case("ops.Map()(len, [(1, 2), (3,)])"),
    case("double(2), Triple()(2), Holder().negate(2), square(x)", prelude=DECORATED, x=floats(2)),
    *(
        case(
            f"text = io.StringIO()\nwith contextlib.redirect_stdout(text):\n    ops.{call}\ntext.getvalue()",
            prelude=CAPTURE,
        )
        for call in ["Print()('a')", "Print()('a', 2)", "print_('a')", "print_('a', 2.5)"]
    ),
    case(
        """
        ops.ScalarSummary()("a", x.sum())
        ops.TensorSummary()("b", x)
        ops.HistogramSummary()("c", x)
        ops.ImageSummary()("d", x)
        x * 2
        """,
        x=floats(1, 1, 2, 2),
    ),
    case(", ".join(f"validator.{name}" for name in RELATIONS), prelude=CHECKS),
    *(
        case(f"validator.{name}({arguments.format(value)})", prelude=CHECKS, raises=value != good)
        for name, arguments, good, bad in [
            ("check", "'a', {}, 'b', 2, validator.GT", "3", "2"),
            ("check_number", "'a', {}, 2, validator.LE, 'Net'", "2", "2.5"),
            ("check_value_type", "'a', {}, [int, float], 'Net'", "2", "True"),
            ("check_isinstance", "'a', {}, (int, str)", "'x'", "2.5"),
            ("check_bool", "{}, 'a'", "False", "0"),
            ("check_string", "{}, ['x', 'y']", "'x'", "'z'"),
            ("check_type_name", "'a', {}, [ms.float32], 'Net'", "ms.float32", "ms.int32"),
            ("check_is_number", "{}, float", "2.5", "float('inf')"),
            ("check_is_int", "{}", "2", "2.0"),
            ("check_is_float", "{}", "2.0", "2"),
            ("check_int", "{}, 2, validator.GE", "2", "1"),
            ("check_float", "{}, 2, validator.NE", "1.0", "2.0"),
            ("check_equal_int", "{}, 2", "2", "3"),
            ("check_int_range", "{}, 0, 2, validator.INC_RIGHT", "2", "0"),
            ("check_float_range", "{}, 0.0, 1.0, validator.INC_LEFT, 'a', 'Net'", "0.0", "1.0"),
            ("check_positive_int", "{}", "1", "0"),
            ("check_positive_float", "{}", "0.5", "1"),
            ("check_non_negative_int", "{}", "0", "-1"),
            ("check_non_negative_float", "{}", "0.0", "-0.5"),
            ("twice", "{}", "3", "(1, 2, 3)"),
            ("triple", "{}", "(1, 2, 3)", "1.5"),
        ]
        for value in (good, bad)
    ),
]  # fmt: skip

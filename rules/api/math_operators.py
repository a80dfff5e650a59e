"""Arithmetic, comparison and logic on two operands."""

from collections.abc import Mapping

from ..interface.mapping import Entry, alias, call, note, runtime, unchanged, variant
from ..interface.values import Kind
from ..questions.dtypes import no_widening, same_as_operator
from ..questions.guards import NUMBER, TENSOR, Argument, literal

_FLOAT = literal(lambda found: type(found) is float)


def _has_tensor(arguments: Mapping[str, Argument]) -> bool:
    """Two numbers give a tensor in MindSpore, but a number under Python's operators."""
    return any(not arguments[name].values.include(Kind.NUMBER) for name in ("input", "other"))


def _has_tensor_first(arguments: Mapping[str, Argument]) -> bool:
    """torch has no gradient for `number % tensor`."""
    return not arguments["input"].values.include(Kind.NUMBER)


def _has_float(arguments: Mapping[str, Argument]) -> bool:
    return any(_FLOAT(argument) for argument in arguments.values()) and not all(map(NUMBER, arguments.values()))


def _may_divide_integers(args: list[Argument], keywords: Mapping[str, Argument]) -> bool:
    return not any(map(_FLOAT, (*args, *keywords.values())))


def _forms(names: str) -> list[str]:
    """A capital letter marks a primitive, which has a constructor."""
    return [f"ops.{name}()" if name[0].isupper() else f"ops.{name}" for name in names.split()]


def infix(callee: str, symbol: str) -> Entry:
    guard = _has_tensor_first if symbol == "%" else _has_tensor
    at = None if symbol in "&|^" else same_as_operator(symbol)
    return call(f"{callee}(input, other)", to=f"input {symbol} other", where=guard, at=at)


def _infix(symbol: str, names: str) -> list[Entry]:
    return [infix(form, symbol) for form in _forms(names)]


def _of_tensors(function: str, names: str) -> list[Entry]:
    """torch's function takes no numbers."""
    both = {"input": TENSOR, "other": TENSOR}
    return [
        call(f"{form}(input, other)", to=f"torch.{function}(input, other)", when=both, at=no_widening)
        for form in _forms(names)
    ]


_ALIASES = {
    "TensorAdd": "Add", "arctan2": "atan2", "floordiv": "floor_divide", "floormod": "floor_mod", "pows": "pow",
    "tensor_add": "add", "tensor_floordiv": "floor_divide", "tensor_ge": "ge", "tensor_gt": "gt", "tensor_le": "le",
    "tensor_lt": "lt", "tensor_mod": "floor_mod", "tensor_mul": "mul", "tensor_pow": "pow", "tensor_sub": "sub",
}  # fmt: skip
# Methods that take a tensor or a number, in torch as well.
_SHARED_METHODS = {
    "": "bitwise_and bitwise_or bitwise_xor",
    "%": "fmod remainder xlogy",
    "*": "mul multiply true_divide",
    "==": "eq ge greater greater_equal gt le less less_equal lt ne not_equal",
}
_TENSOR_METHODS = "arctan2 atan2 hypot logaddexp logical_and logical_or logical_xor maximum minimum"

MAPPINGS = [
    runtime(
        "ops",
        """add addcdiv addcmul addn atan2 copysign div divide float_power floor_div floor_divide floor_mod fmax fmin
        fmod hypot lerp logaddexp maximum minimum mul multiply pow remainder sub subtract tensor_div true_divide
        truncate_div truncate_mod xdivy xlogy Add AddN Atan2 Div DivNoNan FloorDiv FloorMod Lerp Maximum Minimum Mod Mul
        MulNoNan Pow RealDiv SquaredDifference Sub TruncateDiv TruncateMod Xdivy Xlogy AddExt Muls SubExt""",
    ),
    runtime(
        "ops",
        """approximate_equal bitwise_and bitwise_left_shift bitwise_or bitwise_right_shift bitwise_xor eq equal ge
        greater greater_equal gt isclose le less less_equal logical_and logical_or logical_xor lt ne not_equal
        ApproximateEqual BitwiseAnd BitwiseOr BitwiseXor Equal EqualCount Greater GreaterEqual IsClose Less LessEqual
        LogicalAnd LogicalOr LogicalXor NotEqual""",
    ),
    runtime("Tensor", " ".join([*_SHARED_METHODS.values(), _TENSOR_METHODS])),
    runtime("Tensor", "add addcdiv addcmul allclose div divide equal floor_divide isclose lerp pow sub subtract"),
    *(alias(f"ops.{old}", f"ops.{new}") for old, new in _ALIASES.items()),
    *_infix("+", "add Add AddExt"),
    *_infix("-", "sub subtract Sub SubExt"),
    *_infix("*", "mul multiply Mul Muls"),
    *_infix("/", "div divide true_divide Div"),
    *_infix("%", "remainder floor_mod FloorMod"),
    *_infix("==", "eq equal Equal"),
    *_infix("!=", "ne not_equal NotEqual"),
    *_infix(">", "gt greater Greater"),
    *_infix(">=", "ge greater_equal GreaterEqual"),
    *_infix("<", "lt less Less"),
    *_infix("<=", "le less_equal LessEqual"),
    *_infix("&", "bitwise_and BitwiseAnd"),
    *_infix("|", "bitwise_or BitwiseOr"),
    *_infix("^", "bitwise_xor BitwiseXor"),
    *(call(f"{form}(input, other)", to="input / other", where=_has_float) for form in _forms("RealDiv tensor_div")),
    # `//` has no gradient in torch, where MindSpore's is zero.
    *(
        call(
            f"{form}(input, other)",
            to='torch.div(input, other, rounding_mode="floor")',
            where=_has_tensor,
            at=no_widening,
        )
        for form in _forms("floor_div floor_divide FloorDiv")
    ),
    call(
        "ops.div(input, other, *, rounding_mode=None)",
        to="torch.div(input, other, rounding_mode=rounding_mode)",
        where=_has_tensor,
        at=same_as_operator("/"),
    ),
    *(
        call(
            f"{form}(input, exponent)",
            to="torch.pow(input, exponent)",
            where=lambda arguments: not all(each.values.include(Kind.NUMBER) for each in arguments.values()),
            at=no_widening,
        )
        for form in _forms("pow Pow")
    ),
    *_of_tensors("maximum", "maximum Maximum"),
    *_of_tensors("minimum", "minimum Minimum"),
    *_of_tensors("atan2", "atan2 Atan2"),
    *_of_tensors("logical_and", "logical_and LogicalAnd"),
    *_of_tensors("logical_or", "logical_or LogicalOr"),
    *_of_tensors("logical_xor", "logical_xor LogicalXor"),
    *(
        unchanged(f"Tensor.{name}(self, other)", at=same_as_operator(symbol))
        for symbol, names in _SHARED_METHODS.items()
        for name in names.split()
    ),
    *(
        unchanged(f"Tensor.{name}(self, other)", when={"other": TENSOR}, at=no_widening)
        for name in _TENSOR_METHODS.split()
    ),
    *(
        unchanged(f"Tensor.{name}(self, other, *, alpha=1)", at=same_as_operator("-"))
        for name in ("add", "sub", "subtract")
    ),
    *(
        unchanged(f"Tensor.{name}(self, other, *, rounding_mode=None)", at=same_as_operator("/"))
        for name in ("div", "divide")
    ),
    unchanged("Tensor.pow(self, exponent)", at=no_widening),
    unchanged("Tensor.lerp(self, end, weight)"),
    unchanged("Tensor.allclose(self, other, rtol=1e-5, atol=1e-8, equal_nan=False)"),
    unchanged("Tensor.isclose(self, other, rtol=1e-5, atol=1e-8, equal_nan=False)"),
    *(
        variant(api, to=f"legacy.{target}", before="2.5", differs=_may_divide_integers)
        for api, target in {
            "ops.div": "ops_div",
            "ops.divide": "ops_div",
            "ops.true_divide": "ops_div",
            "ops.Div": "Div",
            "Tensor.div": "div",
        }.items()
    ),
    note(
        "ops.Mod", "The divisor's gradient uses the truncated quotient, as the value does. MindSpore's uses its floor."
    ),
    note("ops.xlogy ops.Xlogy Tensor.xlogy", "The result for two zeros is 0. MindSpore's CPU kernel gives NaN."),
    note(
        "ops.mul ops.Mul",
        "A 0-D tensor does not widen the other operand, as in MindSpore 2.10. In MindSpore 2.0 it does.",
    ),
    note(
        "ops.maximum ops.Maximum ops.minimum ops.Minimum",
        "A NaN in either operand gives NaN, as documented. MindSpore's CPU kernel drops one in the first operand.",
    ),
]

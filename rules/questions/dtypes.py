"""Whether the dtypes that the project shows are among the few for which torch computes otherwise, or refuses.

Most tensors show none, and are taken to be floats. An answer only ever sends a call to the runtime, which is right for
every dtype, so one that is too cautious costs nothing but looks.
"""

from __future__ import annotations

import ast
import itertools
from collections.abc import Callable

from ..interface.facts import Facts
from ..interface.values import Kind, Shown

WIDTHS = {
    "bool": 1, "uint8": 8, "int8": 8, "int16": 16, "int32": 32, "int64": 64,
    "bfloat16": 16, "float16": 16, "float32": 32, "float64": 64,
}  # fmt: skip
_HALVES = ("float16", "bfloat16", "half")
_PRODUCTS, _ARITHMETIC = ("*", "/"), ("+", "-", "*", "/", "//", "%", "**")


def sort_of(dtype: str) -> str:
    return next((each for each in ("bool", "int", "float") if each in dtype), "")


def _tensors(facts: Facts, node: ast.expr, *, or_untraced: bool = False) -> list[Shown]:
    kinds = (Kind.TENSOR, Kind.UNKNOWN) if or_untraced else (Kind.TENSOR,)
    return [each for each in facts.shown(node) if each.kind in kinds] if _may_be_tensor(facts, node) else []


def _may_be_tensor(facts: Facts, node: ast.expr) -> bool:
    return facts.values(node).may_be(Kind.TENSOR)


def dtypes_of(facts: Facts, node: ast.expr) -> set[str]:
    return {each.dtype for each in _tensors(facts, node)} - {""}


def shows_tensor(facts: Facts, node: ast.expr) -> bool:
    """Whether a tensor may arrive here, also by a route that leaves its kind untraced."""
    return facts.values(node).include(Kind.TENSOR) or bool(_tensors(facts, node))


def may_be_scalar_tensor(facts: Facts, node: ast.expr) -> bool:
    return shows_tensor(facts, node) and any(
        x.is_scalar or not x.dtype for x in _tensors(facts, node, or_untraced=True)
    )


def is_integer(facts: Facts, node: ast.expr) -> bool:
    return any("int" in dtype for dtype in dtypes_of(facts, node))


def _is_wider(facts: Facts, scalar: str, other: str) -> bool:
    scalar = scalar or "float32"
    if not other:
        other = "int32" if "int" in scalar else "float16" if any(map(facts.mentions, _HALVES)) else "float32"
    return scalar != other and sort_of(scalar) == sort_of(other) and WIDTHS[scalar] >= WIDTHS[other]


def widens(facts: Facts, scalar: ast.expr, other: ast.expr) -> bool:
    """Whether `scalar` is a 0-D tensor that may be wider than `other`. MindSpore then widens, and torch does not."""
    if not _may_be_tensor(facts, other) or _is_total_of(facts, scalar, other):
        return False
    wide = {each.dtype for each in _tensors(facts, scalar) if each.is_scalar}
    narrow = {each.dtype for each in _tensors(facts, other, or_untraced=True) if not each.is_scalar} if wide else ()
    return any(_is_wider(facts, *pair) for pair in itertools.product(wide, narrow))


def _is_total_of(facts: Facts, scalar: ast.expr, other: ast.expr) -> bool:
    """`x - x.mean()` has one dtype, whichever that is."""
    is_total = isinstance(scalar, ast.Call) and getattr(scalar.func, "attr", None) in ("max", "mean", "min", "std")
    given = operands(scalar, facts) if is_total and isinstance(scalar, ast.Call) else []
    return len(given) == 1 and isinstance(other, ast.Name) and getattr(given[0], "id", None) == other.id


def _overflows(facts: Facts, symbol: str, number: ast.expr, other: ast.expr) -> bool:
    """MindSpore first rounds a number to the tensor's dtype. Half precision may make it infinite, or zero."""
    if not (facts.mentions("float16") or facts.mentions("half")) or not _may_be_tensor(facts, other):
        return False
    is_product, shown, tensors = symbol in _PRODUCTS, facts.shown(number), _tensors(facts, other)
    extremes = {each.extreme for each in shown} if is_product or facts.values(number).are(Kind.NUMBER) else set()
    if "large" in extremes and any(each.dtype in ("", "float16") for each in tensors):
        return True
    halves = is_product and any(each.dtype == "float16" for each in tensors)
    scalars = [each for each in shown if each.is_scalar]
    is_untold = any(not x.dtype if x.kind is Kind.NUMBER else "int" in x.dtype for x in scalars)
    return halves and (is_untold or "small" in extremes)


def _is_bool(facts: Facts, side: ast.expr, other: ast.expr) -> bool:
    is_flag = facts.values(side).are(Kind.NUMBER) and {each.dtype for each in facts.shown(side)} == {"bool"}
    return "bool" in dtypes_of(facts, side) or (is_flag and shows_tensor(facts, other))


def differs(facts: Facts, symbol: str, left: ast.expr, right: ast.expr) -> bool:
    """Whether torch's operator may refuse these operands, or give another result."""
    if not (_may_be_tensor(facts, left) or _may_be_tensor(facts, right)):
        return False
    pairs = ((left, right), (right, left))
    if symbol == "@":
        return is_integer(facts, left) or is_integer(facts, right)
    if symbol == "-" and any(_is_bool(facts, *pair) for pair in pairs):
        return True
    if symbol in _ARITHMETIC and any(_overflows(facts, symbol, *pair) for pair in pairs):
        return True
    return symbol not in _PRODUCTS and any(widens(facts, *pair) for pair in pairs)


def operands(call: ast.Call, facts: Facts) -> list[ast.expr]:
    """The arguments of a call, after the receiver if it is a tensor's method."""
    is_method = isinstance(call.func, ast.Attribute) and _may_be_tensor(facts, call.func.value)
    receiver = [call.func.value] if is_method and isinstance(call.func, ast.Attribute) else []
    return [*receiver, *call.args, *(keyword.value for keyword in call.keywords)]


def no_integers(call: ast.Call, facts: Facts) -> bool:
    return not any(is_integer(facts, each) for each in operands(call, facts))


def no_widening(call: ast.Call, facts: Facts) -> bool:
    return not any(differs(facts, "+", *pair) for pair in itertools.combinations(operands(call, facts), 2))


def no_masks(call: ast.Call, facts: Facts) -> bool:
    return not any("bool" in dtypes_of(facts, each) for each in operands(call, facts))


def no_bytes(call: ast.Call, facts: Facts) -> bool:
    """torch's `any` and `all` of uint8 give uint8."""
    return not any("uint8" in dtypes_of(facts, each) for each in operands(call, facts))


def same_as_operator(symbol: str) -> Callable[[ast.Call, Facts], bool]:
    """A guard for a call that does what this operator does."""

    def holds(call: ast.Call, facts: Facts) -> bool:
        def is_widened(scalar: ast.expr, number: ast.expr) -> bool:
            """`ops.mul` takes a number for a 0-D tensor, which has a say beside another."""
            is_narrow = any(x.is_scalar and x.dtype not in ("", "float32", "int64") for x in _tensors(facts, scalar))
            return is_narrow and facts.values(number).include(Kind.NUMBER)

        given = operands(call, facts)
        if symbol in _PRODUCTS and any(itertools.starmap(is_widened, itertools.permutations(given[:2], 2))):
            return False
        return len(given) < 2 or not differs(facts, symbol, given[0], given[1])

    return holds

"""The dtypes that the source shows a tensor may have, for the few forms that torch computes otherwise or refuses.

Most tensors show none, and are taken to be floats. An answer only ever sends a call to the runtime, which is right for
every dtype, so one that is too cautious costs nothing but looks.
"""

from __future__ import annotations

import ast
from typing import NamedTuple

from ..interface.facts import Facts
from ..interface.values import Kind
from .bindings import sources
from .members import words

_DEPTH = 8
_SPELLINGS = {
    "bool_": "bool",
    "half": "float16",
    "float": "float32",
    "double": "float64",
    "int": "int32",
    "long": "int64",
}
_OF_NUMBER: dict[type, set[str]] = {bool: {"bool"}, int: {"int64"}, float: {"float32"}}
_HALVES = ("float16", "bfloat16", "half")
# Functions, primitives and methods, in lower case and without underscores.
_CONSTRUCTORS = words("parameter scalartotensor tensor")
_CASTS = words("astype cast to type")
_TOTALS = words("max mean min reducemax reducemean reducemin reducesum sum")
_ELEMENTWISE = words("abs clone copy depend neg stopgradient")
_REARRANGE = words("broadcastto expanddims flatten permute reshape squeeze swapaxes tile transpose unsqueeze view")
_GIVE = {
    **dict.fromkeys(words("eq equal ge greater greaterequal gt le less lessequal lt ne notequal"), "bool"),
    **dict.fromkeys(words("isfinite isinf isnan logicaland logicalnot logicalor logicalxor"), "bool"),
    **dict.fromkeys(words("argmax argmin argsort"), "int64"),
}


class Shown(NamedTuple):
    dtype: str
    is_scalar: bool = False


def dtypes_of(facts: Facts, node: ast.expr) -> set[str]:
    return {each.dtype for each in _of_tensor(facts, node)}


def is_integer(facts: Facts, node: ast.expr) -> bool:
    return any("int" in dtype for dtype in dtypes_of(facts, node))


def widens(facts: Facts, scalar: ast.expr, other: ast.expr) -> bool:
    """Whether `scalar` is a 0-D tensor that may be wider than `other`. MindSpore then widens, and torch does not."""
    wide = {each.dtype for each in _of_tensor(facts, scalar) if each.is_scalar}
    if not wide or not facts.values(other).may_be(Kind.TENSOR):
        return False
    shown = _of_tensor(facts, other)
    if shown and all(each.is_scalar or {each.dtype} == wide for each in shown):
        return False
    if "float32" in wide and any(map(facts.mentions, _HALVES)):
        return True
    return "float64" in wide or ("int64" in wide and any("int" in each.dtype for each in shown))


def operands(call: ast.Call, facts: Facts) -> list[ast.expr]:
    """The arguments of a call, after the receiver if it is a tensor's method."""
    is_method = isinstance(call.func, ast.Attribute) and facts.values(call.func.value).include(Kind.TENSOR)
    receiver = [call.func.value] if is_method and isinstance(call.func, ast.Attribute) else []
    return [*receiver, *call.args, *(keyword.value for keyword in call.keywords)]


def no_integers(call: ast.Call, facts: Facts) -> bool:
    return not any(is_integer(facts, each) for each in operands(call, facts))


def no_widening(call: ast.Call, facts: Facts) -> bool:
    given = operands(call, facts)
    return not any(widens(facts, scalar, other) for scalar in given for other in given if other is not scalar)


def no_masks(call: ast.Call, facts: Facts) -> bool:
    return not any("bool" in dtypes_of(facts, each) for each in operands(call, facts))


def _of_tensor(facts: Facts, node: ast.expr) -> set[Shown]:
    shown = _shown(facts, node, _DEPTH)
    return shown if shown and facts.values(node).include(Kind.TENSOR) else set()


def _shown(facts: Facts, node: ast.expr, depth: int) -> set[Shown]:
    if not depth:
        return set()
    match node:
        case ast.Compare() | ast.UnaryOp(op=ast.Invert()):
            return {Shown("bool")}
        case ast.UnaryOp(op=ast.USub()):
            return _shown(facts, node.operand, depth - 1)
        case ast.Subscript(value=inner) | ast.Attribute(value=inner, attr="T"):
            return {Shown(each.dtype) for each in _shown(facts, inner, depth - 1)}
        case ast.BinOp():
            return _of_operator(facts, node, depth - 1)
        case ast.Call():
            return _of_call(facts, node, depth - 1)
    return {each for source in sources(facts, node) for each in _shown(facts, source, depth - 1)}


def _of_operator(facts: Facts, node: ast.BinOp, depth: int) -> set[Shown]:
    """What both operands agree on. A number agrees with any tensor of its own sort."""
    left = _shown(facts, node.left, depth)
    tensor, other = (left, node.right) if left else (_shown(facts, node.right, depth), node.left)
    if not tensor:
        return set()
    if facts.values(other).are(Kind.NUMBER):
        is_whole = type(getattr(other, "value", None)) is int
        agreed = {each for each in tensor if "float" in each.dtype or (is_whole and "int" in each.dtype)}
    else:
        agreed = tensor & _shown(facts, other, depth) if left else set()
    return {each for each in agreed if "float" in each.dtype or not isinstance(node.op, ast.Div)}


def _of_call(facts: Facts, call: ast.Call, depth: int) -> set[Shown]:
    name, given = _operator_name(facts, call), operands(call, facts)
    if not name or not given:
        return set()
    if name in _GIVE:
        return {Shown(_GIVE[name])}
    named = {dtype for each in given[1:] for dtype in _named_dtypes(facts, each, depth)}
    if name in _SPELLINGS or name == "bool":
        name, named = "cast", {_SPELLINGS.get(name, name)}
    if name not in _CONSTRUCTORS | _CASTS | _ELEMENTWISE | _TOTALS | _REARRANGE:
        return set(map(Shown, named))
    first, kinds = _shown(facts, given[0], depth), facts.values(given[0])
    is_number = kinds.are(Kind.NUMBER)
    if name in _CONSTRUCTORS and not (first or named) and is_number:
        named = _OF_NUMBER.get(type(getattr(given[0], "value", None)), {"int64", "float32"})
    if name in _TOTALS:
        first = {each for each in first if each.dtype != "bool"}
        is_scalar = len(given) == 1
    elif name in _CONSTRUCTORS and not first:
        is_scalar = not kinds.include(Kind.NUMPY, Kind.LIST, Kind.TUPLE, Kind.TENSOR)
    else:
        is_scalar = name not in _REARRANGE and (is_number or any(each.is_scalar for each in first))
    kept = set() if name in _CASTS else {each.dtype for each in first}
    return {Shown(dtype, is_scalar) for dtype in named or kept}


def _operator_name(facts: Facts, call: ast.Call) -> str:
    """The name of the MindSpore function, primitive or tensor method that is called, if it is one."""
    callee = facts.values(call.func)
    names = [*callee.details(Kind.API), *callee.details(Kind.OBJECT)]
    if isinstance(call.func, ast.Attribute) and facts.values(call.func.value).include(Kind.TENSOR):
        names = [call.func.attr]
    return str(names[0]).rpartition(".")[2].lower().replace("_", "") if len(names) == 1 else ""


def _named_dtypes(facts: Facts, node: ast.expr, depth: int) -> set[str]:
    if not depth or not facts.values(node).include(Kind.DTYPE):
        return set()
    if api := facts.api(node):
        return {_SPELLINGS.get(api, api)}
    return {dtype for source in sources(facts, node) for dtype in _named_dtypes(facts, source, depth - 1)}

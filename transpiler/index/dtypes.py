"""The dtypes that the project shows a value may have, and whether it may be 0-D."""

from __future__ import annotations

import ast
import itertools
import operator
from collections.abc import Callable, Iterable
from typing import Any

from ...rules.interface.values import Kind, Shown, Value, Values
from ...rules.questions.dtypes import WIDTHS, sort_of
from ...rules.questions.members import words
from . import known
from .inference import Inference
from .origins import Origin, Origins
from .solver import Solver

_UNTRACED = Shown("")
_HALF_RANGE = (6.1e-5, 65504)
_SPELLINGS = {"bool_": "bool", "half": "float16", "float": "float32", "double": "float64", "int": "int32"}
_SPELLINGS |= {"long": "int64", "bool": "bool"}
_OF_NUMBER = {bool: "bool", int: "int64", float: "float32"}
_FOLDED: dict[type, Callable[[Any, Any], Any]] = {ast.Mult: operator.mul, ast.Div: operator.truediv, ast.Pow: pow}
_NO_DATA = (Kind.STRING, Kind.DTYPE, Kind.API, Kind.MODULE, Kind.FUNCTION, Kind.CLASS, Kind.EXTERNAL, Kind.OBJECT)
# Functions, primitives and methods, in lower case and without underscores.
_CONSTRUCTORS = words("parameter scalartotensor tensor fromnumpy")
_CASTS = words("astype cast to type")
_TOTALS = words("amax amin max mean min norm prod reducemax reducemean reducemin reducesum std sum var")
_KEEP = words("abs asnumpy ceil clamp clip clone copy depend floor neg numpy relu round square stopgradient")
_TO_FLOAT = words("cos exp log log2 reciprocal rsqrt sigmoid sin sqrt tanh")
_COMBINE = words("add div maximum minimum mul multiply pow realdiv sub subtract")
_REARRANGE = words("""
    broadcastto cat concat expanddims flatten gather oneslike permute reshape squeeze stack swapaxes tile transpose
    unsqueeze view zeroslike
""")
_GIVE = {
    **dict.fromkeys(words("eq equal ge greater greaterequal gt le less lessequal lt ne notequal"), "bool"),
    **dict.fromkeys(words("isfinite isinf isnan logicaland logicalnot logicalor logicalxor"), "bool"),
    **dict.fromkeys(words("argmax argmin argsort"), "int64"),
}
_NUMPY_FROM_SIZES = {"int64": words("arange randint"), "float64": words("linspace ones rand randn uniform zeros")}


class Dtypes:
    def __init__(self, inference: Inference, origins: Origins) -> None:
        self._inference, self._origins, self._solver = inference, origins, Solver()

    def of(self, node: Origin) -> list[Shown]:
        found = self._solver.answer(node, lambda: Values(Value(each.kind, each) for each in self._evaluate(node)))
        return [each.detail if isinstance(each.detail, Shown) else Shown("", kind=Kind.UNKNOWN) for each in found]

    def _evaluate(self, node: Origin) -> Iterable[Shown]:
        if isinstance(node, ast.AugAssign):
            return self._combined(node.target, node.value, isinstance(node.op, ast.Div))
        if (number := _folded(node)) is not None:
            extreme = "large" if abs(number) > _HALF_RANGE[1] else "small" if 0 < abs(number) < _HALF_RANGE[0] else ""
            return [Shown(_OF_NUMBER[type(number)], True, Kind.NUMBER, extreme)]
        values = self._inference.of(node)
        match node:
            case _ if values.are(*_NO_DATA):
                return []
            case ast.Compare() if not values.are(Kind.NUMBER):
                return [each._replace(dtype="bool") for each in self._combined(node.left, node.comparators[0])]
            case ast.UnaryOp(op=ast.Invert()):
                return [each._replace(dtype="bool") for each in self.of(node.operand)]
            case ast.UnaryOp(op=ast.USub() | ast.UAdd()):
                return self.of(node.operand)
            case ast.BinOp() if not values.are(*known.CONTAINERS):
                return self._combined(node.left, node.right, isinstance(node.op, ast.Div))
            case ast.BinOp():
                return [*self.of(node.left), *self.of(node.right)]
            case ast.Attribute(attr="T" | "data"):
                return self.of(node.value)
            case ast.Subscript() if self._inference.of(node.value).include(Kind.TENSOR, Kind.NUMPY):
                return [*self._parts(node), *self._handed_on(node)]
            case ast.Call() if name := self._operator_name(node):
                return self._of_call(name, node) or self._handed_on(node) or _untraced(values)
        is_open = isinstance(node, ast.Name) and values.include(Kind.TENSOR) and self._is_input(node)
        return [*self._handed_on(node), *(_untraced(values) if is_open or not self._origins.of(node) else ())]

    def _handed_on(self, node: ast.expr) -> list[Shown]:
        return [each for origin in self._origins.of(node) for each in self.of(origin)]

    def _is_input(self, node: ast.Name) -> bool:
        """MindSpore itself calls cells, with what no line shows."""
        bindings = self._inference.project.bindings(node)
        return any(
            isinstance(each.node, ast.arg) and self._inference.classes.is_construct(each.source) for each in bindings
        )

    def _parts(self, node: ast.Subscript) -> list[Shown]:
        """The rank is not traced, so integers may pick one element."""
        parts = [each._replace(is_scalar=False) for each in self.of(node.value) if each.kind is not Kind.NUMBER]
        may_pick_one = not any(isinstance(each, ast.Slice) for each in getattr(node.slice, "elts", [node.slice]))
        return [*parts, *(each._replace(is_scalar=True) for each in parts if may_pick_one and each.dtype)]

    def _combined(self, left: ast.expr, right: ast.expr, divides: bool = False) -> set[Shown]:
        found = set(itertools.starmap(_promoted, itertools.product(self.of(left), self.of(right))))
        return set(map(_as_float, found)) if divides else found

    def _operator_name(self, call: ast.Call) -> str:
        """The name of the function, primitive or method that is called, if it is MindSpore's or NumPy's."""
        callee = self._inference.of(call.func)
        names = [*callee.details(Kind.API), *callee.details(Kind.OBJECT)]
        names += [path for path in callee.details(Kind.EXTERNAL) if str(path).startswith("numpy.")]
        if isinstance(call.func, ast.Attribute) and self._is_method(call.func):
            names = [call.func.attr]
        return str(names[0]).rpartition(".")[2].lower().replace("_", "") if len(names) == 1 else ""

    def _is_method(self, callee: ast.Attribute) -> bool:
        receiver = self._inference.of(callee.value)
        is_untraced = receiver.are(Kind.UNKNOWN) and callee.attr in _CASTS | _TOTALS | _KEEP | _REARRANGE
        return is_untraced or receiver.include(Kind.TENSOR, Kind.NUMPY)

    def _of_call(self, name: str, call: ast.Call) -> list[Shown]:
        given = [call.func.value] if isinstance(call.func, ast.Attribute) and self._is_method(call.func) else []
        given += [*call.args, *(keyword.value for keyword in call.keywords)]
        result = self._inference.of(call)
        if not given or result.are(Kind.NUMBER, Kind.STRING, *known.CONTAINERS):
            return []
        kind = Kind.NUMPY if result.are(Kind.NUMPY) else Kind.TENSOR
        named = {dtype for each in given[1:] for dtype in self._named(each)}
        if name in _SPELLINGS or name in WIDTHS:
            name, named = "cast", {_SPELLINGS.get(name, name)}
        found = self._operated(name, given, kind) or [Shown("")] * bool(named)
        # A method of an untraced value gives what that value is.
        is_untraced = result.are(Kind.UNKNOWN) and given[0] is getattr(call.func, "value", None)
        kinds = {each.kind for each in self.of(given[0])} - {Kind.NUMBER} if is_untraced else {kind}
        return [x._replace(dtype=dtype, kind=k) for x in found for dtype in named or [x.dtype] for k in kinds]

    def _operated(self, name: str, given: list[ast.expr], kind: Kind) -> list[Shown]:
        if name in _GIVE:
            return [Shown(_GIVE[name])]
        if name in _COMBINE and len(given) > 1:
            return list(self._combined(given[0], given[1], name.endswith("div")))
        if name in ("ones", "zeros") and kind is Kind.TENSOR:
            return [Shown("float32", getattr(given[0], "elts", None) == [])]
        if kind is Kind.NUMPY and (made := [Shown(x) for x, names in _NUMPY_FROM_SIZES.items() if name in names]):
            return made
        if name not in _CONSTRUCTORS | _CASTS | _KEEP | _TO_FLOAT | _TOTALS | _REARRANGE | {"array", "asarray"}:
            return []
        first, values = self.of(given[0]), self._inference.of(given[0])
        if kind is Kind.NUMPY:  # Python's floats are doubles
            first = [Shown("float64", True) if each[:3] == ("float32", True, Kind.NUMBER) else each for each in first]
        if name in _CONSTRUCTORS and values.include(Kind.UNKNOWN, Kind.FOREIGN) and not any(x.dtype for x in first):
            first = [_UNTRACED, Shown("", True)]
        if name in _TOTALS:
            return [_total(name, each, len(given) == 1, kind) for each in first or [_UNTRACED]]
        has_axes = name in _REARRANGE or values.are(*known.CONTAINERS)
        first = [Shown(each.dtype, each.is_scalar and not has_axes) for each in first]
        return list(map(_as_float, first)) if name in _TO_FLOAT else first

    def _named(self, node: Origin, depth: int = 4) -> set[str]:
        """The dtypes that an argument may name."""
        if isinstance(node, ast.AugAssign) or not depth:
            return set()
        values = self._inference.of(node)
        paths = [self._inference.symbols.api(node), *values.details(Kind.EXTERNAL)]
        names = {_SPELLINGS.get(name, name) for path in paths if (name := str(path).removeprefix("numpy."))}
        if found := names & WIDTHS.keys():
            return found
        if (
            isinstance(node, ast.Attribute)
            and node.attr == "dtype"
            and self._inference.of(node.value).include(Kind.TENSOR)
        ):
            return {each.dtype for each in self.of(node.value)} or {""}
        if not values.include(Kind.DTYPE):
            return set()
        return {dtype for origin in self._origins.of(node) for dtype in self._named(origin, depth - 1)} or {""}


def _untraced(values: Values) -> list[Shown]:
    found = [Shown("", kind=kind) for kind in (Kind.TENSOR, Kind.UNKNOWN, Kind.NUMPY) if values.include(kind)]
    return [*found, *([Shown("", True, Kind.NUMBER)] if values.include(Kind.NUMBER, Kind.FOREIGN) else [])]


def _folded(node: ast.expr) -> float | None:
    """The value of a number that is written out, also as `2**16`."""
    if isinstance(node, ast.Constant):
        return node.value if isinstance(node.value, int | float) else None
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub) and (inner := _folded(node.operand)):
        return -inner
    if isinstance(node, ast.BinOp) and type(node.op) in _FOLDED:
        left, right = _folded(node.left), _folded(node.right)
        if left and right and abs(right) < 64 and 0 < left < 1e4:
            return _FOLDED[type(node.op)](left, right)  # type: ignore[no-any-return]
    return None


def _as_float(shown: Shown) -> Shown:
    wide = "float64" if shown.kind is Kind.NUMPY else "float32"
    return shown._replace(dtype=wide) if sort_of(shown.dtype) in ("bool", "int") else shown


def _total(name: str, shown: Shown, is_of_all: bool, kind: Kind) -> Shown:
    if sort_of(shown.dtype) in ("bool", "int"):
        widened = {"sum": "int64", "mean": "float64" if kind is Kind.NUMPY else shown.dtype}
        return Shown(widened.get(name, shown.dtype), is_of_all)
    return Shown(shown.dtype, is_of_all)


def _promoted(first: Shown, second: Shown) -> Shown:
    kind = next(
        each for each in (Kind.TENSOR, Kind.UNKNOWN, Kind.NUMPY, Kind.NUMBER) if each in (first.kind, second.kind)
    )
    result = Shown("", first.is_scalar and second.is_scalar, kind)
    if kind is Kind.NUMBER:
        result = result._replace(extreme=first.extreme or second.extreme)
    elif Kind.NUMBER in (first.kind, second.kind):  # a number only decides between bool, integer and float
        number, other = (first, second) if first.kind is Kind.NUMBER else (second, first)
        if "float" in other.dtype or not other.dtype or (other.dtype != "bool" and "int" in number.dtype):
            return result._replace(dtype=other.dtype)
        return result._replace(dtype=number.dtype)
    dtypes = [first.dtype, second.dtype]
    widest = max(dtypes, key=lambda dtype: ("float" in dtype, WIDTHS.get(dtype, 0)))
    return result._replace(dtype=widest) if all(dtypes) or widest == "float64" else result

"""Programs print, test and parse `str(loss)` and `str(x.dtype)`, so these keep MindSpore's text."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

import libcst as cst

from ..interface.analysis import Analysis
from ..interface.context import Context, rewrite
from ..interface.values import Kind
from ..questions import syntax
from ..questions.bindings import ancestors
from ..questions.dtypes import may_be_scalar_tensor

_PLACEHOLDER = re.compile(r"%[-+ #0-9.]*(.)")
_FIELD = re.compile(r"\{([^{}]*)\}")
_LOGGERS = ("debug", "info", "warning")
_WRITERS = ("print", "format", *_LOGGERS)
_WITHOUT_CONVERSION = (-1, ord("s"))


def _is_dtype(ctx: Analysis, node: ast.expr) -> bool:
    if isinstance(node, ast.Attribute) and node.attr == "dtype" and not ctx.facts.uses_torch:
        return ctx.facts.values(node.value).may_be(Kind.TENSOR)
    return ctx.facts.values(node).include(Kind.DTYPE)


def _goes_to_the_screen(ctx: Analysis, node: ast.expr) -> bool:
    call = ctx.facts.parent(node)
    is_printed = isinstance(call, ast.Call) and ctx.facts.is_builtin(call.func, "print")
    return is_printed and all(each.arg not in ("file", None) for each in getattr(call, "keywords", ()))


def _has_other_text(ctx: Analysis, node: ast.expr) -> bool:
    if not (_is_dtype(ctx, node) or may_be_scalar_tensor(ctx.facts, node)):
        return False
    return not any(isinstance(each, ast.Raise | ast.Assert) for each in ancestors(ctx.facts, node))


def _for_percent(text: object, values: list[ast.expr]) -> Iterator[ast.expr]:
    kinds = [kind for kind in _PLACEHOLDER.findall(text) if kind != "%"] if isinstance(text, str) else []
    return (value for kind, value in zip(kinds, values, strict=False) if kind == "s" and len(kinds) == len(values))


def _for_format(text: str, call: ast.Call) -> Iterator[ast.expr]:
    """A field with a format of its own, as `{:.3f}`, is the same in both frameworks."""
    given = {str(index): each for index, each in enumerate(call.args)} | {str(x.arg): x.value for x in call.keywords}
    fields = [field if field[:1] not in ":!" else f"{index}{field}" for index, field in enumerate(_FIELD.findall(text))]
    others = {re.split(r"\W", field)[0] for field in fields if not field.removesuffix("!s").isalnum()}
    return (value for name, value in given.items() if name not in others)


def _written_by(ctx: Analysis, call: ast.Call) -> Iterator[ast.expr]:
    if ctx.facts.is_builtin(call.func, "print") or (ctx.facts.is_builtin(call.func, "format") and len(call.args) == 1):
        yield from call.args
    elif isinstance(call.func, ast.Attribute) and call.func.attr == "format":
        text = getattr(call.func.value, "value", None)
        yield from _for_format(text, call) if isinstance(text, str) else ()
    elif isinstance(call.func, ast.Attribute) and call.func.attr in _LOGGERS and call.args:
        yield from _for_percent(getattr(call.args[0], "value", None), call.args[1:])


def _turned_into_text(ctx: Analysis) -> list[ast.expr]:
    facts = ctx.facts
    found = [each for call in facts.named(ast.Call, _WRITERS.__contains__) for each in _written_by(ctx, call)]
    fields = facts.nodes(ast.FormattedValue)
    found += [each.value for each in fields if each.conversion in _WITHOUT_CONVERSION and not each.format_spec]
    for node in facts.nodes(ast.BinOp):
        if isinstance(node.op, ast.Mod) and isinstance(node.left, ast.Constant):
            found += _for_percent(
                node.left.value, node.right.elts if isinstance(node.right, ast.Tuple) else [node.right]
            )
    return found


@rewrite(
    cst.Name,
    cst.Attribute,
    cst.Call,
    cst.Subscript,
    cst.BinaryOperation,
    cst.UnaryOperation,
    at=_turned_into_text,
    when=_has_other_text,
    around=True,
)
def value_in_text(node: cst.BaseExpression, origin: ast.expr, ctx: Context) -> cst.Call:
    """A dtype, or a tensor that may be 0-D, is formatted as MindSpore does. `print` itself gets the numbers."""
    return syntax.call(ctx.code("mst.printable" if _goes_to_the_screen(ctx, origin) else "mst.text_of"), node)


def _is_given_such_value(ctx: Context, origin: ast.Name) -> bool:
    call = ctx.facts.parent(origin)
    if not (isinstance(call, ast.Call) and ctx.facts.is_builtin(origin, "str")):
        return False
    if call.func is origin:
        return len(call.args) == 1 and _has_other_text(ctx, call.args[0])
    is_mapped = ctx.facts.is_builtin(call.func, "map") and len(call.args) == 2
    return is_mapped and any(each.kind is Kind.TENSOR and each.dtype for each in ctx.facts.shown(call.args[1]))


@rewrite(cst.Name, named=["str"], when=_is_given_such_value)
def text_of_value(node: cst.Name, origin: ast.Name, ctx: Context) -> cst.BaseExpression:
    """So is what `str` is given."""
    return ctx.code("mst.text_of")

"""MindSpore runs on NumPy 1, which reads any array of one element as a number. NumPy 2.4 refuses, unless it is 0-D."""

from __future__ import annotations

import ast
import re

import libcst as cst

from ..interface.context import Context, rewrite
from ..questions import syntax

_PLACEHOLDER = re.compile(r"%[-+ #0-9.]*(.)")
_NUMERIC = "dieEfFgG"


def _is_asnumpy(ctx: Context, node: ast.AST | None) -> bool:
    is_named_so = isinstance(node, ast.Call) and getattr(node.func, "attr", None) == "asnumpy"
    return is_named_so and not ctx.facts.definers("asnumpy")


def _is_tensor_as_array(ctx: Context, node: ast.expr) -> bool:
    """Whether this is `x.asnumpy()`, or a variable that holds nothing else."""
    if not isinstance(node, ast.Name):
        return _is_asnumpy(ctx, node)
    bound = [place for place in ctx.facts.variable(node) if not isinstance(getattr(place, "ctx", None), ast.Load)]
    holders = list(map(ctx.facts.parent, bound))
    return bool(bound) and all(isinstance(each, ast.Assign) and _is_asnumpy(ctx, each.value) for each in holders)


def _item(array: cst.BaseExpression) -> cst.Call:
    return syntax.call(cst.Attribute(array, cst.Name("item")))


def _converts_array(ctx: Context, origin: ast.Call) -> bool:
    is_conversion = len(origin.args) == 1 and any(ctx.facts.is_builtin(origin.func, name) for name in ("float", "int"))
    return is_conversion and _is_tensor_as_array(ctx, origin.args[0])


@rewrite(cst.Call, named=("float", "int"), when=_converts_array)
def array_as_number(node: cst.Call, origin: ast.Call, ctx: Context) -> cst.Call:
    """`float` and `int` of a tensor's array take its one element."""
    return node.with_changes(args=[node.args[0].with_changes(value=_item(node.args[0].value))])


def _arrays_as_numbers(ctx: Context, origin: ast.BinOp) -> list[bool]:
    """For each value of a `%`, whether it is one. Empty if none is."""
    text = getattr(origin.left, "value", None)
    if not (isinstance(origin.op, ast.Mod) and isinstance(text, str)):
        return []
    kinds = [kind for kind in _PLACEHOLDER.findall(text) if kind != "%"]
    values = origin.right.elts if isinstance(origin.right, ast.Tuple) else [origin.right]
    if len(kinds) != len(values) or any(isinstance(value, ast.Starred) for value in values):
        return []
    wanted = [kind in _NUMERIC and _is_tensor_as_array(ctx, value) for kind, value in zip(kinds, values, strict=True)]
    return wanted if any(wanted) else []


@rewrite(cst.BinaryOperation, when=_arrays_as_numbers)
def array_in_format(node: cst.BinaryOperation, origin: ast.BinOp, ctx: Context) -> cst.BinaryOperation:
    """So do `%f` and `%d`."""
    if not isinstance(node.right, cst.Tuple):
        return node.with_changes(right=_item(syntax.bare(node.right)))
    pairs = zip(node.right.elements, _arrays_as_numbers(ctx, origin), strict=True)
    elements = [each.with_changes(value=_item(each.value)) if is_wanted else each for each, is_wanted in pairs]
    return node.with_changes(right=node.right.with_changes(elements=elements))

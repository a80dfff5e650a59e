"""MindSpore's names in quoted annotations, which `get_type_hints` and type checkers resolve."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import NamedTuple

import libcst as cst

from ..checks.apis import annotation_type
from ..interface.analysis import Analysis
from ..interface.context import Context, rewrite
from ..interface.findings import Tier
from ..interface.values import Kind
from ..questions import names
from ..questions.nodes import callee_name, children, walk
from ..questions.references import reference

_TYPING = ("typing.", "typing_extensions.", "collections.abc.")


class Mention(NamedTuple):
    node: ast.Name | ast.Attribute  # in the string's own syntax tree
    api: str


def _strings(annotation: ast.AST | None) -> Iterator[ast.Constant]:
    """Those that stand for types, unlike a literal's values and what `Annotated` adds."""
    match annotation:
        case ast.Constant(value=str()):
            yield annotation
        case ast.Subscript(value=generic, slice=inner):
            name = getattr(generic, "attr", None) or getattr(generic, "id", None)
            if name != "Literal":
                yield from _strings(getattr(inner, "elts", [inner])[0] if name == "Annotated" else inner)
        case ast.Tuple() | ast.List() | ast.BinOp() | ast.Starred():
            yield from (each for child in children(annotation) for each in _strings(child))


def _is_from_typing(ctx: Analysis, node: ast.expr) -> bool:
    return any(str(each).startswith(_TYPING) for each in ctx.facts.values(node).details(Kind.EXTERNAL))


def quoted_types(ctx: Analysis) -> list[ast.Constant]:
    facts = ctx.facts
    found: list[ast.AST | None] = [each.annotation for each in facts.nodes(ast.arg) if each.annotation]
    found += [each.annotation for each in facts.nodes(ast.AnnAssign)]
    found += [each.returns for each in facts.nodes(ast.FunctionDef)]
    found += [each.returns for each in facts.nodes(ast.AsyncFunctionDef)]
    for call in facts.named(ast.Call, ("cast", "TypeVar").__contains__):
        if _is_from_typing(ctx, call.func):
            bounds = [*call.args[1:], *(each.value for each in call.keywords)]
            found += call.args[:1] if callee_name(call) == "cast" else bounds
    for statement in facts.nodes(ast.Assign):  # an alias, such as `Pair = Tuple["Tensor", "Tensor"]`
        value = statement.value
        is_alias = isinstance(value, ast.Subscript) and facts.enclosing_function(value) is None and any(_strings(value))
        found += [value] if isinstance(value, ast.Subscript) and is_alias and _is_from_typing(ctx, value.value) else []
    return list(dict.fromkeys(string for each in found for string in _strings(each)))


def parsed(text: str) -> ast.expr | None:
    try:
        return ast.parse(f"({text})", mode="eval").body
    except (SyntaxError, ValueError):  # such an annotation is only a remark
        return None


def mentions(ctx: Analysis, string: ast.Constant) -> list[Mention]:
    """The longest dotted names in it that start from a name which the file imports from MindSpore."""
    expression = parsed(str(string.value))
    nodes = list(walk(expression)) if expression else []
    owners = {each.value for each in nodes if isinstance(each, ast.Attribute)}
    dotted = (each for each in nodes if isinstance(each, ast.Name | ast.Attribute) and each not in owners)
    return [Mention(node, api) for node in dotted if (api := _api(ctx, node, string)) is not None]


def _api(ctx: Analysis, node: ast.expr, place: ast.AST) -> str | None:
    if isinstance(node, ast.Attribute):
        return None if (base := _api(ctx, node.value, place)) is None else names.member(base, node.attr)
    scopes = {None, function := ctx.facts.enclosing_function(place)}
    while function is not None:
        scopes.add(function := ctx.facts.enclosing_function(function))
    for alias in ctx.facts.nodes(ast.alias) if isinstance(node, ast.Name) else ():
        is_bound = (alias.asname or alias.name.partition(".")[0]) == getattr(node, "id", None)
        if is_bound and ctx.facts.enclosing_function(alias) in scopes and (found := ctx.facts.imported_api(alias)):
            return None if found.keep_name else found.api
    return None


@rewrite(cst.SimpleString, at=quoted_types, when=mentions)
def quoted_type(
    node: cst.SimpleString | cst.ConcatenatedString, origin: ast.Constant, ctx: Context
) -> cst.BaseExpression:
    """A name in a quoted annotation becomes what it would become without the quotes."""
    lines = f"({origin.value!s})".encode().splitlines(keepends=True)
    outer, ctx.quote = ctx.quote, "'" if getattr(node, "quote", "'")[0] == '"' else '"'
    for name, api in sorted(mentions(ctx, origin), key=lambda each: (-each.node.lineno, -each.node.col_offset)):
        plain = annotation_type(api)
        new = ctx.code(plain) if plain else reference(ctx, api, origin)
        ctx.uses.update([(api, Tier.TORCH)] if plain else [])
        code = cst.Module([]).code_for_node(new)
        ctx.quoted_names.add(code.partition(".")[0])
        first, last = name.lineno - 1, (name.end_lineno or 1) - 1
        lines[first : last + 1] = [lines[first][: name.col_offset] + code.encode() + lines[last][name.end_col_offset :]]
    ctx.quote, text = outer, b"".join(lines).decode()[1:-1]
    if isinstance(node, cst.SimpleString) and node.raw_value == origin.value:
        return node.with_changes(value=f"{node.prefix}{node.quote}{text}{node.quote}")
    return cst.SimpleString(repr(text))

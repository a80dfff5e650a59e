"""Graph mode reads a cell's plain attributes once, when it compiles. Eager code reads them at every call."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from ..interface.analysis import Analysis
from ..interface.checking import check, finding
from ..interface.findings import Code, Finding
from ..interface.values import Kind
from ..questions.receivers import holds_settings


def _is_compiled_in(ctx: Analysis, name: str) -> bool:
    """Whether some `construct` reads `self.name`, and it is no tensor, which may be a parameter."""
    return any(
        isinstance(use.ctx, ast.Load)
        and ctx.facts.self_class(use.value)
        and ctx.facts.in_construct(use)
        and not ctx.facts.values(use).are(Kind.TENSOR)
        for use in ctx.facts.attributes(name)
    )


def _stale(name: str, site: ast.expr) -> Finding:
    message = f"`{name}` takes effect at once here; in graph mode, a network that has run already keeps its old value"
    return finding(Code.DIFFERENCE, message, site)


@check(ast.Call, named=("add_flags", "add_flags_recursive"))
def late_flag(node: ast.Call, ctx: Analysis) -> Iterator[Finding]:
    """`add_flags` outside a constructor, of a flag that compiled code reads."""
    if ctx.dialect.mode != "graph" or not isinstance(node.func, ast.Attribute):
        return
    if getattr(ctx.facts.enclosing_function(node), "name", None) != "__init__":
        yield from (_stale(flag.arg, node) for flag in node.keywords if flag.arg and _is_compiled_in(ctx, flag.arg))


def _stores_in_callbacks(ctx: Analysis) -> list[ast.Attribute]:
    classes = ctx.facts.nodes(ast.ClassDef) if ctx.dialect.mode == "graph" else ()
    if not any("train.Callback" in ctx.facts.outside_bases(cls) for cls in classes):
        return []
    return [node for node in ctx.facts.nodes(ast.Attribute) if isinstance(node.ctx, ast.Store)]


@check(ast.Attribute, at=_stores_in_callbacks)
def attribute_set_by_callback(node: ast.Attribute, ctx: Analysis) -> Iterator[Finding]:
    """A callback assigns to another object's attribute, of a name that compiled code reads."""
    cls = ctx.facts.enclosing_class(node)
    if cls is None or ctx.facts.self_class(node.value) or holds_settings(node.value):
        return
    if "train.Callback" in ctx.facts.outside_bases(cls) and _is_compiled_in(ctx, node.attr):
        yield _stale(node.attr, node)

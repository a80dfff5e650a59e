"""Trace a value back to the expressions that made it: the literal behind a name, the constructor behind a layer."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Sequence
from typing import Any

from ..interface.linting import Assigned, LintContext
from ..interface.values import Kind
from ..questions.guards import NOT_LITERAL, literal_of
from ..questions.members import words

_RETURN_RECEIVER = words("add_flags add_flags_recursive add_prim_attr recompute set_device set_train shard to_float")
_CONTAINERS = ("nn.CellList", "nn.SequentialCell")


def origins(ctx: LintContext, node: ast.expr) -> list[ast.expr]:
    """The expressions that `node` may have got its value from. Where the trail ends, that is the last name on it."""
    active: set[ast.expr] = ctx.memo("tracing", set)
    if node in active:
        return []
    active.add(node)
    try:
        return ctx.memo(("origins", node), lambda: list(dict.fromkeys(_traced(ctx, node))) or [node])
    finally:
        active.remove(node)


def _all(ctx: LintContext, nodes: Iterable[ast.expr]) -> list[ast.expr]:
    return [origin for node in nodes for origin in origins(ctx, node)]


def _traced(ctx: LintContext, node: ast.expr) -> list[ast.expr]:
    match node:
        case ast.Name():
            return [origin for each in ctx.facts.assigned(node) for origin in _unpacked(ctx, each) or [node]]
        case ast.Attribute():
            statements = [ctx.facts.parent(each) for each in places(ctx, node) if isinstance(each.ctx, ast.Store)]
            values = [each.value if isinstance(each, ast.Assign | ast.AnnAssign) else None for each in statements]
            return [origin for value in values for origin in (origins(ctx, value) if value else [node])]
        case ast.Subscript(slice=ast.Constant() | ast.Name() | ast.UnaryOp()):
            return _all(ctx, _picked(ctx, items(ctx, node.value), constant(ctx, node.slice)))
        case ast.IfExp():
            return _all(ctx, [node.body, node.orelse])
        case ast.Call(func=ast.Attribute(attr=method, value=receiver)) if method in _RETURN_RECEIVER:
            return origins(ctx, receiver)
    return []


def _picked(ctx: LintContext, found: list[ast.expr], index: object) -> list[ast.expr]:
    """The item at a constant index, if all were written out in one place. Otherwise it may be any."""
    holder = ctx.facts.parent(found[0]) if found else None
    written = holder.args if isinstance(holder, ast.Call) and len(found) > 1 else getattr(holder, "elts", None)
    is_ordered = found == written and not any(isinstance(each, ast.Starred) for each in found)
    return [found[index]] if is_ordered and isinstance(index, int) and -len(found) <= index < len(found) else found


def _unpacked(ctx: LintContext, assigned: Assigned) -> list[ast.expr]:
    match assigned:
        case Assigned(ast.expr() as value, ()):
            return origins(ctx, value)
        case Assigned(ast.Tuple(elts=parts), (int(position),)) if position < len(parts):
            return [] if any(isinstance(part, ast.Starred) for part in parts) else origins(ctx, parts[position])
        case Assigned(ast.expr() as value, ("each",)):
            return _all(ctx, items(ctx, value))
        case Assigned(ast.Call(func=ast.Name(id="enumerate"), args=[value]), ("each", 1)):
            return _all(ctx, items(ctx, value))
    return []


def classes_of(ctx: LintContext, node: ast.expr) -> list[ast.ClassDef]:
    """The project's classes that `node` is seen to be an instance of."""
    if cls := ctx.facts.self_class(node):
        return [cls]
    callees = [ctx.facts.symbol(each.func) for each in origins(ctx, node) if isinstance(each, ast.Call)]
    return [cls for callee in callees for cls in callee.details(Kind.CLASS) if isinstance(cls, ast.ClassDef)]


def places(ctx: LintContext, node: ast.expr) -> Sequence[ast.Name | ast.Attribute]:
    """Every mention of this variable, or of this attribute on `self` in the receiver's classes."""
    if isinstance(node, ast.Name):
        return [each for each in ctx.facts.variable(node) if isinstance(each, ast.Name)]
    if not isinstance(node, ast.Attribute):
        return []
    owners = dict.fromkeys(base for cls in classes_of(ctx, node.value) for base in ctx.facts.lineage(cls))
    return [each for owner in owners for each in ctx.facts.own_attributes(owner, node.attr)]


def method_call(ctx: LintContext, receiver: ast.AST, *methods: str) -> ast.Call | None:
    """The call, if `receiver` stands before one of these methods."""
    method = ctx.facts.parent(receiver)
    if not isinstance(method, ast.Attribute) or method.attr not in methods:
        return None
    call = ctx.facts.parent(method)
    return call if isinstance(call, ast.Call) and call.func is method else None


def items(ctx: LintContext, container: ast.expr) -> list[ast.expr]:
    """The expressions that are seen to be put into a container."""
    found = [item for origin in origins(ctx, container) for item in _written_items(ctx, origin)]
    holders = list(places(ctx, container))
    for place in holders:
        statement = ctx.facts.parent(place)
        if call := method_call(ctx, place, "append", "insert"):
            found += call.args[-1:]
        elif call := method_call(ctx, place, "extend"):
            found += [item for arg in call.args for item in _written_items(ctx, arg)]
        elif isinstance(statement, ast.AugAssign) and statement.target is place:
            found += _written_items(ctx, statement.value)
        elif isinstance(statement, ast.Subscript) and statement.value is place:
            store = ctx.facts.parent(statement)
            found += [store.value] if isinstance(store, ast.Assign) and statement in store.targets else []
        elif isinstance(statement, ast.Assign) and place in statement.targets and isinstance(statement.value, ast.Name):
            holders += [each for each in places(ctx, statement.value) if each not in holders]
    return found


def _written_items(ctx: LintContext, node: ast.expr) -> list[ast.expr]:
    match node:
        case ast.List() | ast.Tuple():
            return node.elts
        case ast.ListComp():
            return [node.elt]
        case ast.Dict():
            return node.values
        case ast.DictComp():
            return [node.value]
        case ast.BinOp():
            return [*_written_items(ctx, node.left), *_written_items(ctx, node.right)]
        case ast.Call(args=[first, *others]) if ctx.called_api(node) in _CONTAINERS:
            inner = first.value if isinstance(first, ast.Starred) else first
            return node.args if others else ctx.memo(("items", node), lambda: _guarded_items(ctx, node, inner))
    return []


def _guarded_items(ctx: LintContext, wrapper: ast.Call, inner: ast.expr) -> list[ast.expr]:
    """`self.layers = nn.CellList(self.layers)` leads back to itself."""
    active: set[ast.expr] = ctx.memo("unwrapping", set)
    if wrapper in active:
        return []
    active.add(wrapper)
    try:
        return items(ctx, inner)
    finally:
        active.remove(wrapper)


def sole_origin(ctx: LintContext, node: ast.expr) -> ast.expr:
    found = origins(ctx, node)
    return found[0] if len(found) == 1 else node


def constant(ctx: LintContext, node: ast.expr | None) -> Any:
    """The value of a literal or of a name that is bound to one, else `NOT_LITERAL`."""
    return NOT_LITERAL if node is None else literal_of(sole_origin(ctx, node))


def argument(call: ast.Call, position: int | None, keyword: str) -> ast.expr | None:
    given = call.args[: 0 if position is None else position + 1]
    if position is not None and len(given) > position and not any(isinstance(each, ast.Starred) for each in given):
        return given[-1]
    return next((each.value for each in call.keywords if each.arg == keyword), None)


def hides_arguments(call: ast.Call) -> bool:
    return any(isinstance(arg, ast.Starred) for arg in call.args) or any(each.arg is None for each in call.keywords)


def shown(node: ast.AST) -> str:
    """An expression, short enough for a message."""
    text = ast.unparse(node)
    return text if len(text) <= 50 else f"{text[:47]}..."

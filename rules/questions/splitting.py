"""What the source shows about split weights: where it asks for them, and which blocks a rank may leave out."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from ..interface.analysis import Analysis
from ..interface.values import Kind
from .nodes import callee_name, walk

SETTER = "set_auto_parallel_context"
_LISTS = {"nn.CellList", "nn.SequentialCell", "nn.CellDict"}
_SAME_ON_ALL_RANKS = {"len", "range", "isinstance", "hasattr", "str"}
_Loop = ast.For | ast.While


def may_ask_to_split(node: ast.AST) -> bool:
    """Whether this statement can turn on optimizer sharding, or a mode whose plan `parallelize.py` can hold."""
    call = node.value if isinstance(node, ast.Expr) else None
    if not isinstance(call, ast.Call) or callee_name(call) != SETTER:
        return False
    given = {each.arg: each.value for each in call.keywords}
    wish = given.get("enable_parallel_optimizer", given.get(None))
    is_global = "parallel_mode" in given and "auto_parallel" in ast.unparse(given["parallel_mode"]).lower()
    return is_global or (wish is not None and getattr(wish, "value", True) not in (False, None))


def skippable_blocks(ctx: Analysis) -> set[str]:
    """As "Class.attribute": the cells that some ranks may skip, and the lists that they may choose from."""
    facts, found = ctx.facts, set()
    for node in facts.nodes(ast.Attribute):
        cls = facts.self_class(node.value) if isinstance(node.ctx, ast.Load) else None
        if cls and facts.in_construct(node) and _may_be_skipped(ctx, node):
            values = facts.values(node)
            if values.include(Kind.INSTANCE) or not _LISTS.isdisjoint(values.details(Kind.OBJECT)):
                found.add(f"{cls.name}.{node.attr}")
    return found


def _may_be_skipped(ctx: Analysis, node: ast.expr) -> bool:
    holder = ctx.facts.parent(node)
    if isinstance(holder, ast.Subscript) and holder.value is node:
        return _can_differ(ctx, holder.slice) or _is_conditional(ctx, holder)
    if isinstance(holder, ast.Call) and holder.func is node:
        return _is_conditional(ctx, holder)
    if isinstance(holder, ast.Call) and callee_name(holder) in ("enumerate", "zip", "reversed"):
        return _may_be_skipped(ctx, holder)
    if isinstance(holder, ast.For) and holder.iter is node:
        members = {each.id for each in walk(holder.target) if isinstance(each, ast.Name)}
        calls = (each for each in walk(holder) if isinstance(each, ast.Call))
        return any(getattr(call.func, "id", None) in members and _is_conditional(ctx, call) for call in calls)
    return False


def _is_conditional(ctx: Analysis, node: ast.AST) -> bool:
    """Whether some ranks may come here and others not."""
    while (holder := ctx.facts.parent(node)) and not isinstance(node, ast.FunctionDef):
        if any(test is not node and _can_differ(ctx, test) for test in _tests(holder, node)):
            return True
        node = holder
    return False


def _tests(holder: ast.AST, node: ast.AST) -> Iterator[ast.expr]:
    if isinstance(holder, ast.If | ast.IfExp | ast.While):
        yield holder.test
    if isinstance(holder, ast.BoolOp):
        yield holder.values[0]
    body = getattr(holder, "body", None)
    if isinstance(body, list) and node in body:  # in a loop, a later exit decides about the next turn
        for statement in body if isinstance(holder, _Loop) else body[: body.index(node)]:
            is_later = body.index(statement) > body.index(node)
            exits = (ast.Break, ast.Return) if is_later else (ast.Break, ast.Return, ast.Continue)
            if isinstance(statement, ast.If) and any(isinstance(each, exits) for each in walk(statement)):
                yield from [statement.test] if statement is not node else []


def _can_differ(ctx: Analysis, node: ast.AST) -> bool:
    """Settings, shapes, `is None` and the counters of loops are taken to be the same on all ranks."""
    match node:
        case ast.Compare(ops=[ast.Is() | ast.IsNot()]) | ast.Attribute(attr="shape" | "ndim" | "dtype"):
            return False
        case ast.Call():
            return callee_name(node) not in _SAME_ON_ALL_RANKS or (
                callee_name(node) in ("range", "str") and any(_can_differ(ctx, each) for each in node.args)
            )
        case ast.Name():
            return not (ctx.facts.self_class(node) or _is_counter(ctx, node))
    return any(_can_differ(ctx, child) for child in ast.iter_child_nodes(node))


def _is_counter(ctx: Analysis, name: ast.Name) -> bool:
    def counts(place: ast.AST) -> bool:
        holder = ctx.facts.parent(place)
        is_first = isinstance(holder, ast.Tuple) and holder.elts[0] is place
        loop = ctx.facts.parent(holder) if is_first and holder else holder
        if not (isinstance(loop, ast.For) and isinstance(loop.iter, ast.Call)):
            return False
        return callee_name(loop.iter) == "enumerate" if is_first else not _can_differ(ctx, loop.iter)

    bindings = [each for each in ctx.facts.variable(name) if not isinstance(getattr(each, "ctx", None), ast.Load)]
    return bool(bindings) and all(map(counts, bindings))

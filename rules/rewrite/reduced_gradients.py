from __future__ import annotations

import ast

import libcst as cst

from ..interface.analysis import Analysis
from ..interface.context import Context, rewrite
from ..interface.values import Kind
from ..questions import syntax
from ..questions.nodes import walk

_REDUCER = "nn.DistributedGradReducer"
_ALWAYS_EVALUATED = (ast.Call, ast.Tuple, ast.keyword)
_PLAIN_STATEMENTS = (ast.Assign, ast.AugAssign, ast.Expr, ast.Return)


def _reducers(ctx: Analysis) -> dict[ast.Call, str]:
    """For each call whose gradients go straight to a reducer, an expression for that reducer."""

    def find() -> dict[ast.Call, str]:
        if not any(map(ctx.facts.mentions, ("DistributedGradReducer", "grad_reducer"))):
            return {}
        pairs = (_origin_of(ctx, call) for call in ctx.facts.nodes(ast.Call) if _is_reduction(ctx, call))
        return {call: reducer for call, reducer in filter(None, pairs) if _may_give_gradients(ctx, call)}

    return ctx.memo("reducers", find)


@rewrite(cst.Call, at=_reducers)
def reduced_gradients(node: cst.Call, origin: ast.Call, ctx: Context) -> cst.Call:
    """Gradients that nothing sees before their reducer are summed during the backward pass."""
    reducer = ctx.parse(_reducers(ctx)[origin])
    return node.with_changes(func=syntax.call(ctx.code("mst.reducing"), node.func, reducer))


def _is_dotted(node: ast.expr) -> bool:
    return isinstance(node, ast.Name) or (isinstance(node, ast.Attribute) and _is_dotted(node.value))


def _is_reduction(ctx: Analysis, call: ast.Call) -> bool:
    if len(call.args) != 1 or call.keywords or not _is_dotted(call.func):
        return False
    is_inherited = getattr(call.func, "attr", None) == "grad_reducer" and ctx.facts.reaches_mindspore
    return is_inherited or _REDUCER in ctx.facts.values(call.func).details(Kind.OBJECT)


def _may_give_gradients(ctx: Analysis, call: ast.Call) -> bool:
    """The runtime checks this again, so a wrong yes only costs a line's looks."""
    if isinstance(call.func, ast.Call):
        return _makes_gradient_function(ctx, call.func)
    name = getattr(call.func, "attr", None)
    places = ctx.facts.variable(call.func) if isinstance(call.func, ast.Name) else ctx.facts.attributes(name or "")
    holders = (ctx.facts.parent(place) for place in places)
    return any(isinstance(each, ast.Assign) and _makes_gradient_function(ctx, each.value) for each in holders)


def _makes_gradient_function(ctx: Analysis, node: ast.expr) -> bool:
    if not isinstance(node, ast.Call):
        return False
    values = ctx.facts.values(node.func)
    names = [*map(str, values.details(Kind.API)), *map(str, values.details(Kind.OBJECT))]
    is_inherited = getattr(node.func, "attr", None) in ("grad", "grad_no_sens") and not ctx.facts.uses_torch
    return is_inherited or any(name.rpartition(".")[2] in ("grad", "value_and_grad", "GradOperation") for name in names)


def _origin_of(ctx: Analysis, reduction: ast.Call) -> tuple[ast.Call, str] | None:
    given, reducer = reduction.args[0], ast.unparse(reduction.func)
    if isinstance(given, ast.Call):
        return given, reducer
    statement = ctx.facts.parent(reduction)
    while isinstance(statement, _ALWAYS_EVALUATED):
        statement = ctx.facts.parent(statement)
    if not isinstance(given, ast.Name) or not isinstance(statement, _PLAIN_STATEMENTS):
        return None
    places = ctx.facts.variable(given)
    reads = [place for place in places if isinstance(getattr(place, "ctx", None), ast.Load)]
    rebinds = isinstance(statement, ast.Assign) and given.id in map(ast.unparse, statement.targets)
    is_local = all(ctx.facts.enclosing_function(place) is ctx.facts.enclosing_function(given) for place in places)
    if not is_local or (set(reads) & set(walk(statement)) if rebinds else set(reads)) != {given}:
        return None
    anchor: ast.stmt = statement
    holder = ctx.facts.parent(statement)
    if isinstance(holder, ast.If) and holder.body[0] is statement and _is_dotted(holder.test):
        anchor, reducer = holder, f"{reducer} if {ast.unparse(holder.test)} else None"
    source = _assignment_before(
        ctx, anchor, given.id, {ast.unparse(x) for x in walk(ast.parse(reducer)) if _is_place(x)}
    )
    return (source, reducer) if source else None


def _is_place(node: ast.AST) -> bool:
    return isinstance(node, ast.Name | ast.Attribute)


def _assignment_before(ctx: Analysis, anchor: ast.stmt, name: str, needed: set[str]) -> ast.Call | None:
    """The call that gave `name`, if the statements since have run for sure, and touched neither it nor `needed`."""
    holder = ctx.facts.parent(anchor)
    block = next((each for field in ("body", "orelse") if anchor in (each := getattr(holder, field, []))), [anchor])
    for statement in reversed(block[: block.index(anchor)]):
        nodes = [each for each in walk(statement) if _is_place(each)]
        stored = {ast.unparse(each) for each in nodes if isinstance(getattr(each, "ctx", None), ast.Store)}
        if not isinstance(statement, ast.Assign | ast.AugAssign | ast.Expr) or stored & needed:
            return None
        if any(getattr(each, "id", None) == name for each in nodes):
            if not (isinstance(statement, ast.Assign) and len(statement.targets) == 1):
                return None
            target = statement.targets[0]
            is_given = name in map(ast.unparse, target.elts if isinstance(target, ast.Tuple) else [target])
            return statement.value if is_given and isinstance(statement.value, ast.Call) else None
    return None

from __future__ import annotations

import ast

import libcst as cst

from ..interface.context import Context, Statements, removal, rewrite
from ..interface.sites import if_mentioned
from ..questions import syntax
from ..questions.lowering import choose
from ..questions.nodes import has_effects, walk
from ..questions.ordering import is_depend, is_stable
from ..questions.primitives import inlined

_BESIDE_DEPEND = if_mentioned((ast.Assign, ast.Return, ast.Expr), "depend", "Depend")


def _ends_in_depend(ctx: Context, origin: ast.Assign | ast.Return | ast.Expr) -> bool:
    return origin.value is not None and _holds_depend(ctx, origin.value)


@rewrite(cst.Assign, cst.Return, cst.Expr, at=_BESIDE_DEPEND, when=_ends_in_depend)
def depend_statement(
    node: cst.Assign | cst.Return | cst.Expr, origin: ast.Assign | ast.Return | ast.Expr, ctx: Context
) -> cst.BaseSmallStatement | Statements:
    """`return depend(loss, optimizer(grads))` becomes two statements, in the order that it evaluates them."""
    assert origin.value is not None and node.value is not None
    effects: list[cst.BaseSmallStatement] = []
    value = _without_effects(ctx, node.value, origin.value, effects)
    pair = _pair(ctx, value, origin.value)
    if pair:  # its value is computed, and has to be computed first
        return Statements([*effects, *_value_then_effect(ctx, node, origin, *pair)])
    if not effects and not is_depend(origin.value, ctx.facts):
        return node
    if isinstance(node, cst.Expr) and effects and not has_effects(_innermost(ctx, origin.value)):
        return Statements(effects)
    targets = [each.target for each in node.targets] if isinstance(node, cst.Assign) else []
    if len(targets) == 1 and _spelling(targets[0]) == _spelling(value):
        return Statements(effects)
    return Statements([*effects, node.with_changes(value=syntax.unbracketed(value))]) if effects else node


def _holds_depend(ctx: Context, value: ast.expr) -> bool:
    if isinstance(value, ast.Tuple):
        return any(_holds_depend(ctx, each) for each in value.elts)
    return is_depend(value, ctx.facts)


def _spelling(node: cst.BaseExpression) -> object:
    if isinstance(node, cst.Tuple):
        return [_spelling(each.value) for each in node.elements]
    return node.value if isinstance(node, cst.Name) else object()


def _innermost(ctx: Context, origin: ast.expr) -> ast.expr:
    while isinstance(origin, ast.Call) and origin.args and is_depend(origin, ctx.facts):
        origin = origin.args[0]
    return origin


def _pair(ctx: Context, node: cst.BaseExpression, origin: ast.expr) -> list[cst.BaseExpression]:
    """The value and the effect of a `depend` that was lowered to `(value, effect)[0]`."""
    if not (isinstance(node, cst.Subscript) and isinstance(node.value, cst.Tuple) and isinstance(origin, ast.Call)):
        return []
    is_pair = is_depend(origin, ctx.facts) and len(origin.args) == 2 and has_effects(origin.args[1])
    return [each.value for each in node.value.elements] if is_pair else []


def _without_effects(
    ctx: Context, node: cst.BaseExpression, origin: ast.expr, effects: list[cst.BaseSmallStatement]
) -> cst.BaseExpression:
    """Move to `effects` those that may run before the statement."""
    if isinstance(node, cst.Tuple) and isinstance(origin, ast.Tuple):
        pairs = zip(node.elements, origin.elts, strict=True)
        return node.with_changes(
            elements=[new.with_changes(value=_without_effects(ctx, new.value, old, effects)) for new, old in pairs]
        )
    if not (isinstance(origin, ast.Call) and origin.args and is_depend(origin, ctx.facts)):
        return node
    pair = _pair(ctx, node, origin)
    if not pair:
        return _without_effects(ctx, node, origin.args[0], effects)
    value = _without_effects(ctx, pair[0], origin.args[0], effects)
    if not is_stable(origin.args[0], ctx.facts):
        return cst.Subscript(cst.Tuple([cst.Element(value), cst.Element(pair[1])]), getattr(node, "slice", ()))
    effects += _statements(pair[1])
    return value


def _statements(effect: cst.BaseExpression) -> list[cst.BaseSmallStatement]:
    if isinstance(effect, cst.Tuple | cst.List) and all(isinstance(each, cst.Element) for each in effect.elements):
        return [statement for each in effect.elements for statement in _statements(each.value)]
    return [] if isinstance(effect, cst.Name) else [cst.Expr(syntax.unbracketed(effect))]


def _value_then_effect(
    ctx: Context,
    node: cst.Assign | cst.Return | cst.Expr,
    origin: ast.Assign | ast.Return | ast.Expr,
    value: cst.BaseExpression,
    effect: cst.BaseExpression,
) -> list[cst.BaseSmallStatement]:
    value, effects = syntax.unbracketed(value), _statements(effect)
    assert isinstance(origin.value, ast.Call)
    read = {part.id for part in walk(origin.value.args[1]) if isinstance(part, ast.Name)}
    targets = origin.targets if isinstance(origin, ast.Assign) else []
    if not isinstance(origin, ast.Return) and all(
        isinstance(each, ast.Name) and each.id not in read for each in targets
    ):
        return [node.with_changes(value=value), *effects]
    name = "result"
    while _is_used(ctx, name, origin):
        name += "_"
    return [cst.Assign([cst.AssignTarget(cst.Name(name))], value), *effects, node.with_changes(value=cst.Name(name))]


def _is_used(ctx: Context, name: str, place: ast.AST) -> bool:
    function = ctx.facts.enclosing_function(place)
    if function is None:
        return ctx.facts.mentions(name)
    return any(name in (getattr(each, "id", None), getattr(each, "arg", None)) for each in walk(function))


@removal(cst.Assign, at=_BESIDE_DEPEND)
def depend_token(origin: ast.Assign, ctx: Context) -> bool:
    """A constant that is only passed from one `depend` to the next goes with them."""
    value = origin.value
    is_constant = isinstance(value, ast.Call) and ctx.facts.api(value.func) == "Tensor"
    return is_constant and not any(map(has_effects, ast.iter_child_nodes(value))) and _only_orders(ctx, origin)


def _is_only_waited_for(ctx: Context, origin: ast.Assign) -> bool:
    is_effect = isinstance(origin.value, ast.Call) and not is_depend(origin.value, ctx.facts)
    return is_effect and _only_orders(ctx, origin)


@rewrite(cst.Assign, at=_BESIDE_DEPEND, when=_is_only_waited_for)
def ordered_effect(node: cst.Assign, origin: ast.Assign, ctx: Context) -> cst.Assign | Statements:
    """`done = optimizer(grads)` loses its name when only a `depend` read it."""
    return Statements([cst.Expr(node.value)])


def _only_orders(ctx: Context, assignment: ast.Assign) -> bool:
    """Whether this assigns a local variable whose every read vanishes with a `depend`."""
    facts, (target, *others) = ctx.facts, assignment.targets
    if others or not isinstance(target, ast.Name):
        return False
    places = facts.variable(target)
    reads = [each for each in places if isinstance(getattr(each, "ctx", None), ast.Load)]
    is_local = all(
        facts.enclosing_function(each) and not isinstance(facts.parent(each), ast.AugAssign) for each in places
    )
    return is_local and bool(reads) and all(_vanishes(ctx, each, target.id) for each in reads)


def _vanishes(ctx: Context, read: ast.AST, name: str) -> bool:
    call = ctx.facts.parent(read)
    if not (isinstance(call, ast.Call) and read in call.args and is_depend(call, ctx.facts)):
        return False
    statement = ctx.facts.parent(call)
    is_idle = isinstance(statement, ast.Assign) and [getattr(each, "id", None) for each in statement.targets] == [name]
    is_lowered = choose(ctx, "ops.depend", call) if ctx.facts.api(call.func) else inlined(ctx, call)
    return (is_idle or read is not call.args[0]) and bool(is_lowered)

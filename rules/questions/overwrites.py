"""Reads of a parameter that the same function goes on to assign to, where its old value is still needed."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from ..interface.analysis import Analysis
from ..interface.values import Kind
from .nodes import walk
from .sharing import bases, operation

_WRITES = re.compile(r"assign_?(add|sub)?|scatter_?(nd_?)?(update|add|sub|mul|div|min|max)")
_MAY_WRITE = re.compile(_WRITES.pattern, re.IGNORECASE)
_ALIASES = re.compile(r"depend|identity")
_READS_NO_VALUES = re.compile(r"(tensor_?|dyn_?)?shape|dtype|rank|size|dim|numel|.*like")
_GRADIENT_APIS = {"ops.GradOperation", "grad", "value_and_grad", "ops.grad", "ops.value_and_grad"}


def stale_reads(ctx: Analysis) -> list[ast.AST]:
    return ctx.memo("stale reads", lambda: list(dict.fromkeys(_stale_reads(ctx))))


def _stale_reads(ctx: Analysis) -> Iterator[ast.AST]:
    for write, target in _writes(ctx):
        function, spelling = ctx.facts.enclosing_function(write), ast.unparse(target)
        if function is None:
            continue
        inside = set(walk(write))
        for read in walk(function):
            is_read = type(read) is type(target) and isinstance(getattr(read, "ctx", None), ast.Load)
            is_same = is_read and read not in inside and ast.unparse(read) == spelling
            if is_same and _precedes(ctx, read, write) and _needs_old_value(ctx, read, write, function):
                yield read


def _writes(ctx: Analysis) -> Iterator[tuple[ast.expr | ast.stmt, ast.expr]]:
    facts = ctx.facts
    for call in facts.nodes(ast.Call) if facts.mentions_like(_MAY_WRITE) else ():
        has_target = len(call.args) > 1 and isinstance(call.args[0], ast.Name | ast.Attribute)
        if has_target and facts.in_construct(call) and _WRITES.fullmatch(operation(ctx, call) or ""):
            yield call, call.args[0]
    statements: list[ast.Assign | ast.AugAssign] = [*facts.nodes(ast.Assign), *facts.nodes(ast.AugAssign)]
    for statement in statements:
        stored = statement.targets[0] if isinstance(statement, ast.Assign) else statement.target
        target = stored.value if isinstance(stored, ast.Subscript) else stored
        is_own = isinstance(target, ast.Attribute) and facts.self_class(target.value) and facts.in_construct(statement)
        if is_own and "parameter" in facts.values(target).details(Kind.TENSOR):
            yield statement, target


def _ancestors(ctx: Analysis, node: ast.AST) -> Iterator[ast.AST]:
    while (parent := ctx.facts.parent(node)) is not None:
        yield parent
        node = parent


def _precedes(ctx: Analysis, first: ast.AST, second: ast.AST) -> bool:
    """Whether `first` may run before `second`: it stands earlier, or a loop holds both."""
    start, other = ((getattr(each, "lineno", 0), getattr(each, "col_offset", 0)) for each in (first, second))
    loops = {each for each in _ancestors(ctx, first) if isinstance(each, ast.For | ast.While)}
    return start < other or not loops.isdisjoint(_ancestors(ctx, second))


def _user(ctx: Analysis, node: ast.AST) -> ast.AST | None:
    """The expression or statement that takes this value."""
    parent = ctx.facts.parent(node)
    above = ctx.facts.parent(parent) if parent else None
    is_method = isinstance(parent, ast.Attribute) and isinstance(above, ast.Call) and above.func is parent
    is_listed = isinstance(parent, ast.Tuple | ast.List) and isinstance(above, ast.Call)
    return above if is_method or is_listed or isinstance(parent, ast.keyword) else parent


def _needs_old_value(ctx: Analysis, read: ast.AST, write: ast.AST, function: ast.AST) -> bool:
    value, user = read, _user(ctx, read)
    while user is not None and _is_view(ctx, user, read):
        value, user = user, _user(ctx, user)
    name = operation(ctx, user) or ""
    if value is not read and _outlives(ctx, value, user, write):
        return ctx.in_graph(read)  # in PyNative mode, a view shows the new value
    if isinstance(user, ast.Call):
        is_computed = bool(name) and not any(each.fullmatch(name) for each in (_WRITES, _ALIASES, _READS_NO_VALUES))
        is_computed = is_computed or ctx.facts.values(user.func).are(Kind.INSTANCE)
    else:
        is_computed = isinstance(user, ast.BinOp) or (isinstance(user, ast.Assign) and value is not read)
    return is_computed and _may_be_differentiated(ctx, function)


def _is_view(ctx: Analysis, node: ast.AST, read: ast.AST) -> bool:
    name = operation(ctx, node) or ""
    is_stored = isinstance(getattr(node, "ctx", None), ast.Store)
    is_other = is_stored or _ALIASES.fullmatch(name) or _WRITES.fullmatch(name)
    return not is_other and ast.unparse(read) in bases(ctx, node, depth=0)


def _outlives(ctx: Analysis, view: ast.AST, user: ast.AST | None, write: ast.AST) -> bool:
    """Whether something looks at the view after the write."""
    if isinstance(user, ast.Assign) and isinstance(target := user.targets[0], ast.Name):
        uses = [each for each in ctx.facts.variable(target) if isinstance(getattr(each, "ctx", None), ast.Load)]
    else:
        uses = [view]
    inside, around = set(walk(write)), set(_ancestors(ctx, write))
    return any(each not in inside and (_precedes(ctx, write, each) or _user(ctx, each) in around) for each in uses)


def _may_be_differentiated(ctx: Analysis, function: ast.AST) -> bool:
    """Optimizers and training steps assign all the time, and nobody takes their gradient."""
    facts = ctx.facts
    cls = facts.enclosing_class(function)
    if cls is None:
        return facts.in_jit(function)
    takes_gradients = ctx.memo(
        ("takes gradients", cls), lambda: any(facts.api(each) in _GRADIENT_APIS for each in walk(cls))
    )
    return set(facts.outside_bases(cls)) <= {"nn.Cell"} and not takes_gradients

from __future__ import annotations

import ast
from collections.abc import Iterator

from ..interface.linting import LintContext, Violation, lint
from ..questions.nodes import walk
from ..questions.receivers import is_cell
from ._origins import argument, constant, method_call, shown
from ._recompute import marked_cell
from ._strategies import is_primitive

_MARKS = ("add_prim_attr", "recompute", "shard")


@lint("MST601", ".recompute", ast.Expr)
def ineffective_recompute(node: ast.Call | ast.Expr, ctx: LintContext) -> Iterator[Violation]:
    """A `recompute` mark has no effect.

    The method is named but not called, the marked object is thrown away, replaced or never used, or a primitive is
    marked in a project that chooses PyNative mode, which ignores such marks.

    Bad:
        class Net(nn.Cell):
            def __init__(self):
                super().__init__()
                self.softmax = ops.Softmax()
                self.softmax.recompute()

            def construct(self, x):
                return ops.softmax(x)

    Good:
        class Net(nn.Cell):
            def __init__(self):
                super().__init__()
                self.softmax = ops.Softmax()
                self.softmax.recompute()

            def construct(self, x):
                return self.softmax(x)

    Source:
        The notes of `Primitive.recompute` in MindSpore's API reference, for PyNative mode.
    """
    if isinstance(node, ast.Expr):
        match node.value:
            case ast.Attribute(attr="recompute", value=owner) if is_primitive(ctx, owner) or is_cell(ctx, owner):
                yield Violation(node, "`recompute` is not called, so it marks nothing", "Write `recompute()`.")
        return
    on_primitive = isinstance(node.func, ast.Attribute) and is_primitive(ctx, node.func.value)
    if not isinstance(node.func, ast.Attribute) or not (on_primitive or marked_cell(ctx, node)):
        return
    statement, marked = ctx.facts.parent(node), node.func.value
    if on_primitive and isinstance(statement, ast.Assign):
        marked = statement.targets[0]
    if reason := _waste(ctx, marked, statement):
        yield Violation(node, f"this mark has no effect: {reason}", "Mark the object that `construct` calls.")
        return
    is_ignored = on_primitive and ctx.is_declared_eager and not ctx.facts.mentions("jit")
    if is_ignored and constant(ctx, argument(node, 0, "mode")) is not False:
        yield Violation(node, "PyNative mode ignores `recompute` on a primitive", "Mark the cell around it instead.")


def _waste(ctx: LintContext, marked: ast.expr, statement: ast.AST | None) -> str | None:
    if isinstance(marked, ast.Call):
        is_new = not isinstance(marked.func, ast.Attribute) or marked.func.attr not in _MARKS
        return "the marked object is thrown away" if is_new and isinstance(statement, ast.Expr) else None
    if not (isinstance(marked, ast.Attribute) and (cls := ctx.facts.self_class(marked.value))):
        return None
    owners = [None, *ctx.facts.relatives(cls)]
    mentions = [each for each in ctx.facts.attributes(marked.attr) if ctx.facts.self_class(each.value) in owners]
    reads = [each for each in mentions if isinstance(each.ctx, ast.Load) and not method_call(ctx, each, *_MARKS)]
    is_used = any(ctx.facts.api(each) is None for each in reads) or ctx.facts.is_reflected(marked.attr)
    if not (is_used or _may_use_any_member(ctx, cls)):
        return f"`{shown(marked)}` is never used"
    block: list[ast.stmt] = getattr(ctx.facts.parent(statement), "body", []) if statement else []
    for later in block[block.index(statement) + 1 :] if statement in block else ():
        if not set(reads).isdisjoint(walk(later)):
            return None
        if isinstance(later, ast.Assign) and ast.unparse(later.targets[0]) == ast.unparse(marked):
            return f"`{shown(marked)}` is replaced on line {later.lineno}"
    return None


def _may_use_any_member(ctx: LintContext, cls: ast.ClassDef) -> bool:
    """A base class that is out of sight may, and so may `getattr`."""
    is_plain = set(ctx.facts.outside_bases(cls)) == {"nn.Cell"}
    return not is_plain or any(ctx.facts.enclosing_class(call) is cls for call in ctx.facts.calls("getattr"))

from __future__ import annotations

import ast
from collections.abc import Iterator

from ..interface.linting import LintContext, Violation, lint
from ..questions import names
from ..questions.members import words
from ..questions.nodes import walk
from ._cells import BATCH_NORMS, methods
from ._origins import argument, classes_of, constant, shown
from ._recompute import recomputed, replayed_calls

_WRITES = frozenset(
    f"ops.{name}"
    for name in words("Assign AssignAdd AssignSub ScatterAdd ScatterSub assign assign_add assign_sub scatter_add")
)
_HELP = "Recompute only the parts that change no state."


@lint("MST604", ".recompute", "recompute")
def recomputed_side_effect(node: ast.Call, ctx: LintContext) -> Iterator[Violation]:
    """A recomputed cell changes state.

    The backward pass runs the cell again. In PyNative mode an assignment then happens twice in one step, and in both
    modes BatchNorm updates its moving statistics twice.

    Bad:
        class Block(nn.Cell):
            def __init__(self):
                super().__init__()
                self.steps = ms.Parameter(ops.zeros(1), requires_grad=False)

            def construct(self, x):
                ops.assign_add(self.steps, ops.ones(1))
                return ops.tanh(x)

        block = Block()
        block.recompute()

    Good:
        class Block(nn.Cell):
            def __init__(self):
                super().__init__()
                self.steps = ms.Parameter(ops.zeros(1), requires_grad=False)
                self.tanh = nn.Tanh()
                self.tanh.recompute()

            def construct(self, x):
                ops.assign_add(self.steps, ops.ones(1))
                return self.tanh(x)

        block = Block()
    """
    if (cell := recomputed(ctx, node)) and (effect := next(_effects(ctx, cell), None)):
        yield Violation(node, f"`{shown(cell)}` is recomputed, so {effect} twice in a step", _HELP)


def _effects(ctx: LintContext, cell: ast.expr) -> Iterator[str]:
    for call in replayed_calls(ctx, cell):
        api = ctx.called_api(call) or ""
        if api in BATCH_NORMS and constant(ctx, argument(call, None, "use_batch_statistics")) is not False:
            yield f"its `{api}` updates the moving statistics"
        elif api in _WRITES and (names.is_class(api) or ctx.facts.in_construct(call)):
            yield f"its `{api}` can run"
    for construct in (method for cls in classes_of(ctx, cell) for method in methods(ctx, cls, "construct")[:1]):
        for statement in walk(construct):
            match statement:
                case ast.AugAssign(target=ast.Attribute(value=owner)) if ctx.facts.self_class(owner):
                    yield f"`{shown(statement)}` can run"

"""What cells are made of."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from ..interface.linting import LintContext
from ..interface.values import Kind
from ..questions.members import words
from ..questions.nodes import walk
from ._origins import argument, constant


def _layers(names: str) -> frozenset[str]:
    return frozenset(f"nn.{name}" for name in words(names))


BATCH_NORMS = _layers("BatchNorm1d BatchNorm2d BatchNorm3d SyncBatchNorm")
CONVOLUTIONS = _layers("Conv1d Conv1dTranspose Conv2d Conv2dBnAct Conv2dTranspose Conv3d Conv3dTranspose")
DROPOUTS = _layers("Dropout Dropout1d Dropout2d Dropout3d")
WEIGHTED = frozenset(
    BATCH_NORMS
    | CONVOLUTIONS
    | _layers("""
        BiDense Dense DenseBnAct Embedding EmbeddingLookup GRU GRUCell GroupNorm InstanceNorm1d InstanceNorm2d
        InstanceNorm3d LSTM LSTMCell LayerNorm MultiheadAttention PReLU RNN RNNCell Transformer TransformerDecoder
        TransformerDecoderLayer TransformerEncoder TransformerEncoderLayer
    """)
    | {f"mint.{api}" for api in _layers("BatchNorm1d BatchNorm2d Conv2d Conv3d Embedding GroupNorm LayerNorm Linear")}
    | {"Parameter"}
)


def methods(ctx: LintContext, cls: ast.ClassDef, name: str) -> list[ast.FunctionDef]:
    """The definitions of a method in the class and its bases, nearest first."""
    statements = [statement for base in ctx.facts.lineage(cls) for statement in base.body]
    return [each for each in statements if isinstance(each, ast.FunctionDef) and each.name == name]


def cell_of_method(ctx: LintContext, function: ast.FunctionDef) -> ast.ClassDef | None:
    cls = ctx.facts.parent(function)
    return cls if isinstance(cls, ast.ClassDef) and ctx.facts.is_cell(cls) else None


def called_classes(ctx: LintContext, call: ast.Call) -> list[ast.ClassDef]:
    return [cls for cls in ctx.facts.symbol(call.func).details(Kind.CLASS) if isinstance(cls, ast.ClassDef)]


def parts(ctx: LintContext, start: ast.expr | ast.ClassDef, *running: str) -> Iterator[ast.Call]:
    """The calls that building `start` makes, through the project's classes, methods and functions.

    `running` names more methods to follow in each class, beside `__init__`.
    """
    pending: list[ast.AST] = [start]
    seen = set(pending)
    for node in pending:
        reached: list[ast.AST] = []
        if isinstance(node, ast.ClassDef):
            reached += [method for name in ("__init__", *running) for method in methods(ctx, node, name)]
        else:
            inner = ctx.facts.calls_in(node) if isinstance(node, ast.FunctionDef) else walk(node)
            for call in (each for each in inner if isinstance(each, ast.Call)):
                yield call
                reached += _callees(ctx, call)
        pending += [each for each in dict.fromkeys(reached) if each not in seen]
        seen.update(reached)


def _callees(ctx: LintContext, call: ast.Call) -> list[ast.AST]:
    if isinstance(call.func, ast.Attribute) and (cls := ctx.facts.self_class(call.func.value)):
        return [*methods(ctx, cls, call.func.attr)[:1]]
    found = ctx.facts.symbol(call.func)
    return [each for each in (*found.details(Kind.CLASS), *found.details(Kind.FUNCTION)) if isinstance(each, ast.AST)]


def has_weights(ctx: LintContext, built: ast.expr | ast.ClassDef) -> bool:
    return ctx.memo(("weights", built), lambda: any(ctx.called_api(call) in WEIGHTED for call in parts(ctx, built)))


def drops_values(ctx: LintContext, call: ast.Call) -> bool:
    """Whether this builds or calls a dropout that its arguments do not turn off."""
    api = ctx.called_api(call)
    if api in ("nn.Dropout", "ops.Dropout"):
        return bool(constant(ctx, argument(call, 0, "keep_prob")) != 1 and constant(ctx, argument(call, 1, "p")) != 0)
    position = 1 if api == "ops.dropout" else 0
    return (api in DROPOUTS or api == "ops.dropout") and bool(constant(ctx, argument(call, position, "p")) != 0)


def lazy_inline_marks(ctx: LintContext, definition: ast.FunctionDef | ast.ClassDef) -> list[ast.expr]:
    marks = definition.decorator_list
    return [each for each in marks if ctx.facts.api(getattr(each, "func", each)) == "lazy_inline"]


def is_lazy_inline(ctx: LintContext, cls: ast.ClassDef) -> bool:
    return any(lazy_inline_marks(ctx, method) for method in methods(ctx, cls, "__init__"))

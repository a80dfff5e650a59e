from __future__ import annotations

import ast
from collections.abc import Iterator

from ..interface.linting import Insertion, LintContext, Violation, lint
from ..interface.values import Kind
from ..questions import receivers
from ..questions.guards import NOT_LITERAL
from ._origins import argument, constant, origins, shown, sole_origin
from ._strategies import TENSOR_INPUTS, entries, marked_primitive

# These take a tuple of tensors as one input, so their strategies nest deeper.
_NESTING = ("ops.Custom", "ops.FusedInferAttentionScore", "ops.GroupedMatmul", "ops.Index")
_FORM = "A strategy has one tuple for each input, with a positive integer for each dimension: `((2, 1), (1, 4))`."


@lint("MST501", ".shard")
def malformed_strategy(node: ast.Call, ctx: LintContext) -> Iterator[Violation]:
    """A strategy is not a tuple of tuples of positive integers.

    A flat tuple, a list or a float raises `TypeError` at once. A split below 1 fails when the network is compiled for
    several devices.

    Bad:
        relu = ops.ReLU().shard((2, 1))

    Good:
        relu = ops.ReLU().shard(((2, 1),))

    Fix:
        Wraps a flat tuple of an operator that has one input.

    Source:
        `OperatorInfo::CheckStrategyByVector` in MindSpore's `frontend/parallel/ops_info/operator_info.cc`,
        and the class `Shard` in `parallel/shard.py` for a cell.
    """
    given = [argument(node, position, name) for position, name in enumerate(("in_strategy", "out_strategy"))]
    strategies = [each for each in given if each and (_flatness(ctx, each) or _fault(ctx, each))]
    if not strategies:
        return
    found = marked_primitive(ctx, node)
    api = found[0] if found else _traced_primitive(ctx, node)
    is_cell = api is None and _is_plain_cell(ctx, node)
    if (api is None and not is_cell) or api in _NESTING:
        return
    for strategy in strategies:
        if not (fault := _flatness(ctx, strategy) or (None if is_cell else _fault(ctx, strategy))):
            continue
        is_flat = (
            isinstance(strategy, ast.Tuple)
            and _flatness(ctx, strategy)
            and not any(entries(ctx, each) is not None for each in strategy.elts)
        )
        can_wrap = is_flat and TENSOR_INPUTS.get(api or "") == 1 and len(node.args) + len(node.keywords) == 1
        opening = Insertion(strategy.lineno, strategy.col_offset, "(")
        closing = Insertion(strategy.end_lineno or 0, strategy.end_col_offset or 0, ",)")
        yield Violation(strategy, fault, _FORM, [opening, closing] if can_wrap else ())
        return


def _traced_primitive(ctx: LintContext, node: ast.Call) -> str | None:
    values = ctx.facts.values(node.func.value) if isinstance(node.func, ast.Attribute) else None
    apis = sorted(map(str, values.details(Kind.OBJECT))) if values and values.are(Kind.OBJECT) else []
    return apis[0] if len(apis) == 1 and apis[0].startswith("ops.") else None


def _is_plain_cell(ctx: LintContext, node: ast.Call) -> bool:
    """Whether this is MindSpore's `Cell.shard`, rather than a method of the project's."""
    receiver = getattr(node.func, "value", None)
    if receiver is None or not receivers.is_cell(ctx, receiver):
        return False
    classes = receivers.own_classes(ctx, receiver)
    is_own = any(receivers.defines(ctx, cls, "shard") or None in ctx.facts.outside_bases(cls) for cls in classes)
    return not is_own and "nn.Cell" not in receivers.built_in_cells(ctx, receiver)


def _is_number(ctx: LintContext, node: ast.expr) -> bool:
    is_tuple = any(isinstance(each, ast.Tuple) for each in origins(ctx, node))
    return not is_tuple and ctx.facts.values(node).are(Kind.NUMBER, or_none=False)


def _flatness(ctx: LintContext, strategy: ast.expr) -> str | None:
    if any(_is_number(ctx, entry) for entry in entries(ctx, strategy) or ()):
        return f"the strategy `{shown(sole_origin(ctx, strategy))}` is flat: it needs a tuple for each input"
    return None


def _fault(ctx: LintContext, strategy: ast.expr) -> str | None:
    written = sole_origin(ctx, strategy)
    if isinstance(written, ast.List | ast.ListComp) or (
        isinstance(written, ast.Constant) and written.value is not None
    ):
        return f"the strategy `{shown(written)}` is not a tuple"
    for entry in entries(ctx, strategy) or ():
        inner = sole_origin(ctx, entry)
        if isinstance(inner, ast.List | ast.ListComp | ast.Constant):
            return f"`{shown(inner)}` stands where an input's tuple belongs"
        for split in entries(ctx, entry) or ():
            value, origin = constant(ctx, split), sole_origin(ctx, split)
            is_float = isinstance(origin, ast.BinOp) and isinstance(origin.op, ast.Div)
            if is_float or (value is not NOT_LITERAL and not (isinstance(value, int) and value > 0)):
                return f"the split `{shown(origin)}` is not a positive integer"
    return None

from __future__ import annotations

import ast
import itertools
from collections.abc import Iterator

from ..interface.linting import LintContext, Violation, lint
from ._cells import BATCH_NORMS, CONVOLUTIONS, cell_of_method
from ._origins import argument, constant

# The name that a layer's first parameter has, when nothing gives it a prefix.
_FIRST_NAMES = {
    **dict.fromkeys((CONVOLUTIONS - {"nn.Conv2dBnAct"}) | {"nn.Dense"}, "weight"),
    **dict.fromkeys(BATCH_NORMS | {"nn.GroupNorm", "nn.LayerNorm"}, "gamma"),
    "nn.Embedding": "embedding_table",
}
_HELP = "Give each parameter a name of its own."
_RENAMING = ("update_parameters_name", "_update_local_parameters_name")


@lint("MST407", ast.FunctionDef)
def duplicate_parameter_name(node: ast.FunctionDef, ctx: LintContext) -> Iterator[Violation]:
    """Two parameters of one cell get the same name.

    They are given it with `name=`, or belong to two layers of a cell with `auto_prefix=False`. A checkpoint of the
    cell then silently keeps one of them, and a `ParameterTuple` of both raises. MindSpore hides the fault if the cell
    becomes another's attribute, or is called, before that.

    Bad:
        class Net(nn.Cell):
            def __init__(self):
                super().__init__()
                self.scale = ms.Parameter(ops.ones(4), name="w")
                self.shift = ms.Parameter(ops.zeros(4), name="w")

    Good:
        class Net(nn.Cell):
            def __init__(self):
                super().__init__()
                self.scale = ms.Parameter(ops.ones(4), name="scale")
                self.shift = ms.Parameter(ops.zeros(4), name="shift")
    """
    is_possible = node.name == "__init__" and ("Parameter" in ctx.facts.text or "auto_prefix" in ctx.facts.text)
    if not (is_possible and cell_of_method(ctx, node)):
        return
    calls = sorted(ctx.facts.calls_in(node), key=lambda call: (call.lineno, call.col_offset))
    methods = [(getattr(call.func, "attr", None), call) for call in calls]
    if any(method in _RENAMING for method, _ in methods):
        return
    flags = [argument(call, None, "auto_prefix") for method, call in methods if method == "__init__"]
    lacks_prefix = any(constant(ctx, flag) is False for flag in flags)
    earlier: list[tuple[str, str, ast.Call]] = []
    for call in calls:
        api, attribute = ctx.called_api(call), _attribute(ctx, call)
        if api == "Parameter":
            given = argument(call, 1, "name")
            name = constant(ctx, given) if given else attribute
        else:
            name = _FIRST_NAMES.get(api or "") if lacks_prefix and attribute else None
        if not isinstance(name, str):
            continue
        rivals = [
            other for taken, held_as, other in earlier if taken == name and (held_as != attribute or not attribute)
        ]
        if rival := next((other for other in rivals if _both_run(ctx, other, call)), None):
            cause = "" if api == "Parameter" else "with `auto_prefix=False`, "
            yield Violation(call, f"{cause}the parameter name `{name}` is already given on line {rival.lineno}", _HELP)
        elif api == "Parameter" and not attribute and _is_repeated(ctx, call):
            yield Violation(call, f"every parameter that this loop makes is named `{name}`", _HELP)
        earlier.append((name, attribute or "", call))


def _attribute(ctx: LintContext, call: ast.Call) -> str | None:
    match ctx.facts.parent(call):
        case ast.Assign(targets=[ast.Attribute(value=owner, attr=name)]) if ctx.facts.self_class(owner):
            return name
    return None


def _path(ctx: LintContext, node: ast.AST) -> list[ast.AST]:
    """From the node up to its function."""
    found = [node]
    while not isinstance(found[-1], ast.FunctionDef) and (parent := ctx.facts.parent(found[-1])):
        found.append(parent)
    return found


def _both_run(ctx: LintContext, first: ast.Call, second: ast.Call) -> bool:
    """Whether one runs whenever the other does."""
    one, other = _branches(ctx, first), _branches(ctx, second)
    return one <= other or other <= one


def _branches(ctx: LintContext, call: ast.Call) -> set[tuple[ast.AST, bool]]:
    found: set[tuple[ast.AST, bool]] = set()
    for child, holder in itertools.pairwise(_path(ctx, call)):
        if isinstance(holder, ast.If | ast.Try):
            found.add((holder, child in holder.body))
        elif isinstance(holder, ast.IfExp):
            found.add((holder, child is holder.body))
    return found


def _is_repeated(ctx: LintContext, call: ast.Call) -> bool:
    is_named_in_place = isinstance(argument(call, 1, "name"), ast.Constant)
    return is_named_in_place and any(
        isinstance(each, ast.For | ast.ListComp | ast.GeneratorExp) for each in _path(ctx, call)
    )

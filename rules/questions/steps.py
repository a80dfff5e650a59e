"""Training steps run without torch's default device, so the code that they may reach names its devices."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from ..interface.analysis import Analysis

_DEEPEST = 3
_TRAINS = ("GradOperation", "TrainOneStepCell", "TrainOneStepWithLossScaleCell", "value_and_grad", "Model")


def names_devices(ctx: Analysis) -> bool:
    """Not a project with torch code of its own, which the converter leaves as it is."""
    return any(map(ctx.facts.mentions, _TRAINS)) and not ctx.facts.project_uses_torch


def may_run_in_step(ctx: Analysis, node: ast.AST, callers: frozenset[ast.AST] = frozenset()) -> bool:
    """Not at import, nor in a cell's constructor, which gets the default back, nor in what only those call."""
    facts = ctx.facts
    function = facts.enclosing_function(node)
    if function is None or function in callers:
        return False
    if not isinstance(function, ast.FunctionDef) or len(callers) > _DEEPEST:
        return True
    owner = facts.parent(function)
    if function.name == "__init__" and isinstance(owner, ast.ClassDef) and facts.is_cell(owner):
        return False
    uses = _all_uses(ctx, function, owner)
    return not uses or any(
        getattr(facts.parent(use), "func", None) is not use or may_run_in_step(ctx, use, callers | {function})
        for use in uses
    )


def _all_uses(ctx: Analysis, function: ast.FunctionDef, owner: ast.AST | None) -> Sequence[ast.AST]:
    """Nothing, if some may be out of sight."""
    facts, name = ctx.facts, function.name
    if isinstance(owner, ast.ClassDef):
        is_called_for_it = name in ("construct", "bprop") or name.startswith("__") or facts.is_reflected(name)
        return () if is_called_for_it or set(facts.outside_bases(owner)) != {"nn.Cell"} else facts.attributes(name)
    is_private = facts.is_script and not function.decorator_list and function in facts.nodes(ast.FunctionDef)
    return facts.named(ast.Name, name.__eq__) if is_private else ()

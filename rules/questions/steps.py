"""Training steps run without torch's default device, so the code that they may reach names its devices."""

from __future__ import annotations

import ast

from ..interface.analysis import Analysis

_TRAINS = ("GradOperation", "TrainOneStepCell", "TrainOneStepWithLossScaleCell", "value_and_grad", "Model")


def names_devices(ctx: Analysis) -> bool:
    """Not a project with torch code of its own, which the converter leaves as it is."""
    return any(map(ctx.facts.mentions, _TRAINS)) and not ctx.facts.project_uses_torch


def may_run_in_step(ctx: Analysis, node: ast.AST, callers: frozenset[ast.AST] = frozenset()) -> bool:
    """Not at import, in a cell's constructor, which gets the default back, or in what only those call in a script."""
    facts = ctx.facts
    function = facts.enclosing_function(node)
    if function is None or function in callers:
        return False
    owner = facts.parent(function)
    if not isinstance(function, ast.FunctionDef):
        return True
    if isinstance(owner, ast.ClassDef):
        return not (function.name == "__init__" and facts.is_cell(owner))
    if not facts.is_script or function.decorator_list:
        return True
    return any(
        getattr(facts.parent(use), "func", None) is not use or may_run_in_step(ctx, use, callers | {function})
        for use in facts.named(ast.Name, function.name.__eq__)
    )

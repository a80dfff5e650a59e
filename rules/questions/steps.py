"""Training steps run without torch's default device, so the code that they may reach names its devices."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from ..interface.facts import Facts

_DEEPEST = 3
_TRAINS = ("GradOperation", "TrainOneStepCell", "TrainOneStepWithLossScaleCell", "value_and_grad", "Model")
_LOADERS = ("import_module", "__import__", "exec", "exec_module", "load_module", "run_module", "run_path")


def names_devices(facts: Facts) -> bool:
    """Only where the converter sees and rewrites all the code that a step may reach."""
    is_open = facts.project_imports_unseen or any(map(facts.mentions, _LOADERS))
    return not is_open and any(map(facts.mentions, _TRAINS))


def lacks_default_device(node: ast.AST, facts: Facts) -> bool:
    return names_devices(facts) and _may_run_in_step(facts, node)


def _may_run_in_step(facts: Facts, node: ast.AST, callers: frozenset[ast.AST] = frozenset()) -> bool:
    """Not at import, nor in a cell's constructor, which gets the default back, nor in what only those call."""
    function = facts.enclosing_function(node)
    if function is None or function in callers:
        return False
    if not isinstance(function, ast.FunctionDef) or len(callers) > _DEEPEST:
        return True
    owner = facts.parent(function)
    if function.name == "__init__" and isinstance(owner, ast.ClassDef) and facts.is_cell(owner):
        return False
    uses = _all_uses(facts, function, owner)
    return not uses or any(
        getattr(facts.parent(use), "func", None) is not use or _may_run_in_step(facts, use, callers | {function})
        for use in uses
    )


def _all_uses(facts: Facts, function: ast.FunctionDef, owner: ast.AST | None) -> Sequence[ast.AST]:
    """Nothing, if some may be out of sight."""
    name = function.name
    if isinstance(owner, ast.ClassDef):
        is_called_for_it = name in ("construct", "bprop") or name.startswith("__") or facts.is_reflected(name)
        return () if is_called_for_it or set(facts.outside_bases(owner)) != {"nn.Cell"} else facts.attributes(name)
    is_private = facts.is_script and not function.decorator_list and function in facts.nodes(ast.FunctionDef)
    return facts.named(ast.Name, name.__eq__) if is_private else ()

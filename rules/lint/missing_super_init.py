from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from ..interface.linting import Insertion, LintContext, Violation, lint
from ..interface.values import Kind
from ..questions import names
from ..questions.receivers import defines
from ._cells import called_classes, cell_of_method, methods, parts

_HELP = "Call `super().__init__()` first."


@lint("MST408", ast.FunctionDef)
def missing_super_init(node: ast.FunctionDef, ctx: LintContext) -> Iterator[Violation]:
    """A cell's `__init__` does not call `super().__init__()`, or calls it too late.

    Assigning a layer, a parameter or a primitive before that call raises `AttributeError`, and so does calling the
    cell.

    Bad:
        class Net(nn.Cell):
            def __init__(self):
                self.dense = nn.Dense(4, 2)

    Good:
        class Net(nn.Cell):
            def __init__(self):
                super().__init__()
                self.dense = nn.Dense(4, 2)

    Fix:
        Adds the call, where the only base class is `nn.Cell`.
    """
    cls = cell_of_method(ctx, node) if node.name == "__init__" else None
    if cls is None or defines(ctx, cls, "clear"):  # metrics were once under `nn` too
        return
    bases = [ctx.facts.symbol(base) for each in ctx.facts.lineage(cls) for base in each.bases]
    if not any(str(api).startswith("nn.") for base in bases for api in base.details(Kind.API)):
        return  # a mixin, or a base that is out of sight
    own = [call for call in ctx.facts.calls_in(node) if _is_init(call)]
    if own:
        yield from _early_members(ctx, node, min(call.lineno for call in own))
    elif not any(map(_is_init, _calls_of_helpers(ctx, node))) and not _is_set_up_by_heir(ctx, cls):
        yield Violation(
            node,
            f"`{cls.name}.__init__` never calls `super().__init__()`, so MindSpore raises AttributeError",
            _HELP,
            _added_call(ctx, node) if [ctx.facts.api(base) for base in cls.bases] == ["nn.Cell"] else (),
        )


def _is_init(call: ast.Call) -> bool:
    return getattr(call.func, "attr", None) == "__init__"


def _calls_of_helpers(ctx: LintContext, init: ast.FunctionDef) -> Iterator[ast.Call]:
    """What the statements that only call a method or function go on to call, other than in building objects."""
    for statement in init.body:
        if isinstance(statement, ast.Expr):
            found = parts(ctx, statement.value)
            yield from (call for call in found if getattr(ctx.facts.enclosing_function(call), "name", "") != "__init__")


def _is_set_up_by_heir(ctx: LintContext, cls: ast.ClassDef) -> bool:
    """A subclass that calls several `__init__` methods by name may call that of `Cell` itself."""
    inits = [init for each in ctx.facts.relatives(cls) if each is not cls for init in methods(ctx, each, "__init__")]
    return any(sum(map(_is_init, ctx.facts.calls_in(init))) > 1 for init in inits)


def _early_members(ctx: LintContext, init: ast.FunctionDef, line: int) -> Iterator[Violation]:
    for statement in (each for each in init.body if each.lineno < line):
        match statement:
            case ast.Assign(targets=[ast.Attribute() as target], value=ast.Call() as call):
                if ctx.facts.self_class(target.value) and _needs_registering(ctx, call):
                    message = f"assigning `{target.attr}` before `super().__init__()` raises AttributeError"
                    yield Violation(target, message, _HELP)


def _needs_registering(ctx: LintContext, call: ast.Call) -> bool:
    api = ctx.called_api(call) or ""
    is_built_in = api == "Parameter" or (api.startswith(("nn.", "ops.")) and names.is_class(api))
    return is_built_in or any(map(ctx.facts.is_cell, called_classes(ctx, call)))


def _added_call(ctx: LintContext, init: ast.FunctionDef) -> list[Insertion]:
    """A new line above the first statement after the docstring, if that starts its line."""
    body = init.body[1:] if ast.get_docstring(init) is not None else init.body
    if not body or hasattr(body[0], "decorator_list"):
        return []
    line, column = ctx.facts.lines[body[0].lineno - 1], body[0].col_offset
    if line[:column].strip():
        return []
    newline = re.findall(r"\r\n|\r|\n", ctx.facts.lines[init.lineno - 1])[0]
    return [Insertion(body[0].lineno, 0, f"{line[:column]}super().__init__(){newline}")]

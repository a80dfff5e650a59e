from __future__ import annotations

import ast
from collections.abc import Iterator

from ..interface.linting import LintContext, Violation, lint
from ..questions.nodes import walk
from ..questions.receivers import is_tensor
from ._cells import DROPOUTS, WEIGHTED, called_classes, drops_values, has_weights
from ._origins import argument, constant, method_call, shown


@lint("MST405", ast.FunctionDef)
def layer_built_in_construct(node: ast.FunctionDef, ctx: LintContext) -> Iterator[Violation]:
    """A layer with weights, or a dropout, is built while `construct` runs.

    PyNative mode draws new weights in every call, and no optimizer or checkpoint knows them. A new layer also starts
    in inference mode, so a dropout built here drops nothing. Layers without state, such as `nn.ReLU()`, are fine.

    Bad:
        class Net(nn.Cell):
            def construct(self, x):
                return nn.Dense(4, 2)(x)

    Good:
        class Net(nn.Cell):
            def __init__(self):
                super().__init__()
                self.dense = nn.Dense(4, 2)

            def construct(self, x):
                return self.dense(x)
    """
    if not (ctx.facts.reaches_mindspore and ctx.facts.in_construct(node.body[0])):
        return
    for call in ctx.facts.calls_in(node):
        api, name = ctx.called_api(call), shown(call.func)
        cells = [] if api else [cls for cls in called_classes(ctx, call) if ctx.facts.is_cell(cls)]
        if api in DROPOUTS and drops_values(ctx, call) and not method_call(ctx, call, "set_train"):
            message = f"`{name}` is built in every call, so it is never in training mode and drops nothing"
        elif (api in WEIGHTED and _is_for_training(ctx, call)) or any(has_weights(ctx, cls) for cls in cells):
            message = f"`{name}` is built in every call, so its weights are never trained or saved"
        else:
            continue
        if not _is_built_once(ctx, call):
            yield Violation(call, message, "Build it in `__init__`, and keep it as an attribute.")


def _is_for_training(ctx: LintContext, call: ast.Call) -> bool:
    """A parameter that wraps a computed value is scratch space, and a layer that is given its weights a filter."""
    if ctx.called_api(call) != "Parameter":
        given = argument(call, None, "weight_init")
        return (
            given is None or isinstance(given, ast.Constant) or ctx.facts.api(getattr(given, "func", given)) is not None
        )
    names = [each for data in call.args[:1] for each in walk(data) if isinstance(each, ast.Name | ast.Attribute)]
    is_computed = any(is_tensor(ctx, each) and not _gives_size(ctx, each) for each in names)
    return not is_computed and constant(ctx, argument(call, 2, "requires_grad")) is not False


def _gives_size(ctx: LintContext, tensor: ast.expr) -> bool:
    return getattr(ctx.facts.parent(tensor), "attr", None) in ("dtype", "shape")


def _is_built_once(ctx: LintContext, call: ast.Call) -> bool:
    """As in `if self.head is None: self.head = nn.Dense(...)`."""
    statement = ctx.facts.parent(call)
    is_kept = isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Attribute)
    return is_kept and statement is not None and isinstance(ctx.facts.parent(statement), ast.If)

from __future__ import annotations

import ast
from collections.abc import Iterator

from ..interface.linting import LintContext, Violation, lint
from ..questions.receivers import built_in_cells, defines, is_cell, own_classes
from ._habits import is_patched, tensor_member

_GRADIENTS = "Take gradients with `ms.value_and_grad`, and call the optimizer with them."
_DEVICE = "Drop it: `ms.set_device` chooses the device."
OF_TENSORS = {"backward": _GRADIENTS, "cpu": _DEVICE, "cuda": _DEVICE, "detach": "Use `ops.stop_gradient`."}
OF_CELLS = {
    "add_module": "Use `insert_child_to_cell`.",
    "children": "Use `cells()`.",
    "cpu": _DEVICE,
    "cuda": _DEVICE,
    "eval": "Use `set_train(False)`.",
    "forward": "Call the cell itself, or its `construct`.",
    "modules": "Use `cells_and_names()`.",
    "named_children": "Use `name_cells()`.",
    "named_modules": "Use `cells_and_names()`.",
    "named_parameters": "Use `parameters_and_names()`.",
    "parameters": "Use `trainable_params()` or `get_parameters()`.",
    "step": _GRADIENTS,
    "train": "Use `set_train()`.",
    "zero_grad": "Drop it: gradients do not accumulate in MindSpore.",
}


@lint("MST803", *(f".{name}" for name in OF_TENSORS | OF_CELLS))
def torch_method(node: ast.Call, ctx: LintContext) -> Iterator[Violation]:
    """A tensor, a cell or an optimizer is asked for a method that only torch's has.

    `x.detach()`, `loss.backward()`, `net.eval()`, `net.parameters()` and `optimizer.step()` raise `AttributeError`.

    Bad:
        net = nn.Dense(4, 4).eval()

    Good:
        net = nn.Dense(4, 4).set_train(False)
    """
    method = node.func
    if not isinstance(method, ast.Attribute):
        return
    if method.attr in OF_TENSORS and tensor_member(ctx, node):
        yield Violation(node, f"MindSpore's tensors have no method `{method.attr}`", OF_TENSORS[method.attr])
    elif method.attr in OF_CELLS and _cell_lacks(ctx, method) and not ctx.facts.is_guarded(node):
        yield Violation(node, f"MindSpore's cells have no method `{method.attr}`", OF_CELLS[method.attr])


def _cell_lacks(ctx: LintContext, method: ast.Attribute) -> bool:
    if not is_cell(ctx, method.value) or is_patched(ctx, method.attr):
        return False
    if "nn.Cell" in built_in_cells(ctx, method.value) and ctx.facts.definers(method.attr):
        return False  # it may be any of the project's
    return not any(
        defines(ctx, cls, method.attr) or defines(ctx, cls, "__getattr__") or None in ctx.facts.outside_bases(cls)
        for cls in own_classes(ctx, method.value)
    )

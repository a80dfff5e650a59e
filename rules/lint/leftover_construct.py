from __future__ import annotations

import ast
from collections.abc import Iterator

from ..interface.linting import LintContext, Violation, lint
from ..questions.receivers import defines

_MODULES = ("torch.nn.", "mstorch.runtime.Module", "mstorch.runtime.nn.")


@lint("MST101", ast.FunctionDef)
def leftover_construct(node: ast.FunctionDef, ctx: LintContext) -> Iterator[Violation]:
    """A torch module defines `construct` but no `forward`.

    torch never calls `construct`, so calling the module raises `NotImplementedError`.

    Bad:
        import torch

        class Net(torch.nn.Module):
            def construct(self, x):
                return x * 2

    Good:
        import torch

        class Net(torch.nn.Module):
            def forward(self, x):
                return x * 2
    """
    cls = ctx.facts.parent(node)
    if node.name != "construct" or not isinstance(cls, ast.ClassDef) or not is_torch_module(ctx, cls):
        return
    is_called = any(
        ctx.facts.self_class(each.value) in ctx.facts.relatives(cls) for each in ctx.facts.attributes("construct")
    )
    is_aliased = any(ctx.facts.enclosing_class(each) is cls for each in ctx.facts.uses("construct"))
    has_own_forward = any(getattr(each, "name", None) == "forward" for each in cls.body)
    if not (is_called or is_aliased or has_own_forward or defines(ctx, cls, "__call__")):
        yield Violation(node, f"torch never calls `{cls.name}.construct`", "Rename it to `forward`.")


def is_torch_module(ctx: LintContext, cls: ast.ClassDef) -> bool:
    return any(ctx.external(base).startswith(_MODULES) for each in ctx.facts.lineage(cls) for base in each.bases)

from __future__ import annotations

import ast
from collections.abc import Iterator

from ..interface.linting import LintContext, Violation, lint
from ..questions.receivers import is_tensor, own_classes
from ._cells import is_lazy_inline
from ._origins import classes_of, shown


@lint("MST613", ast.Assign, ast.AugAssign)
def lazy_inline_cell_changed(node: ast.Assign | ast.AugAssign, ctx: LintContext) -> Iterator[Violation]:
    """An attribute that `construct` reads is set on a `lazy_inline` cell after its `__init__`.

    Instances with equal constructor arguments share one graph, so in graph mode all of them silently use one
    instance's value.

    Bad:
        class Block(nn.Cell):
            @ms.lazy_inline(policy="front")
            def __init__(self, scale=1.0):
                super().__init__()
                self.scale = scale

            def construct(self, x):
                return x * self.scale

        first, second = Block(), Block()
        second.scale = 3.0

    Good:
        class Block(nn.Cell):
            @ms.lazy_inline(policy="front")
            def __init__(self, scale=1.0):
                super().__init__()
                self.scale = scale

            def construct(self, x):
                return x * self.scale

        first, second = Block(), Block(scale=3.0)
    """
    if not ctx.facts.mentions("lazy_inline"):
        return
    for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
        member = target
        while isinstance(member, ast.Attribute) and not ctx.facts.self_class(member.value):
            classes = classes_of(ctx, member.value) or own_classes(ctx, member.value)
            if cls := next(
                (each for each in classes if is_lazy_inline(ctx, each) and _reads(ctx, each, target, member)), None
            ):
                message = (
                    f"`{shown(target)}` is set after `__init__`, but equal instances of `{cls.name}` share one graph"
                )
                yield Violation(target, message, "Pass the value to the constructor.")
                break
            member = member.value


def _reads(ctx: LintContext, cls: ast.ClassDef, target: ast.expr, member: ast.Attribute) -> bool:
    """Whether the graph depends on what is set. A pipeline stage is meant to be set from outside."""
    owners = ctx.facts.lineage(cls)
    reads = [each for each in ctx.facts.attributes(member.attr) if ctx.facts.self_class(each.value) in owners]
    is_setting = getattr(target, "attr", "") not in ("pipeline_stage", "pipeline_segment", "requires_grad")
    return is_setting and any(map(ctx.facts.in_construct, reads)) and not is_tensor(ctx, member)

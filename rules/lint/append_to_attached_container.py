from __future__ import annotations

import ast
from collections.abc import Iterator

from ..interface.linting import LintContext, Violation, lint
from ._cells import has_weights
from ._origins import origins


@lint("MST411", ".append", default=False)
def append_to_attached_container(node: ast.Call, ctx: LintContext) -> Iterator[Violation]:
    """A layer is appended to a `CellList` or `SequentialCell` that is already an attribute.

    Its parameters are named `0.weight`, without the attribute's prefix. They collide with those of a second such
    container, and a checkpoint keeps one of each. The names are mended if the cell later becomes another's attribute,
    which is common, so the rule is off by default.

    Bad:
        class Net(nn.Cell):
            def __init__(self):
                super().__init__()
                self.layers = nn.CellList()
                self.layers.append(nn.Dense(4, 4))

    Good:
        class Net(nn.Cell):
            def __init__(self):
                super().__init__()
                self.layers = nn.CellList([nn.Dense(4, 4)])
    """
    container = getattr(node.func, "value", None)
    if not (isinstance(container, ast.Attribute) and ctx.facts.self_class(container.value) and node.args):
        return
    apis = {ctx.called_api(each) if isinstance(each, ast.Call) else None for each in origins(ctx, container)}
    if apis <= {"nn.CellList", "nn.SequentialCell"} and any(
        has_weights(ctx, each) for each in origins(ctx, node.args[0])
    ):
        yield Violation(
            node,
            f"the parameters of a layer appended here lack the prefix `{container.attr}.`",
            "Fill a list first, and assign the container last.",
        )

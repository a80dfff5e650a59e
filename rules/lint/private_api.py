from __future__ import annotations

import ast
from collections.abc import Iterator

from ..interface.linting import LintContext, Violation, lint
from ._paths import follow, is_private, uses


@lint("MST702", ast.Import, ast.ImportFrom)
def private_api(node: ast.Import | ast.ImportFrom, ctx: LintContext) -> Iterator[Violation]:
    """A private module or name of MindSpore is used.

    Underscored names change between versions without notice, and few of them convert.

    Bad:
        from mindspore.parallel._utils import _get_device_num

        devices = _get_device_num()

    Good:
        import mindspore as ms

        devices = ms.get_auto_parallel_context("device_num")
    """
    reported = set()
    for imported, longer in uses(ctx, node):
        for use in [imported] if is_private(follow(imported)[0][-1]) else longer:
            path, exists = follow(use)
            name = ".".join(path)
            if exists and is_private(path[-1]) and (use is not imported or name not in reported):
                reported.add(name)
                yield Violation(use.site, f"`{name}` is private to MindSpore", "Use a documented API.")

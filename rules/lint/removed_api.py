from __future__ import annotations

import ast
from collections.abc import Iterator

from ..interface.linting import LintContext, Violation, lint
from ._paths import follow, uses


@lint("MST701", ast.Import, ast.ImportFrom)
def removed_api(node: ast.Import | ast.ImportFrom, ctx: LintContext) -> Iterator[Violation]:
    """A module or name does not exist in MindSpore 2.10.

    It was removed, has moved or is misspelt, and raises `AttributeError` or `ImportError`. The names were recorded
    from MindSpore 2.10 itself. Uses in a `try` or behind a version check are not flagged. Many such names still
    convert, so this is reported apart from MST201.

    Bad:
        resize = nn.ResizeBilinear()

    Good:
        resize = nn.Upsample(scale_factor=2.0, mode="bilinear", recompute_scale_factor=True)
    """
    reported = set()
    for imported, longer in uses(ctx, node):
        for use in longer if follow(imported)[1] else [imported]:
            path, exists = follow(use)
            name = ".".join(path)
            if not exists and not ctx.facts.is_guarded(use.site) and (use is not imported or name not in reported):
                reported.add(name)
                yield Violation(
                    use.site, f"MindSpore 2.10 has no `{name}`", "Use its successor, or test the version first."
                )

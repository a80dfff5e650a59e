"""Members of datasets that the runtime lacks."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from ..interface.analysis import Analysis
from ..interface.checking import check, unsupported
from ..interface.findings import Code, Finding
from ..interface.values import Kind
from ..questions.members import UNSUPPORTED_DATASET_MEMBERS
from ..questions.receivers import is_told_by_name


@check(ast.Attribute, named=UNSUPPORTED_DATASET_MEMBERS)
def dataset_member(node: ast.Attribute, ctx: Analysis) -> Iterator[Finding]:
    classes = map(str, ctx.facts.values(node.value).details(Kind.OBJECT))
    is_dataset = any(api.startswith("dataset.") and api.endswith("Dataset") for api in classes)
    if (is_dataset and isinstance(node.ctx, ast.Load)) or is_told_by_name(ctx, node):
        yield unsupported(f"dataset.Dataset.{node.attr}", node, Code.UNSUPPORTED_MEMBER)

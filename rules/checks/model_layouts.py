from __future__ import annotations

import ast
from collections.abc import Iterator

from ..interface.analysis import Analysis
from ..interface.checking import check, unsupported
from ..interface.findings import Code, Finding


@check(ast.Attribute, named=("infer_predict_layout", "infer_train_layout"))
def model_layout(node: ast.Attribute, ctx: Analysis) -> Iterator[Finding]:
    """`Model` has no compiler to ask for a layout. No other library has these names."""
    if not ctx.facts.definers(node.attr):
        yield unsupported(f"train.Model.{node.attr}", node, Code.UNSUPPORTED_MEMBER)

from __future__ import annotations

import ast
from collections.abc import Iterator

from ..analysis import Analysis
from ..checking import check, finding
from ..findings import Code, Finding


@check(ast.Call)
def export_for_ascend(node: ast.Call, ctx: Analysis) -> Iterator[Finding]:
    """`export` has no counterpart for the AIR format."""
    is_air = any(each.arg == "file_format" and getattr(each.value, "value", None) == "AIR" for each in node.keywords)
    if is_air and ctx.facts.api(node.func) == "export":
        yield finding(Code.UNSUPPORTED_API, "only Ascend's tools read the AIR format; export MINDIR or ONNX", node)

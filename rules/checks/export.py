from __future__ import annotations

import ast
from collections.abc import Iterator

from ..interface.analysis import Analysis
from ..interface.checking import check, finding
from ..interface.findings import Code, Finding
from ..interface.sites import api_calls


@check(ast.Call, at=api_calls)
def export_for_ascend(node: ast.Call, ctx: Analysis) -> Iterator[Finding]:
    """`export` has no counterpart for the AIR format."""
    formats = (getattr(each.value, "value", None) for each in node.keywords if each.arg == "file_format")
    if ctx.facts.api(node.func) == "export" and "AIR" in formats:
        yield finding(Code.UNSUPPORTED_API, "only Ascend's tools read the AIR format; export MINDIR or ONNX", node)

"""MindSpore names that no table lists, or whose meaning depends on the dialect."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from ..interface.analysis import Analysis
from ..interface.checking import check, finding, unsupported
from ..interface.findings import Code, Finding
from ..interface.sites import api_calls, api_names
from ..questions.catalog import catalog
from ..questions.lowering import dialect_warnings
from ..questions.receivers import is_called
from ..questions.twin_layers import is_told_from_twin
from .import_probes import is_unreached

# Where only the type matters, these are torch's own classes.
_TORCH_TYPES = {"Tensor": "torch.Tensor", "nn.Cell": "nn.Module"}
_ANNOTATIONS = {**_TORCH_TYPES, "Parameter": "nn.Parameter", "Type": "torch.dtype", "common.dtype": "torch.dtype"}


def mentioned_api(ctx: Analysis, node: ast.Name | ast.Attribute) -> str | None:
    """The API that `node` reads, unless it is called or is the start of a longer name."""
    api = ctx.facts.api(node)
    if api is None or not isinstance(node.ctx, ast.Load) or is_called(ctx, node):
        return None
    parent = ctx.facts.parent(node)
    return None if isinstance(parent, ast.Attribute) and ctx.facts.api(parent) is not None else api


def annotation_type(api: str) -> str | None:
    api = catalog().canonical(api)
    return _ANNOTATIONS.get(api) or catalog().stock_classes.get(api)


def plain_type(ctx: Analysis, api: str, node: ast.AST) -> str | None:
    """torch's class, where `node` is an annotation or a type test."""
    api, holder = catalog().canonical(api), ctx.facts.parent(node)
    while isinstance(holder, ast.Tuple | ast.List | ast.Subscript | ast.BinOp):
        node, holder = holder, ctx.facts.parent(holder)
    if node in (getattr(holder, "annotation", None), getattr(holder, "returns", None)):
        return annotation_type(api)
    if isinstance(holder, ast.Call) and holder.args[1:] == [node] and ctx.facts.is_builtin(holder.func, "isinstance"):
        return None if is_told_from_twin(ctx, api) else _TORCH_TYPES.get(api) or catalog().stock_classes.get(api)
    if isinstance(holder, ast.Compare) and api in ("Tensor", "Parameter"):  # `type(x) is Tensor`
        return _ANNOTATIONS[api]
    return None


def dialect_findings(ctx: Analysis, api: str, call: ast.Call) -> Iterator[Finding]:
    for warning in dialect_warnings(ctx, catalog().canonical(api), call):
        dialect = str(ctx.dialect).replace("PyNative", "graph") if ctx.in_graph(call) else ctx.dialect
        yield finding(Code.DIALECT, f"{warning.rstrip('.')}; converted for {dialect}", call, api)


@check(ast.Call, at=api_calls)
def api_call(node: ast.Call, ctx: Analysis) -> Iterator[Finding]:
    if (api := ctx.facts.api(node.func)) is not None:
        yield from dialect_findings(ctx, api, node)
        if not catalog().knows(api):
            yield unsupported(api, node)


@check(ast.Name, ast.Attribute, at=api_names)
def api_mention(node: ast.Name | ast.Attribute, ctx: Analysis) -> Iterator[Finding]:
    api = ctx.facts.api(node)
    if api and not catalog().knows(api) and mentioned_api(ctx, node) and not plain_type(ctx, api, node):
        yield unsupported(api, node)


@check(ast.Import, ast.ImportFrom)
def kept_import(node: ast.Import | ast.ImportFrom, ctx: Analysis) -> Iterator[Finding]:
    """An import is dropped and its uses are reported, unless other code needs the name."""
    for alias in node.names:
        imported = ctx.facts.imported_api(alias)
        if imported and imported.keep_name and not catalog().knows(imported.api) and not is_unreached(ctx, node, alias):
            yield unsupported(imported.api, alias)

"""Say what the MindSpore API at a place becomes in torch, and how it differs."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import NamedTuple

from ...rules.checks.tensor_methods import method_call
from ...rules.discovery import lint_rules
from ...rules.interface.analysis import Analysis
from ...rules.questions import names
from ...rules.questions.catalog import catalog
from ...rules.questions.receivers import is_cell
from ..index.facts import FileFacts
from ..stack import with_deep_stack
from .documents import Load
from .engine import Job, surveyed

_MOST_FORMS = 4
_Named = ast.Name | ast.Attribute | ast.alias


class Hover(NamedTuple):
    markdown: str
    start: int  # in UTF-8 bytes, as in `ast`
    end: int


def hover(job: Job, load: Load, line: int, offset: int) -> Hover | None:
    """In the job's one file. None also if that does not parse."""
    return with_deep_stack(lambda: _hover(job, load, line, offset))


def _hover(job: Job, load: Load, line: int, offset: int) -> Hover | None:
    (path,) = job.targets
    workspace = surveyed(job, lambda each: load(job.root / each, each))
    if path not in workspace.reaching:
        return None
    index = workspace.index(next(project for project in workspace.projects() if path in project))
    ctx = Analysis(FileFacts(index, index.project.modules[path]), workspace.dialect)
    nodes: list[_Named] = [*ctx.facts.nodes(ast.Name), *ctx.facts.nodes(ast.Attribute), *ctx.facts.nodes(ast.alias)]
    node = next((each for each in nodes if each.end_lineno == line and offset in _span(each)), None)
    api = _api(ctx, node) if node else None
    index.release()
    return (
        Hover("\n\n".join(_paragraphs(api)), _span(node).start, _span(node).stop) if node and api is not None else None
    )


def _span(node: _Named) -> range:
    end = node.end_col_offset or 0
    return range(end - len(node.attr.encode()) if isinstance(node, ast.Attribute) else node.col_offset, end)


def _api(ctx: Analysis, node: _Named) -> str | None:
    if isinstance(node, ast.alias):
        return imported.api if (imported := ctx.facts.imported_api(node)) else None
    if (api := ctx.facts.api(node)) is not None or isinstance(node, ast.Name):
        return api
    if catalog().knows(f"Cell.{node.attr}") and is_cell(ctx, node.value):
        return f"Cell.{node.attr}"
    call = ctx.facts.parent(node)
    method = method_call(ctx, call) if isinstance(call, ast.Call) and call.func is node else None
    return method.api if method else None


def _paragraphs(api: str) -> Iterator[str]:
    tables, title = catalog(), f"**{names.public_name(f'nn.{api}' if api.startswith('Cell.') else api)}**"
    if not tables.knows(api):
        yield f"{title} does not convert. It leaves a TODO, and raises an error if it runs."
        return
    api = tables.canonical(api)
    runtime = names.runtime_path(api).replace("mst.Cell.", "mst.Module.")
    if lowerings := tables.lowerings.get(api, [])[:_MOST_FORMS]:
        yield f"{title} becomes plain torch where the call shows that this is exact:"
        forms = (f"{each.source}\n    -> {each.template or 'the same call'}" for each in lowerings)
        yield "```python\n{}\n```".format("\n".join(forms))
        yield f"Elsewhere it becomes `{tables.values.get(api, runtime)}`, which keeps MindSpore's meaning."
    elif api in tables.values:
        yield f"{title} becomes `{tables.values[api]}`."
    else:
        yield f"{title} becomes `{runtime}`, which keeps MindSpore's meaning on torch's tensors."
    yield from tables.notes.get(api, ())
    for variant in tables.variants.get(api, ()):
        dialects = [f"before MindSpore {'.'.join(map(str, variant.before))}"] * any(variant.before)
        dialects += ["in graph mode"] * variant.in_graph_mode
        yield from [f"Its meaning {' and '.join(dialects)} becomes `mst.{variant.target}`."] * bool(variant.target)
        yield from [f"{variant.warning.rstrip('.')}."] if variant.warning else ()
    for rule in lint_rules().values():
        if api in rule.triggers:
            yield f"{rule.code}: {rule.sections['Summary']} {' '.join(rule.sections['Details'].split())}"

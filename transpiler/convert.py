"""Convert Python source in memory: check and rewrite one project at a time."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath

import libcst as cst

from ..rules.context import Context
from ..rules.findings import Code, Finding, Tier
from .alignment import realign
from .deepspeed import ZERO_INIT, convert_deepspeed
from .index.facts import FileFacts, Index
from .index.project import Module
from .preamble import add_imports
from .source import Source, parse
from .stack import with_deep_stack
from .walk import Walk
from .workspace import Checked, Options, Workspace, internal_error

__all__ = ["Conversion", "Converted", "Options", "convert_sources"]
_UNSUPPORTED = (Code.UNSUPPORTED_API, Code.UNSUPPORTED_MEMBER)


@dataclass
class Converted:
    path: PurePosixPath
    source: Source | None = None
    text: str | None = None  # None: the file needs no change, or could not be converted
    findings: list[Finding] = field(default_factory=list)
    uses: Counter[tuple[str, Tier]] = field(default_factory=Counter)


class Conversion(Workspace):
    def results(self) -> Iterator[Converted]:
        """Call `survey` first."""
        yield from (Converted(path, findings=[finding]) for path, finding in self.unreadable.items())
        for project in self.projects():
            if self.reaching.isdisjoint(project):
                yield from map(self._with_deepspeed, map(Converted, project))
            else:
                yield from map(self._with_deepspeed, self._project(self.index(project)))

    def _with_deepspeed(self, result: Converted) -> Converted:
        if not self.surveys[result.path].uses_deepspeed or any(x.code.severity == "error" for x in result.findings):
            return result
        source = result.source or self._read(result.path)
        found = with_deep_stack(lambda: convert_deepspeed(source.text))  # its findings have the source's lines
        text = with_deep_stack(lambda: convert_deepspeed(result.text).text if result.text else found.text)
        result.uses.update((api, Tier.RUNTIME if api == ZERO_INIT else Tier.UNSUPPORTED) for api in found.apis)
        findings = sorted([*result.findings, *found.findings], key=lambda each: (each.line, each.column))
        return Converted(result.path, source, text, findings, result.uses)

    def _project(self, index: Index) -> Iterator[Converted]:
        checked, failed = with_deep_stack(lambda: self.check(index, index.project.modules))
        yield from (Converted(path, findings=[finding]) for path, finding in failed.items())
        for module, found in checked.items():
            yield with_deep_stack(lambda: self._file(index, module, found))  # noqa: B023 (called at once)

    def _file(self, index: Index, module: Module, found: Checked) -> Converted:
        source = module.source
        ctx = Context(FileFacts(index, module), self.dialect, self.options.lower)
        try:
            text = self._rewrite(ctx, module, found)
        except cst.ParserSyntaxError as error:
            finding = Finding(
                error.raw_line, error.raw_column + 1, Code.UNREADABLE, "uses syntax that libcst cannot parse"
            )
            return Converted(source.path, findings=[finding])
        except Exception as error:  # a fault in a rule costs this one file
            return Converted(source.path, findings=[internal_error(error, getattr(ctx.origin, "lineno", 1))])
        findings = [finding for each in found.values() for finding in each]
        ctx.uses.update((each.api, Tier.UNSUPPORTED) for each in findings if each.api and each.code in _UNSUPPORTED)
        findings = sorted(set(findings), key=lambda each: (each.line, each.column, each.message))
        return Converted(source.path, source, text, findings, ctx.uses)

    def _rewrite(self, ctx: Context, module: Module, found: Checked) -> str | None:
        before = cst.parse_module(module.source.text)
        after = Walk(ctx, module.tree, found).visit(before)
        if after is before:
            return None
        text: str = after.code
        if module.source.text.endswith("\r") and not text.endswith("\r"):  # libcst drops it
            text += "\r"
        tree = parse(text)
        text = realign(module.source.text, text)
        own_packages = {
            name for name in _imported_packages(tree) if self.layout.find(module.source.path, name) is not None
        }
        return add_imports(text, tree, ctx, before.default_newline, own_packages)


def _imported_packages(tree: ast.Module) -> set[str]:
    modules = [getattr(each, "module", None) for each in tree.body if isinstance(each, ast.ImportFrom)]
    modules += [each.names[0].name for each in tree.body if isinstance(each, ast.Import)]
    return {module.partition(".")[0] for module in modules if module}


def convert_sources(texts: dict[str, str], options: Options | None = None) -> dict[str, Converted]:
    """Convert a tree that is given as texts by relative path."""
    conversion = Conversion(
        map(PurePosixPath, texts), lambda path: Source(path, texts[str(path)]), options or Options()
    )
    conversion.survey()
    return {str(result.path): result for result in conversion.results()}

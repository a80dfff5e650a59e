"""Convert Python source in memory: survey every file, then index and rewrite one project at a time."""

from __future__ import annotations

import ast
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import TypeVar

import libcst as cst

from ..rules.context import Context
from ..rules.dialect import Dialect, Mode
from ..rules.findings import Code, Finding, Tier
from .alignment import realign
from .index.facts import FileFacts, Index
from .index.project import Module
from .layout import Layout
from .preamble import add_imports
from .source import Source, UnreadableSourceError, parse
from .survey import Survey, infer_dialect, projects, reaching_mindspore, survey
from .walk import Walk

_T = TypeVar("_T")
_STACK_BYTES = 512 << 20
_RECURSION_LIMIT = 50_000


@dataclass(frozen=True)
class Options:
    version: tuple[int, int] | None = None
    mode: Mode | None = None
    lower: bool = True


@dataclass
class Converted:
    path: PurePosixPath
    source: Source | None = None
    text: str | None = None  # None: the file needs no change, or could not be converted
    findings: list[Finding] = field(default_factory=list)
    uses: Counter[tuple[str, Tier]] = field(default_factory=Counter)


def with_deep_stack(function: Callable[[], _T]) -> _T:
    """A chain of a thousand additions is a tree a thousand nodes deep, and libcst recurses."""
    limit, size = sys.getrecursionlimit(), threading.stack_size(_STACK_BYTES)
    sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
    try:
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(function).result()
    finally:
        sys.setrecursionlimit(limit)
        threading.stack_size(size)


class Conversion:
    """The Python files of one tree. `read` is called twice for a file, so that only one project is in memory."""

    def __init__(
        self,
        paths: Iterable[PurePosixPath],
        read: Callable[[PurePosixPath], Source],
        options: Options,
        root_name: str = "",
    ) -> None:
        self._paths, self._read, self._options = sorted(paths), read, options
        self._layout = Layout(self._paths, root_name)
        self._surveys: dict[PurePosixPath, Survey] = {}
        self._unreadable: list[Converted] = []
        self.dialect = Dialect()
        self.dialect_reasons: list[str] = []

    def survey(self, advance: Callable[[], None] = lambda: None) -> None:
        for path in self._paths:
            with_deep_stack(lambda: self._survey_file(path))  # noqa: B023 (called at once)
            advance()
        self.dialect, self.dialect_reasons = infer_dialect(self._surveys, self._options.version, self._options.mode)

    def _survey_file(self, path: PurePosixPath) -> None:
        try:
            self._surveys[path] = survey(self._read(path).parse(), path, self._layout)
        except UnreadableSourceError as error:
            self._unreadable.append(Converted(path, findings=[error.finding]))

    def results(self) -> Iterator[Converted]:
        yield from self._unreadable
        reaching = reaching_mindspore(self._surveys)
        imported = {other for path, each in self._surveys.items() for other in each.imports - {path}}
        for group in projects(self._surveys):
            if reaching.isdisjoint(group):
                yield from map(Converted, group)
            else:
                yield from self._project(group, reaching, imported)

    def _project(
        self, group: list[PurePosixPath], reaching: set[PurePosixPath], imported: set[PurePosixPath]
    ) -> Iterator[Converted]:
        def load(path: PurePosixPath) -> Module:
            source = self._read(path)
            return Module(source, source.parse(), self._surveys[path].uses_torch, path in reaching, path in imported)

        index = with_deep_stack(lambda: Index(map(load, group), self._layout))
        for module in index.project.modules.values():
            yield with_deep_stack(lambda: self._file(index, module))  # noqa: B023 (called at once)

    def _file(self, index: Index, module: Module) -> Converted:
        source = module.source
        ctx = Context(FileFacts(index, module), self.dialect, self._options.lower)
        try:
            text = self._rewrite(ctx, module)
        except cst.ParserSyntaxError as error:
            finding = Finding(
                error.raw_line, error.raw_column + 1, Code.UNREADABLE, "uses syntax that libcst cannot parse"
            )
            return Converted(source.path, findings=[finding])
        except Exception as error:  # a fault in a rule costs this one file
            message = f"mstorch failed on this file ({type(error).__name__}: {error}); please report it"
            return Converted(
                source.path, findings=[Finding(getattr(ctx.origin, "lineno", 1), 1, Code.INTERNAL_ERROR, message)]
            )
        findings = sorted(set(ctx.findings), key=lambda each: (each.line, each.column, each.message))
        return Converted(source.path, source, text, findings, ctx.uses)

    def _rewrite(self, ctx: Context, module: Module) -> str | None:
        before = cst.parse_module(module.source.text)
        after = Walk(ctx, module.tree).visit(before)
        if after is before:
            return None
        text: str = after.code
        if module.source.text.endswith("\r") and not text.endswith("\r"):  # libcst drops it
            text += "\r"
        tree = parse(text)
        text = realign(module.source.text, text)
        own_packages = {
            name for name in _imported_packages(tree) if self._layout.find(module.source.path, name) is not None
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

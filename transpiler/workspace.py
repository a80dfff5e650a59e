"""The Python files of one tree: survey them all, then index one project at a time."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from pathlib import PurePosixPath

from ..rules.checks._recorded import RECORDED_VERSION
from ..rules.checks.import_probes import Guard, never_imported
from ..rules.discovery import run_checks
from ..rules.interface.analysis import Analysis
from ..rules.interface.dialect import Dialect, Mode
from ..rules.interface.findings import Code, Finding
from .cache import SMALLEST_TREE, Cache, digest
from .collector import spare_the_living
from .index.facts import FileFacts, Index
from .index.project import Module
from .sources.files import is_module
from .sources.layout import Layout
from .sources.notebook import is_notebook
from .sources.source import Source, UnreadableSourceError
from .sources.survey import Survey, infer_dialect, projects, reaching_mindspore, statements, survey
from .stack import with_deep_stack

# Syntax trees are kept from the survey for this much source. The rest is parsed again, which bounds the memory.
_KEPT_CHARACTERS = 8 << 20

Checked = dict[ast.AST, list[Finding]]


@dataclass(frozen=True)
class Options:
    version: tuple[int, int] | None = None
    mode: Mode | None = None
    lower: bool = True
    libraries: frozenset[str] = frozenset()  # those that a conversion takes along, so that lint need not report them
    line_length: int = 120
    fuse: bool = True


def internal_error(error: Exception, line: int = 1) -> Finding:
    message = f"mstorch failed on this file ({type(error).__name__}: {error}); please report it"
    return Finding(line, 1, Code.INTERNAL_ERROR, message)


def failure(error: Exception) -> Finding:
    return error.finding if isinstance(error, UnreadableSourceError) else internal_error(error)


def _digest(source: Source) -> str:
    return digest(str(source.path), source.identity())


class Workspace:
    def __init__(
        self,
        paths: Iterable[PurePosixPath],
        read: Callable[[PurePosixPath], Source],
        options: Options,
        root_name: str = "",
        cache: Cache | None = None,
    ) -> None:
        self._paths, self._read, self.options, self.cache = sorted(paths), read, options, cache or Cache()
        self._layout_key = digest(root_name, *map(str, self._paths))  # any file can change what an import means
        self._digests: dict[PurePosixPath, str] = {}
        self.layout = Layout(list(filter(is_module, self._paths)), root_name)
        self.surveys: dict[PurePosixPath, Survey] = {}
        self.unreadable: dict[PurePosixPath, Finding] = {}
        self.reaching: set[PurePosixPath] = set()  # the files that import MindSpore, themselves or through others
        self.dialect = Dialect()
        self.dialect_reasons: list[str] = []
        self._imported: set[PurePosixPath] = set()
        self._kept: dict[PurePosixPath, tuple[Source, ast.Module]] = {}
        self._room = _KEPT_CHARACTERS

    def survey(self, advance: Callable[[], None] = lambda: None) -> None:
        earlier = self.cache.get(self._layout_key) or {}
        for path in self._paths:
            self._survey_file(path, earlier)
            advance()
        if sum(each.characters for each in self.surveys.values()) < SMALLEST_TREE:
            self.cache.switch_off()
        elif self.cache.is_on and earlier.keys() != set(self._digests.values()):
            self.cache.put(self._layout_key, {self._digests[path]: each for path, each in self.surveys.items()})
        spare_the_living()
        self.dialect, self.dialect_reasons = infer_dialect(self.surveys, self.options.version, self.options.mode)
        self.reaching = reaching_mindspore(self.surveys)
        self._imported = {other for path, each in self.surveys.items() for other in each.imports - {path}}

    def _parsed(self, path: PurePosixPath) -> tuple[Source, ast.Module]:
        source = self._read(path)
        return source, source.parse()

    def _survey_file(self, path: PurePosixPath, earlier: dict[str, Survey]) -> None:
        try:
            source = with_deep_stack(lambda: self._read(path)) if is_notebook(path) else self._read(path)
            self._digests[path] = _digest(source) if self.cache.is_on else ""
            if self._digests[path] in earlier:
                self.surveys[path] = earlier[self._digests[path]]
                return
            tree, self.surveys[path] = with_deep_stack(lambda: (x := source.parse(), survey(source, x, self.layout)))
        except Exception as error:
            self.unreadable[path] = failure(error)
            return
        self._room -= len(source.text)
        if self._room > 0:
            self._kept[path] = source, tree

    def projects(self) -> list[list[PurePosixPath]]:
        return projects(self.surveys)

    def key(self, project: Iterable[PurePosixPath], *more: object) -> str:
        """For the cache: all that a project's results follow from."""
        options = {name: sorted(x) if isinstance(x, frozenset) else x for name, x in asdict(self.options).items()}
        return digest(self._layout_key, [self._digests[path] for path in project], self.dialect, options, *more)

    def is_as_surveyed(self, source: Source) -> bool:
        """A file can be saved between its two readings. Results must not then be kept under its earlier text."""
        return _digest(source) == self._digests[source.path]

    def index(self, project: Iterable[PurePosixPath]) -> Index:
        def load(path: PurePosixPath) -> Module:
            source, tree = self._kept.pop(path) if path in self._kept else self._parsed(path)
            found = self.surveys[path]
            has_probes = found.guards_imports and self.dialect.version >= RECORDED_VERSION
            guards = [each for each in statements(tree) if isinstance(each, Guard)] if has_probes else []
            failed = [alias for guard in guards for alias in never_imported(guard)]
            is_reaching, is_imported = path in self.reaching, path in self._imported
            return Module(source, tree, found.uses_torch, is_reaching, is_imported, failed, found.imports_unseen)

        return with_deep_stack(lambda: Index(map(load, project), self.layout))

    def check(
        self, index: Index, paths: Iterable[PurePosixPath]
    ) -> tuple[dict[Module, Checked], dict[PurePosixPath, Finding]]:
        """What conversion cannot keep, and the files on which a check failed.

        An answer about circular code can depend on the questions before it, so every command asks these first.
        """
        checked, failed = {}, {}
        for path in paths:
            module = index.project.modules[path]
            missing = frozenset(self.surveys[path].libraries - self.options.libraries)
            ctx = Analysis(FileFacts(index, module), self.dialect, self.options.lower, missing)
            try:
                checked[module] = run_checks(ctx)
            except Exception as error:  # a fault in a check costs this one file
                failed[path] = internal_error(error)
        return checked, failed

"""Lint the files of one tree, one project at a time."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ...rules.interface.findings import Finding
from ...rules.interface.linting import LintContext
from ...rules.lint.leftover_todo import MARK
from ..cache import Cache
from ..collector import collect_if_due
from ..sources.source import UnreadableSourceError, split_lines
from ..stack import with_deep_stack
from ..workspace import Options, Workspace, internal_error
from .comments import Suppressions
from .diagnostics import Diagnostic, Hit
from .dispatch import run_rules
from .documents import Document, Load
from .facts import FileLintFacts
from .neighbours import Neighbours

# Enough for a commit's files and their neighbours to be parsed once.
_CACHED_FILES = 32


@dataclass(frozen=True)
class Target:
    file: Path  # as the user would name it
    codes: frozenset[str]


@dataclass(frozen=True)
class Job:
    """Files under one root. A whole tree is indexed as `convert` does it, and single files with their neighbours."""

    root: Path
    targets: Mapping[PurePosixPath, Target]
    is_whole_tree: bool
    options: Options = dataclasses.field(default_factory=Options)


def lint(job: Job, load: Load = Document.load, cache_home: Path | None = None) -> list[Diagnostic]:
    cache = Cache(cache_home if job.is_whole_tree else None, "lint", job.root.resolve())
    return with_deep_stack(lambda: sorted(_Linter(job, load, cache).run(), key=lambda each: each.order))


def surveyed(job: Job, read: Callable[[PurePosixPath], Document], cache: Cache | None = None) -> Workspace:
    paths = set(job.targets)
    if not job.is_whole_tree:
        paths |= Neighbours(job.root, read).of(job.targets)
    workspace = Workspace(paths, read, job.options, job.root.name, cache)
    workspace.survey()
    return workspace


class _Linter:
    def __init__(self, job: Job, load: Load, cache: Cache) -> None:
        self._job, self._document = job, load
        self._may_be_converted: set[PurePosixPath] = set()
        self._broken_cells: dict[PurePosixPath, list[Diagnostic]] = {}
        self._is_repeatable = True  # what was found in the project at hand
        self._read = functools.lru_cache(_CACHED_FILES)(self._load)
        self._workspace = surveyed(job, self._read, cache)

    def _load(self, path: PurePosixPath) -> Document:
        document = self._document(self._job.root / path, path)
        if MARK in document.text or "construct" in document.text:
            self._may_be_converted.add(path)
        if document.notebook and path in self._job.targets:
            broken = [(cell, cell.error.finding) for cell in document.notebook.cells if cell.error]
            self._broken_cells[path] = [
                each for cell, error in broken for each in self._failure(path, error, cell.text, cell.number)
            ]
        return document

    def run(self) -> Iterator[Diagnostic]:
        workspace = self._workspace
        for path in workspace.unreadable.keys() & self._job.targets.keys():
            yield from self._failure(path, workspace.unreadable[path], self._text_if_any(path))
        yield from (each for found in self._broken_cells.values() for each in found)
        for project in workspace.projects():
            collect_if_due()
            if not (workspace.reaching.isdisjoint(project) and self._may_be_converted.isdisjoint(project)):
                yield from self._remembered(project)
        workspace.cache.prune()

    def _remembered(self, project: list[PurePosixPath]) -> Iterable[Diagnostic]:
        cache = self._workspace.cache
        if not cache.is_on:
            return self._project(project)
        targets = [self._job.targets.get(path) for path in project]
        key = self._workspace.key(project, [each and (str(each.file), sorted(each.codes)) for each in targets])
        found: list[Diagnostic] | None = cache.get(key)
        if found is None:
            found = list(self._project(project))
            if self._is_repeatable:
                cache.put(key, found)
        return found

    def _text_if_any(self, path: PurePosixPath) -> str:
        try:
            document = self._read(path)
        except UnreadableSourceError:
            return ""
        return "" if document.notebook else document.text

    def _failure(
        self, path: PurePosixPath, found: Finding, text: str = "", cell: int | None = None
    ) -> list[Diagnostic]:
        """A finding about the whole file or cell. The parser counts its columns in characters."""
        target, self._is_repeatable = self._job.targets[path], False
        line = "".join(split_lines(text)[found.line - 1 : found.line])
        start = len(line[: max(found.column, 1) - 1].encode(errors="replace"))
        hit = dataclasses.replace(Hit.of_finding(found), start=start, end=start)
        return [hit.diagnostic(target.file, cell, found.line, line)] if hit.code in target.codes else []

    def _project(self, project: list[PurePosixPath]) -> Iterator[Diagnostic]:
        workspace, targets = self._workspace, self._job.targets
        own = [path for path in project if path in targets]
        if not own:
            return
        try:
            index = workspace.index(project)
        except Exception as error:
            yield from (each for path in own for each in self._failure(path, internal_error(error)))
            return
        sources = (module.source for module in index.project.modules.values())
        self._is_repeatable = workspace.cache.is_on and all(map(workspace.is_as_surveyed, sources))
        checked, failed = workspace.check(index, own if workspace.reaching.intersection(project) else [])
        modes = {mode for path in project for mode in workspace.surveys[path].modes}
        is_eager = (self._job.options.mode == "pynative") if self._job.options.mode else modes == {"pynative"}
        for path in own:
            module = index.project.modules[path]
            ctx = LintContext(FileLintFacts(index, module), workspace.dialect, is_declared_eager=is_eager)
            hits = {Hit.of_finding(each) for found in checked.get(module, {}).values() for each in found}
            try:
                hits.update(run_rules(ctx, targets[path].codes))
            except Exception as error:  # a fault in a rule costs this one file
                failed[path] = internal_error(error)
            if path in failed:
                yield from self._failure(path, failed[path])
            assert isinstance(module.source, Document)
            yield from _reported(hits, targets[path], module.source, ctx)
        index.release()


def _reported(hits: Iterable[Hit], target: Target, document: Document, ctx: LintContext) -> Iterator[Diagnostic]:
    hits = [hit for hit in hits if hit.code in target.codes]
    suppressions = Suppressions(ctx.facts.lines if hits and "noqa" in document.text.lower() else ())
    for hit in hits:
        if not suppressions.covers(hit.line, hit.code):
            yield hit.diagnostic(target.file, *document.locate(hit.line), ctx.facts.lines[hit.line - 1])

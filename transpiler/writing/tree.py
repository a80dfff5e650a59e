"""Convert a file or a tree on disk."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Protocol

from ..cache import Cache
from ..rewriting.cells import NotebookSource
from ..rewriting.convert import Conversion, Converted, Options
from ..rewriting.requirements import convert_requirements, is_requirements
from ..rewriting.set_up import SetUp, free_name
from ..sources.files import Tree, UsageError, is_python, list_tree
from ..sources.ignored import GITIGNORE, ignored_paths
from ..sources.libraries import Library, graft
from ..sources.notebook import is_notebook
from ..sources.source import MOST_SOURCE_BYTES, Source, cannot_read
from ..standalone.needs import Standalone
from ..standalone.package import package_for
from ..workspace import failure
from .batches import convert_all
from .ignored import ignore_rules
from .output import Output
from .record import Choices
from .report import Copy, Report
from .update import Update


class Observer(Protocol):
    def start(self, steps: int) -> None: ...

    def advance(self) -> None: ...

    def changed(self, path: PurePosixPath, original: Path | None, data: bytes, encoding: str) -> None: ...


def convert_path(
    source: Path,
    target: Path | None,
    options: Options,
    observer: Observer,
    exclude: Sequence[str] = (),
    force: bool = False,
    workers: int = 1,
    libraries: Sequence[Library] = (),
    choices: Choices | None = None,
    update: bool = False,
    cache_home: Path | None = None,
) -> Report:
    """With no `target`, nothing is written. `choices` go into the output's record."""
    choices = choices or Choices()
    output: Output | None = None
    is_folder = bool(libraries) or choices.standalone
    if target and update:
        output = Update(source, target, choices, is_folder)
    elif target:
        output = Output(source, target, force, choices, is_folder)
    unlisted: dict[PurePosixPath, OSError] = {}
    if source.is_dir():
        tree = list_tree(source.resolve(), exclude, output.target if output else None, unlisted)
        python = [path for path in tree.files if is_python(tree.root, path)]
    elif source.is_file():
        tree = Tree(source.absolute().parent, [PurePosixPath(source.name)])
        python = [path for path in tree.files if not is_requirements(path)]
    else:
        raise UsageError(f"{source} is neither a file nor a folder")
    ignored = ignored_paths(tree) if output and source.is_dir() else set()
    yielded = [path for library in libraries for path in graft(tree, library, exclude)]
    python += [path for path in tree.files if path in tree.grafts and is_python(tree.root_of(path), path)]
    if output:
        output.check(tree)

    def read(path: PurePosixPath) -> Source:
        return (NotebookSource if is_notebook(path) else Source).read(tree.original(path), path)

    observer.start(len(python) + len(tree.files))
    conversion = Conversion(python, read, options, tree.root.name, Cache(cache_home, "convert", source.resolve()))
    conversion.survey(observer.advance)
    if source.is_dir() or libraries:
        conversion.set_up_path = free_name([*tree.files, *tree.folders, *tree.links])
    writer = _Writer(tree, output, observer, Report(conversion.dialect, conversion.dialect_reasons))
    if choices.standalone:
        taken = [PurePosixPath(part) for path in (*tree.files, *tree.folders, *tree.links) for part in path.parts]
        is_package = PurePosixPath("__init__.py") in tree.files and not _has_script(tree, python)
        writer.standalone = Standalone(free_name(taken, "mst", "_runtime").stem, is_package)
    writer.report.libraries, writer.report.yielded = {each.name: each.description for each in libraries}, yielded
    for path, error in unlisted.items():
        writer.leave_out(path, error)
    if output:
        output.own_folder = writer.standalone.folder if writer.standalone else None
        if writer.standalone and isinstance(output, Update):  # before a conflict can make a file unreadable
            for code in output.edited_code():
                writer.standalone.keep_for(code)
        output.begin(tree, ignored)
        writer.report.edited, writer.report.update = output.copies.kept, output.outcomes if update else None
        rules = ignore_rules(tree, output.earlier_rules()) if source.is_dir() else b""
        writer.gitignore(rules, GITIGNORE in tree.files)
    with contextlib.closing(convert_all(conversion, workers)) as results:
        for result in results:
            writer.python(result)
    for path in sorted(set(tree.files) - set(python)):
        writer.other(path)
    for path in tree.links:
        writer.link(path)
    if conversion.set_up_path:
        writer.set_up(conversion.set_up_path)
    writer.runtime()
    if output:
        output.end()
    return writer.report


def _has_script(tree: Tree, python: Sequence[PurePosixPath]) -> bool:
    """At the top, where it could make no relative import. Many projects have a stray `__init__.py` there."""
    files = [tree.original(path) for path in python if len(path.parts) == 1 and path.stem != "__main__"]
    texts = [file.read_bytes() for file in files if os.access(file, os.R_OK)]
    return any(b"__main__" in text and b"from ." not in text for text in texts)


class _Writer:
    def __init__(self, tree: Tree, output: Output | None, observer: Observer, report: Report) -> None:
        self._original, self._output, self._observer, self.report = tree.original, output, observer, report
        self._set_up = SetUp()
        self.standalone: Standalone | None = None

    def python(self, result: Converted) -> None:
        if not self._is_readable(result.path):
            return
        source, findings, data = result.source, result.findings, None
        if source is not None:
            try:
                text = self._freed(result.path, result.text or source.text) if self.standalone else result.text
                data = None if text is None or (result.text is None and text == source.text) else source.encode(text)
            except Exception as error:
                findings = [failure(error)]
            findings = source.located(findings)
        self._set_up.add(result.set_up)
        self.report.networks += result.networks
        self.report.uses.update(result.uses)
        self.report.findings += [(result.path, finding) for finding in findings]
        self.report.fusions += [(result.path, fusion) for fusion in result.fusions if data is not None]
        if data is None and any(finding.code.severity == "error" for finding in findings):
            self.report.files[result.path] = "failed"
        self._write(result.path, data, source.encoding if source else "utf-8")

    def gitignore(self, rules: bytes, has_own: bool) -> None:
        """First of all, so that an interrupted run exposes nothing either."""
        if rules and self._output:
            own = self._original(GITIGNORE).read_bytes() + b"\n" if has_own else b""
            self._output.write(GITIGNORE, self._original(GITIGNORE) if has_own else None, own + rules)
            self.report.files[GITIGNORE] = "converted"

    def other(self, path: PurePosixPath) -> None:
        if path in self.report.files or not self._is_readable(path):
            return
        file, data = self._original(path), None
        if is_requirements(path) and file.stat().st_size <= MOST_SOURCE_BYTES:
            before = file.read_bytes()
            data = None if (after := convert_requirements(before, bool(self.standalone))) == before else after
        self._write(path, data, "utf-8")

    def set_up(self, path: PurePosixPath) -> None:
        if self._set_up.is_named:
            data, self.report.set_up_file = self._freed(path, self._set_up.text()).encode(), path
            self._observer.changed(path, None, data, "utf-8")
            if self._output:
                self._output.add(path, data)

    def _freed(self, path: PurePosixPath, text: str) -> str:
        return self.standalone.adopt(path, text) if self.standalone else text

    def runtime(self) -> None:
        if not (self.standalone and self.standalone.needs.chains):
            return
        folder, package = self.standalone.folder, package_for(self.standalone.needs)
        self.report.copy = Copy(folder, package.lines, package.names)
        for path, text in package.files.items():
            self._observer.changed(folder / path, None, text.encode(), "utf-8")
            if self._output:
                self._output.write_own(folder / path, text.encode())

    def link(self, path: PurePosixPath) -> None:
        self.report.files[path] = "copied"
        if self._output:
            self._output.link(path, self._original(path))

    def leave_out(self, path: PurePosixPath, error: OSError) -> None:
        self.report.files[path] = "failed"
        self.report.left_out.add(path)
        if self._output:
            self._output.leave(path)
        self.report.findings.append((path, cannot_read(error).finding))

    def _is_readable(self, path: PurePosixPath) -> bool:
        try:
            self._original(path).open("rb").close()
        except OSError as error:
            self.leave_out(path, error)
            self._observer.advance()
            return False
        return True

    def _write(self, path: PurePosixPath, data: bytes | None, encoding: str) -> None:
        self.report.files.setdefault(path, "copied" if data is None else "converted")
        if data is not None:
            self._observer.changed(path, self._original(path), data, encoding)
        if self._output:
            self._output.write(path, self._original(path), data, failed=self.report.files[path] == "failed")
        self._observer.advance()

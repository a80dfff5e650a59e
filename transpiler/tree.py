"""Convert a file or a tree on disk."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Protocol

from .convert import Conversion, Converted, Options
from .files import Output, Tree, list_tree
from .report import Report
from .requirements import convert_requirements, is_requirements
from .source import Source


class Observer(Protocol):
    def start(self, steps: int) -> None: ...

    def advance(self) -> None: ...

    def changed(self, path: PurePosixPath, before: str, after: str) -> None: ...


def convert_path(
    source: Path,
    target: Path | None,
    options: Options,
    observer: Observer,
    exclude: Sequence[str] = (),
    force: bool = False,
) -> Report:
    """With no `target`, nothing is written."""
    output = Output(source, target) if target else None
    if source.is_dir():
        tree = list_tree(source.resolve(), exclude, skip=output.target if output else None)
        python = [path for path in tree.files if path.suffix == ".py"]
    else:
        tree = Tree(source.absolute().parent, [PurePosixPath(source.name)])
        python = [path for path in tree.files if not is_requirements(path)]
    if output:
        output.check(tree, force)

    observer.start(len(python) + len(tree.files))
    conversion = Conversion(python, lambda path: Source.read(tree.root / path, path), options, tree.root.name)
    conversion.survey(observer.advance)
    report = Report(conversion.dialect, conversion.dialect_reasons)
    if output:
        output.make_folders(tree)

    def finish(path: PurePosixPath, data: bytes | None) -> None:
        report.files.setdefault(path, "copied" if data is None else "converted")
        if output:
            output.write(path, tree.root / path, data)
        observer.advance()

    for result in conversion.results():
        finish(result.path, _python_data(result, report, observer))
    for path in sorted(set(tree.files) - set(python)):
        finish(path, _requirements_data(tree, path, observer) if is_requirements(path) else None)
    for path in tree.links:
        report.files[path] = "copied"
        if output:
            output.link(path, tree.root / path)
    return report


def _python_data(result: Converted, report: Report, observer: Observer) -> bytes | None:
    report.uses.update(result.uses)
    report.findings += [(result.path, finding) for finding in result.findings]
    if any(finding.code.severity == "error" for finding in result.findings):
        report.files[result.path] = "failed"
    if result.source is None or result.text is None:
        return None
    observer.changed(result.path, result.source.text, result.text)
    return result.text.encode(result.source.encoding)


def _requirements_data(tree: Tree, path: PurePosixPath, observer: Observer) -> bytes | None:
    before = (tree.root / path).read_bytes()
    after = convert_requirements(before)
    if after == before:
        return None
    observer.changed(path, before.decode(errors="replace"), after.decode(errors="replace"))
    return after

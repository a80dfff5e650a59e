"""Find the few other files that given files need, by looking on disk for what they import. No folder is listed."""

from __future__ import annotations

import ast
import functools
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from weakref import WeakKeyDictionary

from ..sources.layout import FOREIGN_LIBRARIES, TORCH_LIBRARIES
from ..sources.source import Source, UnreadableSourceError
from ..sources.survey import statements

Chain = tuple[str, ...]  # a dotted name
_LIBRARIES = FOREIGN_LIBRARIES | TORCH_LIBRARIES | {"mindspore"}
_STAR_IMPORT = re.compile(r"import\s+\*")
_LONGEST_NAME = 12  # `from . import a as b` and its kin can make a name grow without end


class _Import(NamedTuple):
    level: int
    module: Chain
    members: Chain = ()


@dataclass
class _Outline:
    imports: defaultdict[str, list[_Import]] = field(default_factory=lambda: defaultdict(list))  # by the bound name
    stars: list[_Import] = field(default_factory=list)
    bases: defaultdict[str, list[Chain]] = field(default_factory=lambda: defaultdict(list))  # by the class's name


# The language server keeps the trees of files that have not changed.
_outlines: WeakKeyDictionary[ast.Module, _Outline] = WeakKeyDictionary()


def _outline(tree: ast.Module) -> _Outline:
    if tree in _outlines:
        return _outlines[tree]
    found = _outlines[tree] = _Outline()
    for statement in statements(tree):
        if isinstance(statement, ast.ClassDef):
            found.bases[statement.name] += [
                tuple(ast.unparse(base).split("[")[0].split(".")) for base in statement.bases
            ]
        elif isinstance(statement, ast.Import):
            for alias in statement.names:
                parts = tuple(alias.name.split("."))
                found.imports[alias.asname or parts[0]].append(_Import(0, parts if alias.asname else parts[:1]))
        elif isinstance(statement, ast.ImportFrom):
            module = tuple(statement.module.split(".")) if statement.module else ()
            for alias in statement.names:
                if alias.name == "*":
                    found.stars.append(_Import(statement.level, module))
                else:
                    found.imports[alias.asname or alias.name].append(_Import(statement.level, module, (alias.name,)))
    return found


def _may_export(text: str, name: str) -> bool:
    return bool(_STAR_IMPORT.search(text) or (name in text and re.search(rf"\b{re.escape(name)}\b", text)))


class Neighbours:
    """The files that define what the given ones import, and then only those that define base classes of that."""

    def __init__(self, root: Path, read: Callable[[PurePosixPath], Source]) -> None:
        self._root, self._read = root, read
        self._found: set[PurePosixPath] = set()
        self._asked: set[tuple[PurePosixPath, Chain]] = set()
        self._outline = functools.cache(self._read_outline)

    def of(self, paths: Iterable[PurePosixPath]) -> set[PurePosixPath]:
        for path in paths:
            outline = self._outline(path)
            dotted = set(re.findall(r"[^\W\d]\w*(?:\.\w+)+", self._text(path))) if outline.imports else set()
            chains = [tuple(each.split(".")) for each in dotted if each.partition(".")[0] in outline.imports]
            chains += [(name,) for name in (*outline.imports, *outline.bases)]
            for chain in chains:
                self._name(path, chain)
            for star in outline.stars:
                self._follow(path, star, ())
        return self._found

    def _text(self, path: PurePosixPath) -> str:
        try:
            return self._read(path).text
        except UnreadableSourceError:
            return ""

    def _read_outline(self, path: PurePosixPath) -> _Outline:
        try:
            return _outline(self._read(path).parse())
        except UnreadableSourceError:
            return _Outline()

    def _name(self, path: PurePosixPath, chain: Chain) -> None:
        """Follow a dotted name as the file `path` sees it."""
        if (path, chain) in self._asked or len(chain) > _LONGEST_NAME:
            return
        self._asked.add((path, chain))
        outline, name = self._outline(path), chain[0]
        for base in outline.bases.get(name, ()):
            self._name(path, base)
        for each in outline.imports.get(name, ()):
            self._follow(path, each, chain[1:])
        for star in () if name in outline.bases or name in outline.imports else outline.stars:
            files = map(self._file, self._places(path, star))
            if any(file and _may_export(self._text(file), name) for file in files):
                self._follow(path, star, chain)

    def _follow(self, importer: PurePosixPath, imported: _Import, rest: Chain) -> None:
        place, chain = next(self._places(importer, imported), None), (*imported.members, *rest)
        while place is not None:
            if file := self._file(place):
                self._found.add(file)
                if chain:
                    self._name(file, chain)
            place, chain = (place / chain[0], chain[1:]) if chain and os.path.isdir(self._root / place) else (None, ())

    def _places(self, importer: PurePosixPath, imported: _Import) -> Iterator[PurePosixPath]:
        """The modules and folders that an import may mean, without a suffix and nearest first."""
        folders = list(importer.parents)
        if imported.level:
            folders = folders[imported.level - 1 : imported.level]
        elif imported.module[0] in _LIBRARIES:
            return
        for place in (folder.joinpath(*imported.module) for folder in folders):
            if self._file(place) not in (None, importer) or os.path.isdir(self._root / place):
                yield place

    def _file(self, place: PurePosixPath) -> PurePosixPath | None:
        options = (place / "__init__.py", PurePosixPath(f"{place}.py"))
        return next((each for each in options if os.path.isfile(self._root / each)), None)

"""A file as the linter sees it: Python source, which a notebook's cells are joined into."""

from __future__ import annotations

import ast
import functools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ...rules.interface.linting import Insertion
from ..sources.notebook import Notebook, is_notebook
from ..sources.source import Source, UnreadableSourceError, split_lines


class Change(NamedTuple):
    cell: int | None
    before: str
    after: str


@dataclass(frozen=True)
class Document(Source):
    notebook: Notebook | None = None

    @classmethod
    def load(cls, file: Path, path: PurePosixPath, data: bytes | None = None) -> Document:
        """`data` stands in for what the file holds."""
        if is_notebook(file):
            notebook = Notebook.read(file) if data is None else Notebook(data)
            return cls(path, notebook.script, notebook=notebook)
        source = Source.read(file, path) if data is None else Source.decode(data, path)
        return cls(path, source.text, source.encoding)

    @functools.cached_property
    def _tree(self) -> ast.Module:
        return super().parse()

    def parse(self) -> ast.Module:
        return self._tree

    def identity(self) -> object:
        cells = [(cell.number, cell.text) for cell in self.notebook.cells] if self.notebook else None
        return super().identity(), cells

    def locate(self, line: int) -> tuple[int | None, int]:
        """The notebook cell, if any, and the line's number in that or in the file."""
        if self.notebook is None or not self.notebook.cells:
            return None, line
        cell, line = self.notebook.locate(line)
        return cell.number, line

    def changes(self, insertions: Iterable[Insertion]) -> Iterator[Change]:
        """Nothing, if the result would not parse."""
        insertions = list(insertions)
        try:
            Source(self.path, _inserted(self.text, insertions)).parse()
        except UnreadableSourceError:
            return
        by_cell: defaultdict[int | None, list[Insertion]] = defaultdict(list)
        for each in insertions:
            cell, line = self.locate(each.lineno)
            by_cell[cell].append(each._replace(lineno=line))
        texts: dict[int | None, str] = {each.number: each.text for each in self.notebook.cells} if self.notebook else {}
        for cell in sorted(by_cell, key=lambda cell: cell or 0):
            before = texts.get(cell, self.text)
            yield Change(cell, before, _inserted(before, by_cell[cell]))

    def changed_bytes(self, changes: list[Change]) -> bytes:
        if self.notebook:
            return self.notebook.with_texts({each.cell or 0: each.after for each in changes})
        return changes[0].after.encode(self.encoding)


Load = Callable[[Path, PurePosixPath], Document]


def _inserted(text: str, insertions: list[Insertion]) -> str:
    lines = split_lines(text)
    for line, offset, added in sorted(insertions, reverse=True):
        data = lines[line - 1].encode()
        lines[line - 1] = data[:offset].decode() + added + data[offset:].decode()
    return "".join(lines)

"""Convert a notebook as one script, in which placeholder statements stand for cell borders and magics."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ...rules.interface.findings import Code, Finding
from ..sources.notebook import Cell, Notebook
from ..sources.source import Source, split_lines

_BORDER = re.compile(r"^(?:import )?_mstorch_cell_(\d+)_\r?\n", re.MULTILINE)
_MAGIC = re.compile(r"(?:import )?_mstorch_magic_(\d+)_(?:; )?")
_IMPORTS_MINDSPORE = re.compile(r"\s*(import|from)\s+mindspore\b")


@dataclass(frozen=True)
class NotebookSource(Source):
    """The outputs, which can be large, are not kept: the file is read again when it is written."""

    file: Path = Path()
    cells: tuple[Cell, ...] = ()
    magics: tuple[str, ...] = ()

    @classmethod
    def read(cls, file: Path, path: PurePosixPath) -> NotebookSource:
        cells = Notebook.read(file).cells
        lines: list[str] = []
        magics: list[str] = []
        for cell in (each for each in cells if each.python.strip()):
            lines.append(f"_mstorch_cell_{cell.number}_\n")
            python = split_lines(cell.python)
            for index, magic in cell.magics.items():
                indent, _, rest = python[index].partition("pass")
                python[index] = f"{indent}_mstorch_magic_{len(magics)}_{re.sub('^; +', '; ', rest)}"
                python[index + 1 : index + len(split_lines(magic))] = [""] * (len(split_lines(magic)) - 1)
                magics.append(magic)
            lines += python
        return cls(path, "".join(_leading_as_imports(lines)), file=file, cells=tuple(cells), magics=tuple(magics))

    def located(self, findings: list[Finding]) -> list[Finding]:
        """Also those about cells that stay as they are."""
        places = [(cell.number, line) for cell in self.cells if cell.python.strip() for line in _line_numbers(cell)]
        found = [dataclasses.replace(each, cell=cell.number) for cell in self.cells for each in _left_alone(cell)]
        for each in findings:
            cell, line = places[min(each.line, len(places)) - 1] if places else (None, 1)
            found.append(dataclasses.replace(each, cell=cell, line=line))
        return found

    def encode(self, text: str) -> bytes:
        before, after = _by_cell(self.text), _by_cell(text)
        if list(before) != list(after):
            raise AssertionError("a rewrite moved the border of a cell")
        changed = (cell for cell in self.cells if before.get(cell.number) != after.get(cell.number))
        texts = {cell.number: self._restored(after[cell.number], cell.text) for cell in changed}
        return Notebook.read(self.file).with_texts(texts)

    def _restored(self, text: str, original: str) -> str:
        text = _MAGIC.sub(lambda found: self.magics[int(found[1])], text).strip("\r\n")
        return text and text + original[len(original.rstrip("\r\n")) :]


def _left_alone(cell: Cell) -> Iterator[Finding]:
    if cell.error:
        yield cell.error.finding
    elif not cell.python.strip():
        for number, line in enumerate(split_lines(cell.text), 1):
            if _IMPORTS_MINDSPORE.match(line):
                yield Finding(number, 1, Code.DIFFERENCE, "MindSpore code under a cell magic is not converted")
                return


def _leading_as_imports(lines: list[str]) -> Iterator[str]:
    """New imports go below other imports. So they land where MindSpore's stood, after `!pip install` and `%%time`."""
    code = [index for index, line in enumerate(lines) if line.strip() and not line.startswith(("#", "_mstorch_"))]
    end = next((index for index in code if _IMPORTS_MINDSPORE.match(lines[index])), code[0] if code else 0)
    for index, line in enumerate(lines):
        yield f"import {line}" if index < end and re.fullmatch(r"_mstorch_\w+\n", line) else line


def _line_numbers(cell: Cell) -> list[int]:
    """For each line that the cell has in the script, its number in the cell. A magic of several lines has one."""
    continued = {index + more for index, magic in cell.magics.items() for more in range(1, len(split_lines(magic)))}
    return [1, *(index + 1 for index in range(len(split_lines(cell.python))) if index not in continued)]


def _by_cell(script: str) -> dict[int, str]:
    ahead, *parts = _BORDER.split(script)
    parts[1] = ahead + parts[1]
    return dict(zip(map(int, parts[::2]), parts[1::2], strict=True))

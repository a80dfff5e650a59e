"""Read a Jupyter notebook's code cells as one Python file, and put edited cells back."""

from __future__ import annotations

import bisect
import copy
import itertools
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Any

from .source import UnreadableSourceError, parse_or_refuse, read_at_most, split_lines

# `%magic`, `!shell`, `?help`, `help?`, `x = !shell`, and the commands that IPython takes without a `%`.
_MAGIC = re.compile(r"\s*([%!?]|[\w.*]+\?\??\s*$|[\w.,\s]+=\s*[%!]|(pip|conda|cd|ls|mkdir|cat|cp|mv|rm)\s+[^\s=(])")
_CELL_MAGIC = re.compile(r"\s*%%(\w+)")
_RUN_PYTHON = ("capture", "debug", "prun", "time", "timeit")
_BEFORE_PYTHON = re.compile(r"(\s*)(%(?:prun|time|timeit)(?: +-[nrp] *\d+| +-\w+)* +)(?=\w)")
MOST_NOTEBOOK_BYTES = 200 << 20


def is_notebook(path: PurePath) -> bool:
    return path.suffix.lower() == ".ipynb"


@dataclass(frozen=True)
class Cell:
    number: int  # from 1, counting cells of every kind
    text: str
    python: str  # line for line the same, with `pass` for each magic; blank if it is no Python or does not parse
    error: UnreadableSourceError | None = None
    magics: Mapping[int, str] = field(default_factory=dict)  # what each `pass` stands for, by the line's index


class Notebook:
    def __init__(self, data: bytes) -> None:
        self._data = data
        try:
            self._document: Any = json.loads(data)
            metadata = self._document.get("metadata", {})
            language = metadata.get("language_info", {}).get("name") or metadata.get("kernelspec", {}).get("language")
            code = [
                (number, "".join(cell["source"]))
                for number, cell in enumerate(self._document["cells"], 1)
                if cell["cell_type"] == "code" and (language or "python").lower() == "python"
            ]
        except (ValueError, RecursionError) as error:
            raise UnreadableSourceError(f"is not valid JSON: {error}") from None
        except (AttributeError, KeyError, TypeError):
            raise UnreadableSourceError("is not a notebook of format 4") from None
        self.cells = [_cell(number, text) for number, text in code if text.strip()]
        self._starts = [*itertools.accumulate((len(split_lines(cell.python)) for cell in self.cells), initial=1)]

    @classmethod
    def read(cls, file: Path) -> Notebook:
        return cls(read_at_most(file, MOST_NOTEBOOK_BYTES))

    @property
    def script(self) -> str:
        return "".join(cell.python for cell in self.cells)

    def locate(self, line: int) -> tuple[Cell, int]:
        """The cell that holds a line of the script, and the line's number in it."""
        index = min(bisect.bisect_right(self._starts, line), len(self.cells)) - 1
        return self.cells[index], line - self._starts[index] + 1

    def with_texts(self, texts: Mapping[int, str]) -> bytes:
        """The file with new texts for the cells of these numbers, in its own indentation, escapes and line ends."""
        document = copy.deepcopy(self._document)
        for number, text in texts.items():
            cell = document["cells"][number - 1]
            cell["source"] = text if isinstance(cell["source"], str) else split_lines(text)
        encoding = json.detect_encoding(self._data)
        before = self._data.decode(encoding)
        layout = re.match(r"\s*\{(\r?\n)([ \t]*)", before)
        after = json.dumps(document, indent=layout[2] if layout else None, ensure_ascii=before.isascii())
        after = after.replace("\n", layout[1] if layout else "\n") + before[len(before.rstrip()) :]
        return after.encode(encoding, "backslashreplace")


def _cell(number: int, text: str) -> Cell:
    lines = split_lines(text if text.endswith("\n") else text + "\n")
    blank = "\n" * len(lines)
    if (magic := _CELL_MAGIC.match(text)) and magic[1] not in _RUN_PYTHON:
        return Cell(number, text, blank)
    # Only a line that Python refuses is taken for a magic, since `% 2` may also continue an expression.
    magics: dict[int, str] = {}
    while True:
        try:
            parse_or_refuse("".join(lines))
            return Cell(number, text, "".join(lines), magics=magics)
        except UnreadableSourceError as error:
            index = error.finding.line - 1
            if not (0 <= index < len(lines) and _MAGIC.match(lines[index])):
                return Cell(number, text, blank, error)
            magics[index] = _mask(lines, index)


def _mask(lines: list[str], index: int) -> str:
    """Put `pass` in a magic's place, and return the magic. The statement after `%time` stays, in its columns."""
    magic = lines[index]
    if (found := _BEFORE_PYTHON.match(magic)) and _parses(f"pass; {magic[found.end() :]}"):
        lines[index] = found[1] + "pass;".ljust(len(found[2])) + magic[found.end() :]
        return found[2]
    lines[index] = magic[: len(magic) - len(magic.lstrip())] + "pass\n"
    while re.search(r"\\[ \t]*\r?\n\Z", magic) and (index := index + 1) < len(lines):
        magic, lines[index] = magic + lines[index], "\n"
    return magic.lstrip().removesuffix("\n")


def _parses(text: str) -> bool:
    try:
        parse_or_refuse(text)
    except UnreadableSourceError:
        return False
    return True

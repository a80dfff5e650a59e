"""What the linter reports."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ...rules.interface.findings import Finding
from ...rules.interface.linting import Comment, Insertion, Violation
from ...rules.lint.conversion_codes import HELP


@dataclass(frozen=True)
class Diagnostic:
    """Lines and columns count from 1. Columns count characters, and `end_column` is the first one past the place."""

    file: Path
    cell: int | None
    line: int
    column: int
    end_column: int
    code: str
    message: str
    help: str
    source_line: str
    fix: Sequence[Insertion] = ()

    @property
    def order(self) -> tuple[object, ...]:
        return self.file.parts, self.cell or 0, self.line, self.column, self.code, self.message, self.end_column


@dataclass(frozen=True)
class Hit:
    """A finding or a violation at its place in the Python source, with `ast`'s offsets in UTF-8 bytes."""

    code: str
    line: int
    start: int
    end: int | None  # None: to the end of the line
    message: str
    help: str
    fix: tuple[Insertion, ...] = ()

    @classmethod
    def of_finding(cls, found: Finding) -> Hit:
        end = found.end_column and found.end_column - 1
        return cls(found.code.value, found.line, found.column - 1, end, found.message, HELP.get(found.code, ""))

    @classmethod
    def of_violation(cls, code: str, found: Violation) -> Hit:
        site = found.site
        is_one_line = not isinstance(site, Comment | ast.FunctionDef) and site.end_lineno == site.lineno
        end = getattr(site, "end_col_offset", None) if is_one_line else None
        return cls(code, site.lineno, site.col_offset, end, found.message, found.help, tuple(found.fix))

    def diagnostic(self, file: Path, cell: int | None, line: int, text: str) -> Diagnostic:
        text = text.rstrip("\r\n")
        data = text.encode(errors="replace")
        start, end = (len(data[:offset].decode(errors="ignore")) for offset in (self.start, self.end))
        end = max(end, start + 1)
        return Diagnostic(file, cell, line, start + 1, end + 1, self.code, self.message, self.help, text, self.fix)

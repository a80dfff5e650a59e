"""Put a call in the place of an expression, and take out the statements that it has absorbed. Comments stay."""

from __future__ import annotations

import ast
import io
import itertools
import re
import tokenize
from collections.abc import Sequence

from .calls import Call

_WIDTH = 120
_BLANK, _ENDS_BLANK = re.compile(r"([ \t]*\r?\n)+"), re.compile(r"(\n[ \t]*|:)\r?\n\Z")
_ENDS_LINE = re.compile(r"[ \t]*(#.*)?[\r\n]*")


class Editor:
    def __init__(self, lines: Sequence[str]) -> None:
        self._lines, self._text = lines, "".join(lines)
        self._starts = [0, *itertools.accumulate(map(len, lines))]
        self._edits: list[tuple[int, int, str]] = []
        self._removed: set[ast.stmt] = set()

    def has_removed(self, statement: ast.stmt) -> bool:
        return statement in self._removed

    def replace(self, node: ast.expr, call: Call, module: str, removed: Sequence[ast.stmt]) -> bool:
        """False, and no change, if a comment would be lost or a line holds other statements."""
        start, end = self._span(node)
        arguments = [each.text(self._source_of) for each in call.arguments]
        if "#" in "".join([self._text[start:end], *arguments]) or not all(map(self._has_own_lines, removed)):
            return False
        line = self._lines[node.lineno - 1]
        indent, line_end = _indent(line), line[len(line.rstrip("\r\n")) :] or "\n"
        inner = line_end + indent + ("\t" if "\t" in indent else "    ")
        head, inside = f"{module}.{call.function}(", ", ".join(arguments)
        if len(line.rstrip()) - (end - start) + len(head + inside) >= _WIDTH:
            inside = inside if len(inner + inside) <= _WIDTH else f",{inner}".join(arguments) + ","
            inside = inner + inside + line_end + indent
        self._edits.append((start, end, f"{head}{inside})"))
        for statement in removed:
            first, last = self._starts[statement.lineno - 1], self._starts[statement.end_lineno or 0]
            comments = _comments(self._text[first:last])
            self._edits.append((first, last, "".join(_indent(self._text[first:last]) + x + line_end for x in comments)))
        self._removed.update(removed)
        return True

    def text(self) -> str:
        text = self._text
        for start, end, new in sorted(self._edits, reverse=True):
            if not new and _ENDS_BLANK.search(text, max(0, start - _WIDTH), start) and (gap := _BLANK.match(text, end)):
                end = gap.end()  # one gap is enough where a paragraph has gone
            text = text[:start] + new + text[end:]
        return text

    def _span(self, node: ast.expr | ast.stmt) -> tuple[int, int]:
        def offset(line: int, column: int) -> int:
            return self._starts[line - 1] + len(self._lines[line - 1].encode()[:column].decode())

        return offset(node.lineno, node.col_offset), offset(node.end_lineno or 0, node.end_col_offset or 0)

    def _source_of(self, node: ast.expr) -> str:
        start, end = self._span(node)
        return self._text[start:end]

    def _has_own_lines(self, statement: ast.stmt) -> bool:
        start, end = self._span(statement)
        before = self._text[self._starts[statement.lineno - 1] : start]
        return not before.strip() and bool(
            _ENDS_LINE.fullmatch(self._text[end : self._starts[statement.end_lineno or 0]])
        )


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _comments(code: str) -> list[str]:
    tokens = tokenize.generate_tokens(io.StringIO(code, newline=None).readline)
    return [token.string for token in tokens if token.type == tokenize.COMMENT]

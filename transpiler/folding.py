"""Hide the statements that do not change from libcst, whose parser and printer cost more than all the rules."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence
from typing import Any

from .scouting import Changes

_BLOCKS = ("body", "orelse", "finalbody")
_CLAUSES = ("handlers", "cases")
_ENDS_LINE = re.compile(rb"[ \t]*(#|[\r\n]|$)")
_PREAMBLE = (ast.Import, ast.ImportFrom, ast.Expr)


class Folded:
    """`text` is the source with a marked `pass` in place of each run of untouched statements."""

    def __init__(self, lines: Sequence[str], tree: ast.Module, changes: Changes) -> None:
        self._lines, self._changes = lines, changes
        self._spans: list[tuple[int, int]] = []  # of lines, from 0 and without the end
        self.statements: set[ast.AST] = set()
        self._mark, whole = "#mstorch-fold", "".join(lines)
        while self._mark in whole:
            self._mark += "-"
        self._fold_inside(tree)
        self._hidden: list[str] = []
        parts, done = [], 0
        for start, end in sorted(self._spans):
            run = "".join(lines[start:end])
            code = run.lstrip(" \t").removesuffix("\n").removesuffix("\r")
            indent, _, line_end = run.partition(code)
            parts += [*lines[done:start], f"{indent}pass{self._mark}{line_end}"]
            self._hidden.append(code)
            done = end
        self.text = "".join([*parts, *lines[done:]])

    def unfold(self, converted: str) -> str:
        first, *others = converted.split(f"pass{self._mark}")
        return "".join([first, *(code + rest for code, rest in zip(self._hidden, others, strict=True))])

    def _fold_inside(self, holder: ast.AST) -> None:
        for clause in (each for name in _CLAUSES for each in getattr(holder, name, ())):
            self._fold_inside(clause)
        # A rule for the whole module may look for the end of its imports.
        shown = _PREAMBLE if isinstance(holder, ast.Module) and holder in self._changes.rewrites else ()
        for block in (getattr(holder, name, ()) for name in _BLOCKS):
            run_start = None
            for statement in block:
                is_touched = statement in self._changes.touched
                span = None if is_touched or isinstance(statement, shown) else self._own_lines(statement)
                if span is None:
                    run_start = None
                    if hasattr(statement, "body") or hasattr(statement, "cases"):
                        self._fold_part(statement)
                    continue
                self.statements.add(statement)
                if run_start is None:
                    run_start = span[0]
                else:
                    self._spans.pop()
                self._spans.append((run_start, span[1]))

    def _fold_part(self, statement: ast.stmt) -> None:
        if statement not in self._changes.removed:  # its comments stay
            self._fold_inside(statement)

    def _own_lines(self, statement: Any) -> tuple[int, int] | None:
        """None unless the statement shares no line with another."""
        lines, decorators = self._lines, getattr(statement, "decorator_list", None)
        start, end = (decorators[0] if decorators else statement).lineno - 1, statement.end_lineno
        code = lines[start].lstrip(" \t")
        indent = len(lines[start]) - len(code)
        opens = code[0] == "@" if decorators else indent == statement.col_offset
        is_elif = type(statement) is ast.If and code.startswith("elif")
        if not opens or is_elif or (start and lines[start - 1].rstrip("\r\n").endswith("\\")):
            return None
        if not _ENDS_LINE.match(lines[end - 1].encode(errors="replace"), statement.end_col_offset):
            return None
        return start, self._past_footer(end, indent) if hasattr(statement, "body") else end

    def _past_footer(self, end: int, indent: int) -> int:
        """Comments that are indented like a block belong to it, even after its last statement."""
        for number in range(end, len(self._lines)):
            code = self._lines[number].lstrip()
            if code.startswith("#") and len(self._lines[number]) - len(code) > indent:
                end = number + 1
            elif code:
                break
        return end

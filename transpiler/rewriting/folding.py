"""Hide the statements that do not change from libcst, whose parser and printer cost more than all the rules."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..sources.source import split_lines
from .scouting import Changes

_BLOCKS = ("body", "orelse", "finalbody")
_CLAUSES = ("handlers", "cases")
_ENDS_LINE = re.compile(rb"[ \t]*(#|[\r\n]|$)")
# At the top level these stay in sight, since imports are added among them.
_PREAMBLE = (ast.Import, ast.ImportFrom, ast.Expr)
_DEFINITIONS = (ast.ClassDef, ast.FunctionDef)


@dataclass
class _Run:
    start: int  # lines, counted from 0
    end: int
    opens_with_definition: bool


class Folded:
    """`text` is the source with a marked `pass` in place of each run of untouched statements."""

    def __init__(self, lines: Sequence[str], tree: ast.Module, changes: Changes) -> None:
        self._lines, self._changes = lines, changes
        self._runs: list[_Run] = []
        self.statements: set[ast.AST] = set()
        self._mark, whole = "#mstorch-fold", "".join(lines)
        while self._mark in whole:
            self._mark *= 2
        # libcst indents new blocks as it finds the first one indented.
        self._first_indented = next(filter(self._has_indented_line, tree.body), None)
        self._fold_inside(tree)
        self._runs.sort(key=lambda run: run.start)
        self._hidden: list[str] = []
        parts, done = [], 0
        for run in self._runs:
            text = "".join(lines[run.start : run.end])
            code = text.lstrip(" \t").removesuffix("\n").removesuffix("\r")
            indent, _, line_end = text.partition(code)
            parts += [*lines[done : run.start], f"{indent}pass{self._mark}{line_end}"]
            self._hidden.append(code)
            done = run.end
        self.text = "".join([*parts, *lines[done:]])

    def definition_lines(self, converted: str) -> set[int]:
        """The lines of a folded text, counted from 1, that stand for a class or a function and what follows it."""
        marked = (number for number, line in enumerate(split_lines(converted), 1) if self._mark in line)
        return {number for number, run in zip(marked, self._runs, strict=True) if run.opens_with_definition}

    def unfold(self, converted: str) -> str:
        first, *others = converted.split(f"pass{self._mark}")
        return "".join([first, *(code + rest for code, rest in zip(self._hidden, others, strict=True))])

    def _fold_inside(self, holder: ast.AST) -> None:
        for clause in (each for name in _CLAUSES for each in getattr(holder, name, ())):
            self._fold_inside(clause)
        shown = _PREAMBLE if isinstance(holder, ast.Module) else ()
        for block in (getattr(holder, name, ()) for name in _BLOCKS):
            run = None
            for statement in block:
                is_needed = statement in self._changes.touched or statement is self._first_indented
                span = None if is_needed or isinstance(statement, shown) else self._own_lines(statement)
                if span is None:
                    run = None
                    if _is_compound(statement) and statement not in self._changes.removed:  # whose comments stay
                        self._fold_inside(statement)
                    continue
                self.statements.add(statement)
                if run is None or (shown and isinstance(statement, _DEFINITIONS) and not run.opens_with_definition):
                    self._runs.append(run := _Run(*span, isinstance(statement, _DEFINITIONS)))
                run.end = span[1]

    def _has_indented_line(self, statement: ast.stmt) -> bool:
        return _is_compound(statement) and self._lines[(statement.end_lineno or 1) - 1].startswith((" ", "\t"))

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
        return start, self._past_footer(end, indent) if _is_compound(statement) else end

    def _past_footer(self, end: int, indent: int) -> int:
        """Comments that are indented like a block belong to it, even after its last statement."""
        for number in range(end, len(self._lines)):
            code = self._lines[number].lstrip()
            if code.startswith("#") and len(self._lines[number]) - len(code) > indent:
                end = number + 1
            elif code:
                break
        return end


def _is_compound(statement: ast.stmt) -> bool:
    return hasattr(statement, "body") or isinstance(statement, ast.Match)

"""Line up continuation lines again under brackets that a rewrite has moved."""

from __future__ import annotations

import ast
import itertools
import tokenize
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeGuard

from ..sources.source import split_lines
from ..sources.survey import statements

# A continuation line that is indented no further than this hangs; it was never lined up with a bracket.
_HANGING_INDENT = 8
_LAYOUT = {tokenize.NL, tokenize.INDENT, tokenize.DEDENT, tokenize.COMMENT}


@dataclass
class _Bracket:
    column: int | None  # where its contents start, or None if they start on the next line
    shift: int  # how far the line that opens it has moved


def realign(before: str, after: str, tree: ast.Module) -> str:
    """Only statements that the conversion changed are touched. `tree` is the `ast` of `after`."""
    original, lines = set(split_lines(before)), split_lines(after)
    for start, end in statement_spans(tree, lines):
        part = lines[start:end]
        if sum(not line.isspace() for line in part) > 1 and not original.issuperset(part):
            _realign_part(part, original)
            lines[start:end] = part
    return "".join(lines)


def statement_spans(tree: ast.Module, lines: list[str]) -> list[tuple[int, int]]:
    """Tokenizing is slow, so it is done from one statement's first line to the next's, and only where it can matter."""
    starts = {0, len(lines), *(each.lineno - 1 for each in statements(tree) if _opens_line(each, lines))}
    return list(itertools.pairwise(sorted(starts)))


def _opens_line(node: ast.AST, lines: list[str]) -> TypeGuard[ast.stmt]:
    if not isinstance(node, ast.stmt) or lines[node.lineno - 1][: node.col_offset].strip():
        return False
    return node.lineno == 1 or not lines[node.lineno - 2].rstrip("\r\n").endswith("\\")


def _realign_part(lines: list[str], original: set[str]) -> None:
    for statement in logical_lines(lines):
        first, last = statement[0].start[0], statement[-1].end[0]
        text = lines[first - 1 : last]
        if last > first and not original.issuperset(text) and not any("\t" in line for line in text):
            _align(statement, lines)


def logical_lines(lines: list[str]) -> Iterator[list[tokenize.TokenInfo]]:
    """Each is tokenized by itself, since the lines may start inside a block and end outside it."""
    done = 0
    while done < len(lines):
        statement: list[tokenize.TokenInfo] = []
        padded = itertools.chain(["\n"] * done, (line.rstrip("\r\n") + "\n" for line in lines[done:]))
        for token in tokenize.generate_tokens(padded.__next__):
            if token.type == tokenize.NEWLINE and statement:
                break
            if statement or token.type not in _LAYOUT:
                statement.append(token)
        else:
            return
        done = token.end[0]
        yield statement


def _align(statement: list[tokenize.TokenInfo], lines: list[str]) -> None:
    brackets: list[_Bracket] = []
    row, shift, margin = statement[0].start[0], 0, statement[0].start[1]
    for token, following in zip(statement, [*statement[1:], statement[-1]], strict=True):
        line, column = token.start
        if line > row:
            shift = 0
            if brackets and token.type != tokenize.NL and not lines[line - 1][:column].strip(" "):
                inner = brackets[-1]
                if inner.column is None:
                    shift = max(inner.shift, margin - column)
                elif column > margin + _HANGING_INDENT and token.string not in ")]}":
                    shift = inner.column - column
                lines[line - 1] = " " * (column + shift) + lines[line - 1][column:]
        if token.end[0] > line:  # a string of several lines; what follows it has not moved
            shift = 0
        row = token.end[0]
        if token.type == tokenize.OP and token.string in "([{":
            hangs = following.type in (tokenize.NL, tokenize.COMMENT)
            brackets.append(_Bracket(None if hangs else token.end[1] + shift, shift))
        elif token.type == tokenize.OP and token.string in ")]}" and brackets:
            brackets.pop()

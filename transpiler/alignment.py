"""Line up continuation lines again under brackets that a rewrite has moved."""

from __future__ import annotations

import tokenize
from collections.abc import Iterator
from dataclasses import dataclass

from .source import split_lines

# A continuation line that is indented no further than this hangs; it was never lined up with a bracket.
_HANGING_INDENT = 8
_LAYOUT = {tokenize.NL, tokenize.INDENT, tokenize.DEDENT, tokenize.COMMENT}


@dataclass
class _Bracket:
    column: int | None  # where its contents start, or None if they start on the next line
    shift: int  # how far the line that opens it has moved


def realign(before: str, after: str) -> str:
    """Only statements that the conversion changed are touched."""
    original, lines = set(split_lines(before)), split_lines(after)
    for statement in _statements(lines):
        first, last = statement[0].start[0], statement[-1].end[0]
        text = lines[first - 1 : last]
        if last > first and not original.issuperset(text) and not any("\t" in line for line in text):
            _align(statement, lines)
    return "".join(lines)


def _statements(lines: list[str]) -> Iterator[list[tokenize.TokenInfo]]:
    statement: list[tokenize.TokenInfo] = []
    for token in list(tokenize.generate_tokens(iter([line.rstrip("\r\n") + "\n" for line in lines]).__next__)):
        if token.type == tokenize.NEWLINE and statement:
            yield statement
            statement = []
        elif statement or token.type not in _LAYOUT:
            statement.append(token)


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

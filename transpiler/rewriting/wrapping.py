"""Break the lines that a conversion has made too long. Every other line stays as it is."""

from __future__ import annotations

import ast
import itertools
import re
import textwrap
import tokenize
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

from ..sources.source import parse, split_lines
from .alignment import logical_lines, statement_spans

# What a line may break before, loosest first.
_OPERATORS = ("for", "if else", "or", "and", "== != < > <= >=", "|", "&", "+ -", "* / // % @")
_PRAGMA = re.compile(r"noqa|pylint:|type:|pragma|fmt:|nosec")
_ALLOWS_LENGTH = re.compile(r"noqa(?!:)|E501|line-too-long")
_TODO = "# TODO(mstorch): "
_MOST_BREAKS = 60


@dataclass(eq=False)
class _Token:
    text: str
    row: int
    start: int
    end: int
    ends_operand: bool
    holder: _Token | None  # the innermost open bracket, which for a bracket is the one around it
    partner: _Token | None = None


def _width(line: str) -> int:
    text = line.rstrip("\r\n").expandtabs(4)
    return len(text) + (0 if text.isascii() else sum(unicodedata.east_asian_width(each) in "WF" for each in text))


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def wrap(before: str, after: str, limit: int) -> str:
    original, lines = set(split_lines(before)), split_lines(after)

    def is_due(line: str) -> bool:
        is_long = len(line) > limit // 4 and line not in original and _width(line) > limit
        return is_long and not _ALLOWS_LENGTH.search(line)

    if not any(map(is_due, lines)):
        return after
    tree, newline = parse(after), next(iter(re.findall(r"\r\n|\r|\n", after)), "\n")
    for start, end in reversed(statement_spans(tree, lines)):
        part, row = lines[start:end], 0
        for _ in range(_MOST_BREAKS):
            if (row := next((index for index in range(row, len(part)) if is_due(part[index])), -1)) < 0:
                break
            if pieces := _Line(part, row, limit).broken():
                ending = part[row][len(part[row].rstrip("\r\n")) :]
                part[row : row + 1] = [*(piece.rstrip() + newline for piece in pieces[:-1]), pieces[-1] + ending]
                if len(pieces) == 2 and pieces[0].rstrip().endswith(","):
                    _refill(part, row + 1, limit, original)
            else:
                row += 1
        lines[start:end] = part
    try:
        return result if ast.dump(parse(result := "".join(lines))) == ast.dump(tree) else after
    except SyntaxError:
        return after


def _refill(lines: list[str], row: int, limit: int, original: set[str]) -> None:
    """Arguments that have moved down join those of the next line, if that one has changed anyway."""
    moved, following = lines[row].rstrip(), "".join(lines[row + 1 : row + 2])
    is_plain = moved.endswith(",") and "#" not in moved + following and following.strip() and following not in original
    if is_plain and _indent(following) == _indent(moved) and _width(joined := f"{moved} {following.lstrip()}") <= limit:
        lines[row : row + 2] = [joined]


def _tokens(statement: list[tokenize.TokenInfo], lines: list[str]) -> Iterator[_Token]:
    """A formatted string is one token. One of several lines has no text, so that nothing breaks it."""
    holder, nesting, first = None, 0, statement[0]
    for token in statement:
        kind = tokenize.tok_name[token.type]
        first = first if nesting else token
        nesting += kind.endswith("STRING_START") - kind.endswith("STRING_END")
        if nesting or kind == "NL":
            continue
        row, (_, start), (last_row, end) = first.start[0] - 1, first.start, token.end
        text = lines[row][start:end] if last_row - 1 == row else ""
        opener = holder if text in (")", "]", "}") else None
        holder = opener.holder if opener else holder
        is_word = kind != "OP" and text not in ("and", "else", "if", "in", "is", "not", "or", "return")
        found = _Token(text, row, start, end, is_word or bool(opener), holder, opener)
        if opener:
            opener.partner = found
        holder = found if text in ("(", "[", "{") else holder
        yield found


class _Line:
    """One line of a statement. Each way to break it gives the new lines, or None."""

    def __init__(self, lines: list[str], row: int, limit: int) -> None:
        self.lines, self.row, self.limit = lines, row, limit
        self.text = lines[row].rstrip("\r\n")
        self.indent = _indent(self.text)
        self.inner = self.indent + ("\t" if self.indent.startswith("\t") else "    ")
        statement = next((each for each in logical_lines(lines) if each[0].start[0] <= row + 1 <= each[-1].end[0]), [])
        self.statement = list(_tokens(statement, lines)) if statement else []
        self.tokens = [token for token in self.statement if token.row == row]

    def broken(self) -> list[str] | None:
        if self.text.lstrip().startswith(_TODO):
            margin = f"{self.indent}#   "
            pieces = textwrap.wrap(
                self.text, self.limit, subsequent_indent=margin, break_long_words=False, break_on_hyphens=False
            )
            return pieces if len(pieces) > 1 else None
        if not self.tokens or self.tokens[0].start != len(self.indent):
            return None
        ways = self._comment, self._between_items, self._in_open_bracket, self._value, self._in_bracket, self._string
        pieces = next(filter(None, (way() for way in (*ways, self._outdented))), [])
        return self._with_pragma_first(pieces) if pieces else None

    def _with_pragma_first(self, pieces: list[str]) -> list[str]:
        """Linters report most findings at the line where the code starts."""
        pragma = self.tokens[-1].text
        if len(pieces) == 1 or not (pragma.startswith("#") and _PRAGMA.search(pragma)):
            return pieces
        return [f"{pieces[0].rstrip()}  {pragma}", *pieces[1:-1], pieces[-1].rstrip().removesuffix(pragma).rstrip()]

    def _fits(self, column: int) -> bool:
        return _width(self.text[:column].rstrip()) <= self.limit

    def _comment(self) -> list[str] | None:
        last = self.tokens[-1]
        is_continued = self.row > 0 and self.lines[self.row - 1].rstrip("\r\n").endswith("\\")
        if len(self.tokens) < 2 or not last.text.startswith("#") or _PRAGMA.search(last.text) or is_continued:
            return None
        return [self.indent + last.text, self.text[: last.start].rstrip()]

    def _breaks(self, holder: _Token | None) -> Iterator[list[int]]:
        """The columns that a new line may start at, directly inside `holder`: a list for each kind, best first."""
        pairs = [(a, b) for a, b in itertools.pairwise(self.tokens) if b.holder is holder and b.text[:1] != "#"]
        yield [b.start for a, b in pairs if a.text == ","]
        for names in _OPERATORS:
            yield [b.start for a, b in pairs if a.ends_operand and b.text in names.split()]

    def _last_break(self, holder: _Token | None) -> int | None:
        columns = next(filter(None, self._breaks(holder)), [])
        return max(filter(self._fits, columns), default=None)

    def _between_items(self) -> list[str] | None:
        """In a bracket that an earlier line has opened, the outermost first."""
        holders = [self.tokens[0].holder]
        while holders[0] and holders[0].holder:
            holders.insert(0, holders[0].holder)
        for holder in filter(None, holders):
            if column := self._last_break(holder):
                return [self.text[:column], self._margin(holder) + self.text[column:]]
        return None

    def _margin(self, holder: _Token) -> str:
        starts = [b for a, b in itertools.pairwise(self.statement) if b.holder is holder and a.row < b.row]
        return _indent(self.lines[starts[0].row]) if starts else " " * holder.end

    def _in_open_bracket(self) -> list[str] | None:
        """Later lines are lined up with it. Where that leaves no room, they all hang."""
        openers = [x for x in self.tokens[:-1] if x.partner and x.partner.row > self.row]
        if not openers:
            return None
        margin, column = self._margin(opener := openers[0]), self._last_break(openers[0])
        if column and self.text[column - 2 : column] == ", " and _width(margin + self.text[column:]) <= self.limit:
            return [self.text[:column], margin + self.text[column:]]
        assert opener.partner is not None
        if len(margin) > len(self.inner) and all(token.text for token in self.statement):
            for row in range(self.row + 1, opener.partner.row + 1):
                if self.lines[row].startswith(margin):
                    self.lines[row] = self.inner + self.lines[row].removeprefix(margin)
        return [self.text[: opener.end], self.inner + self.text[opener.end :].lstrip()]

    def _value(self) -> list[str] | None:
        """Put a value or a condition in brackets, where it has operators or nothing else to break at."""
        outer = [token for token in self.tokens if token.holder is None and token.text[:1] != "#"]
        if self.tokens != self.statement or any(token.text == ";" for token in outer) or len(outer) < 2:
            return None
        is_test = outer[0].text in ("elif", "if", "while") and outer[-1].text == ":"
        signs = [token for token in outer if re.fullmatch(r"return|([-+*/]?)=", token.text)]
        if not is_test and (not signs or any(token.text in (":", "lambda") for token in outer)):
            return None
        start, end = (outer[0].end, outer[-1].start) if is_test else (signs[-1].end, outer[-1].end)
        has_operator = any(column > start for columns in self._breaks(None) for column in columns)
        if not has_operator and any(token.partner and token.start > start for token in outer):
            return None
        return [f"{self.text[:start]} (", self.inner + self.text[start:end].strip(), f"{self.indent}){self.text[end:]}"]

    def _in_bracket(self) -> list[str] | None:
        """The widest pair of brackets that can open in time."""
        pairs = [(x, x.partner) for x in self.tokens if x.partner and x.partner.row == self.row and self._fits(x.end)]
        pairs = [(opener, closer) for opener, closer in pairs if closer.start > opener.end]
        if not pairs:
            return None
        opener, closer = max(pairs, key=lambda pair: pair[1].start - pair[0].end)
        body = self.text[opener.end : closer.start].strip()
        return [self.text[: opener.end], self.inner + body, self.indent + self.text[closer.start :]]

    def _string(self) -> list[str] | None:
        """Into two that stand side by side, at a space outside any field or escape."""
        token = next((each for each in self.tokens if not self._fits(each.end)), None)
        opening = re.match(r"""f?(["'])(?!\1)""", token.text) if token and token.holder else None
        if not (token and opening) or "\\N" in token.text:
            return None
        spaces = (found.end() for found in re.finditer(r" (?=..)", token.text))
        whole = [at for at in spaces if token.text.count("{", 0, at) == token.text.count("}", 0, at)]
        cut = max((at for at in whole if self._fits(token.start + at + 2)), default=None)
        if cut is None:
            return None
        halves = [token.text[:cut] + opening[1], opening[0] + token.text[cut:]]
        first, second = (each if {"{", "}"} & {*each} else each.removeprefix("f") for each in halves)
        return [self.text[: token.start] + first, self.indent + second + self.text[token.end :]]

    def _outdented(self) -> list[str] | None:
        """The last resort, for a line that starts too far to the right."""
        margin = _indent(self.lines[self.statement[0].row]) + 8 * " "
        return [margin + self.text.lstrip()] if self.tokens[0].holder and len(self.indent) > len(margin) else None

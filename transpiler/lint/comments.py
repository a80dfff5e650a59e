"""Find a file's comments, and what its `# noqa` comments silence."""

from __future__ import annotations

import contextlib
import re
import tokenize
from collections.abc import Iterator, Sequence

from ...rules.interface.linting import Comment, Insertion

_NOQA = re.compile(r"#\s*(?P<file>mstorch\s*:\s*)?noqa\b(?P<list>\s*:(?:[\s,]*[A-Z]+\d+)*)?", re.IGNORECASE)
_WHOLE_FILE = 0
_LAYOUT = (tokenize.COMMENT, tokenize.NL, tokenize.INDENT, tokenize.DEDENT)


def _tokens(lines: Sequence[str]) -> Iterator[tokenize.TokenInfo]:
    plain = (line.rstrip("\r\n") + "\n" for line in lines)
    with contextlib.suppress(tokenize.TokenError, SyntaxError):  # it is stricter than the parser about odd indents
        yield from tokenize.generate_tokens(lambda: next(plain, ""))


def _offset(line: str, column: int) -> int:
    return len(line[:column].encode(errors="replace"))


def comments(lines: Sequence[str]) -> list[Comment]:
    found = ((*token.start, token.string) for token in _tokens(lines) if token.type == tokenize.COMMENT)
    return [Comment(line, _offset(lines[line - 1], column), text) for line, column, text in found]


class Suppressions:
    """`# noqa` and `# noqa: MST401, MST402` cover their statement, and `# mstorch: noqa` likewise the whole file.

    Of a compound statement, that is only the header.
    """

    def __init__(self, lines: Sequence[str]) -> None:
        self._lines = lines
        self._silenced: set[tuple[int, str | None]] = set()
        self._starts: dict[int, int] = {}  # for each line of a statement, its first
        self._ends: dict[int, tokenize.TokenInfo] = {}  # for each line that can take a comment, that or its end
        start = 0
        for token in _tokens(lines):
            line = token.start[0]
            if token.type in (tokenize.COMMENT, tokenize.NL, tokenize.NEWLINE):
                self._ends.setdefault(line, token)
            if token.type == tokenize.COMMENT:
                self._read(token.string, start or line)
            elif token.type == tokenize.NEWLINE:
                self._starts |= dict.fromkeys(range(start or line, line + 1), start or line)
                start = 0
            elif token.type not in _LAYOUT:
                start = start or line

    def _read(self, comment: str, start: int) -> None:
        for match in _NOQA.finditer(comment):
            codes = re.findall(r"[A-Z]+\d+", match["list"].upper()) if match["list"] else [None]
            self._silenced.update((_WHOLE_FILE if match["file"] else start, code) for code in codes)

    def covers(self, line: int, code: str) -> bool:
        places = (self._starts.get(line, line), _WHOLE_FILE)
        return not self._silenced.isdisjoint((place, each) for place in places for each in (code, None))

    def silencing(self, line: int, code: str) -> Insertion | None:
        """What to add so that the code is silenced there. A line may end inside a string, or with a backslash."""
        last = next((number for number in range(line, len(self._lines) + 1) if number in self._ends), None)
        if last is None:
            return None
        token, text = self._ends[last], self._lines[last - 1]
        for match in _NOQA.finditer(token.string):
            if match["list"] and not match["file"]:
                separator = " " if match["list"].endswith(":") else ", "
                return Insertion(last, _offset(text, token.start[1] + match.end()), separator + code)
        return Insertion(last, _offset(text, len(text.rstrip())), f"  # noqa: {code}")

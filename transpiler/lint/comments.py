"""Find a file's comments, and what its `# noqa` comments silence."""

from __future__ import annotations

import contextlib
import re
import tokenize
from collections.abc import Iterable, Sequence

from ...rules.interface.linting import Comment

_NOQA = re.compile(r"#\s*(?P<file>mstorch\s*:\s*)?noqa\b(?P<list>\s*:\s*(?:[A-Z]+\d+[\s,]*)*)?", re.IGNORECASE)
_WHOLE_FILE = 0


def comments(lines: Sequence[str]) -> list[Comment]:
    found = []
    plain = (line.rstrip("\r\n") + "\n" for line in lines)
    with contextlib.suppress(tokenize.TokenError, SyntaxError):  # it is stricter than the parser about odd indents
        for token in tokenize.generate_tokens(lambda: next(plain, "")):
            if token.type == tokenize.COMMENT:
                line, column = token.start
                found.append(Comment(line, len(lines[line - 1][:column].encode()), token.string))
    return found


class Suppressions:
    """`# noqa` and `# noqa: MST401, MST402` cover their line, and `# mstorch: noqa` likewise the whole file."""

    def __init__(self, found: Iterable[Comment]) -> None:
        self._silenced: set[tuple[int, str | None]] = set()
        for comment in found:
            for match in _NOQA.finditer(comment.text):
                codes = re.findall(r"[A-Z]+\d+", match["list"].upper()) if match["list"] else [None]
                self._silenced.update((_WHOLE_FILE if match["file"] else comment.lineno, code) for code in codes)

    def covers(self, line: int, code: str) -> bool:
        return not self._silenced.isdisjoint((place, each) for place in (line, _WHOLE_FILE) for each in (code, None))

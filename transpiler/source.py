"""Read Python files as Python does, and write them back in the same form."""

from __future__ import annotations

import ast
import io
import re
import tokenize
import warnings
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ..rules.findings import Code, Finding


class UnreadableSourceError(Exception):
    def __init__(self, message: str, line: int = 1, column: int = 1) -> None:
        super().__init__(message)
        self.finding = Finding(line, column, Code.UNREADABLE, message)


@dataclass(frozen=True)
class Source:
    path: PurePosixPath  # relative to the tree
    text: str
    encoding: str = "utf-8"

    @classmethod
    def read(cls, file: Path, path: PurePosixPath) -> Source:
        data = file.read_bytes()
        try:
            encoding, _ = tokenize.detect_encoding(io.BytesIO(data).readline)
        except SyntaxError as error:
            encoding = "utf-8"
            if _first_bad_line(data, encoding) is None:
                raise UnreadableSourceError(f"cannot be decoded: {error.msg}") from None
        if line := _first_bad_line(data, encoding):
            advice = "save it as UTF-8, or declare its encoding, as in `# coding: gbk`"
            raise UnreadableSourceError(f"is not valid {encoding.removesuffix('-sig').upper()}; {advice}", line)
        return cls(path, data.decode(encoding), encoding)

    def parse(self) -> ast.Module:
        return parse_or_refuse(self.text)


def parse_or_refuse(text: str) -> ast.Module:
    try:
        return parse(text)
    except SyntaxError as error:
        raise UnreadableSourceError(f"does not parse: {error.msg}", error.lineno or 1, error.offset or 1) from None
    except (ValueError, RecursionError, MemoryError) as error:
        raise UnreadableSourceError(f"does not parse: {str(error) or 'it is nested too deeply'}") from None


def parse(text: str) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # invalid escapes in the user's strings are not ours to report
        return ast.parse(text)


def split_lines(text: str) -> list[str]:
    """Lines with their ends, split only where Python splits them."""
    return re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text)


def _first_bad_line(data: bytes, encoding: str) -> int | None:
    try:
        data.decode(encoding)
    except UnicodeDecodeError as error:
        return data.count(b"\n", 0, error.start) + 1
    return None

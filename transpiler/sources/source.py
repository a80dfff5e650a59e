"""Read Python files as Python does, and write them back in the same form."""

from __future__ import annotations

import ast
import codecs
import io
import itertools
import tokenize
import warnings
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from ...rules.interface.findings import Code, Finding
from ...rules.questions.nodes import children

MOST_SOURCE_BYTES = 5 << 20
MOST_DEPTH = 2_500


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
        return cls.decode(read_at_most(file, MOST_SOURCE_BYTES), path)

    @classmethod
    def decode(cls, data: bytes, path: PurePosixPath) -> Source:
        try:
            encoding = _declared_encoding(data)
            return cls(path, data.decode(encoding), encoding)
        except UnicodeDecodeError as error:
            advice = "save it as UTF-8, or declare its encoding, as in `# coding: gbk`"
            line = data.count(b"\n", 0, error.start) + 1
            raise UnreadableSourceError(
                f"is not valid {encoding.removesuffix('-sig').upper()}; {advice}", line
            ) from None
        except (SyntaxError, LookupError, UnicodeError) as error:
            raise UnreadableSourceError(f"cannot be decoded: {error}") from None

    def parse(self) -> ast.Module:
        return parse_or_refuse(self.text)

    def identity(self) -> object:
        """All that results about the file follow from."""
        return self.text, self.encoding

    def encode(self, text: str) -> bytes:
        """The file, with `text` in place of its own."""
        return text.encode(self.encoding)

    def located(self, findings: list[Finding]) -> list[Finding]:
        """Findings about `text`, at the places where the user sees them."""
        return findings


def cannot_read(error: OSError) -> UnreadableSourceError:
    return UnreadableSourceError(f"cannot be read: {error.strerror}")


def refuse_above(size: int, limit: int) -> None:
    if size > limit:
        raise UnreadableSourceError(f"is larger than the limit of {limit >> 20} MiB")


def read_at_most(file: Path, limit: int) -> bytes:
    try:
        refuse_above(file.stat().st_size, limit)
        return file.read_bytes()
    except OSError as error:
        raise cannot_read(error) from None


def _declared_encoding(data: bytes) -> str:
    """Python also imports a file that has text in the declared encoding before the declaration. `tokenize` does not."""
    mark = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
    lines = io.StringIO(data[len(mark) :].decode("ascii", "replace"), newline=None)
    head = (lines.readline() + lines.readline()).encode("ascii", "replace")
    return tokenize.detect_encoding(io.BytesIO(mark + head).readline)[0]


def parse_or_refuse(text: str) -> ast.Module:
    refuse_above(len(text), MOST_SOURCE_BYTES)
    try:
        tree = parse(text)
    except SyntaxError as error:
        raise UnreadableSourceError(f"does not parse: {error.msg}", error.lineno or 1, error.offset or 1) from None
    except ValueError as error:
        raise UnreadableSourceError(f"does not parse: {error}") from None
    except (RecursionError, MemoryError):
        raise UnreadableSourceError("is nested too deeply for Python's parser") from None
    if line := _line_past_depth(tree, text):
        raise UnreadableSourceError(f"is nested more deeply than the limit of {MOST_DEPTH:,} levels", line)
    return tree


def _line_past_depth(tree: ast.Module, text: str) -> int | None:
    """No node is deeper than its lines are long, so most functions are passed over."""
    ends = [0, *itertools.accumulate(map(len, text.encode(errors="replace").splitlines(keepends=True)))]

    def length(node: Any) -> int:
        if not hasattr(node, "lineno") or getattr(node, "decorator_list", None):
            return MOST_DEPTH
        return int(ends[node.end_lineno] - ends[node.lineno - 1])

    level: list[Any] = list(tree.body)
    for room in range(MOST_DEPTH, 0, -1):
        level = [child for node in level if length(node) >= room for child in children(node)]
        if not level:
            return None
    return int(getattr(level[0], "lineno", 1))


def parse(text: str) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # invalid escapes in the user's strings are not ours to report
        return ast.parse(text)


def split_lines(text: str) -> list[str]:
    """Lines with their ends, split only where Python splits them."""
    return io.StringIO(text, newline="").readlines()

"""Rewrite the MindSpore line of a pip requirements file."""

from __future__ import annotations

import codecs
import re
from pathlib import PurePosixPath

REPLACEMENT = "mstorch[torch]"
_MINDSPORE = re.compile(
    r"(?<![^\r\n])([ \t]*)mindspore(?:[-_](?:gpu|ascend|cpu|dev))?(?![\w.-])[^#\r\n]*?([ \t]*#[^\r\n]*)?(?![^\r\n])",
    re.I,
)
# Windows tools often save these files with a byte-order mark, and pip honours it.
_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def is_requirements(path: PurePosixPath) -> bool:
    return path.suffix.lower() in (".txt", ".in") and (
        "requirements" in path.stem.lower() or path.parent.name == "requirements"
    )


def convert_requirements(data: bytes) -> bytes:
    mark = next((mark for mark in _MARKS if data.startswith(mark)), b"")
    encoding = _MARKS.get(mark, "latin-1")  # which keeps every byte of any ASCII-based encoding
    try:
        text = data[len(mark) :].decode(encoding)
    except UnicodeDecodeError:
        return data
    return mark + _MINDSPORE.sub(lambda found: f"{found[1]}{REPLACEMENT}{found[2] or ''}", text).encode(encoding)

"""Rewrite the MindSpore line of a pip requirements file."""

from __future__ import annotations

import codecs
import contextlib
import re
from pathlib import PurePosixPath
from urllib.parse import parse_qs, unquote

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename

REPLACEMENT = "mstorch[torch]"
_STANDALONE = ["torch>=2.11", "numpy>=1.24", "msgpack>=1.0", "opencv-python-headless>=4.8", "pillow>=10"]  # that extra
_PACKAGES = {"mindspore", *(f"mindspore-{variant}" for variant in ("gpu", "ascend", "cpu", "dev"))}
# pip's own syntax around a requirement: continued lines, a comment, and options.
_LINE = re.compile(r"(?<![^\r\n])([ \t]*)([^\s#](?:\\(?:\r\n|\r|\n)|[^\r\n])*?)([ \t]+#[^\r\n]*|[ \t]*)(?![^\r\n])")
_CONTINUATION = re.compile(r"\\(?:\r\n|\r|\n)")
_OPTIONS = re.compile(r"^(?:-e|--editable)[ =]*|\s+--?[a-zA-Z].*")
# Windows tools often save these files with a byte-order mark, and pip honours it.
_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def is_requirements(path: PurePosixPath) -> bool:
    return path.suffix.lower() in (".txt", ".in") and (
        "requirements" in path.stem.lower() or path.parent.name == "requirements"
    )


def convert_requirements(data: bytes, is_standalone: bool = False) -> bytes:
    mark = next((mark for mark in _MARKS if data.startswith(mark)), b"")
    encoding = _MARKS.get(mark, "latin-1")  # which keeps every byte of any ASCII-based encoding
    try:
        text = data[len(mark) :].decode(encoding)
    except UnicodeDecodeError:
        return data
    return mark + _LINE.sub(
        lambda line: _converted(line, _STANDALONE if is_standalone else [REPLACEMENT]), text
    ).encode(encoding)


def _converted(line: re.Match[str], packages: list[str]) -> str:
    """The marker stays. The version, extras and hashes were MindSpore's."""
    indent, text, comment = line.groups()
    with contextlib.suppress(InvalidRequirement, InvalidWheelFilename):
        requirement = _parsed(_OPTIONS.sub("", _CONTINUATION.sub(" ", text)).strip())
        if canonicalize_name(requirement.name) in _PACKAGES:
            marker = f"; {requirement.marker}" if requirement.marker else ""
            newline = "\r\n" if "\r\n" in line.string else "\n"
            return newline.join(f"{indent}{each}{marker}" for each in packages) + comment
    return line[0]


def _parsed(text: str) -> Requirement:
    """pip also takes a wheel's URL or path, and a URL that names its package by `#egg=`."""
    place, separator, marker = text.partition(";")
    if " @ " not in text:
        path, _, fragment = place.strip().partition("#")
        file = unquote(re.split(r"[/\\]", path.partition("?")[0])[-1])
        if name := parse_wheel_filename(file)[0] if file.endswith(".whl") else parse_qs(fragment).get("egg", [""])[0]:
            return Requirement(f"{name}{separator}{marker}")
    return Requirement(text)

"""What a file or a link holds, in a form that can be compared and merged."""

from __future__ import annotations

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from ..sources.source import MOST_SOURCE_BYTES

MOST_TEXT_BYTES = 2 * MOST_SOURCE_BYTES  # conversion makes a file longer
_CHUNK = 1 << 20


@dataclass(frozen=True)
class Content:
    sha256: str
    text: bytes | None = None  # None for what has no lines to merge: binary data, a large file or a link

    @classmethod
    def of(cls, data: bytes) -> Content:
        is_text = len(data) <= MOST_TEXT_BYTES and b"\0" not in data
        return cls(hashlib.sha256(data).hexdigest(), data if is_text else None)

    @classmethod
    def of_link(cls, destination: str | Path) -> Content:
        return cls.of(b"\0link\0" + os.fsencode(destination))

    @classmethod
    def of_file(cls, file: Path) -> Content:
        if file.stat().st_size <= MOST_TEXT_BYTES:
            return cls.of(file.read_bytes())
        digest = hashlib.sha256()
        with file.open("rb") as stream:
            while chunk := stream.read(_CHUNK):
                digest.update(chunk)
        return cls(digest.hexdigest())

    @classmethod
    def at(cls, path: Path) -> Content | None:
        if path.is_symlink():
            return cls.of_link(os.readlink(path))
        return cls.of_file(path) if path.is_file() else None

    def reads_like(self, other: Content) -> bool:
        """Line ends aside, which git changes in a checkout on Windows."""
        if self.text is None or other.text is None:
            return self.sha256 == other.sha256
        return with_line_feeds(self.text) == with_line_feeds(other.text)


def has_windows_line_ends(text: bytes) -> bool:
    return 0 < text.count(b"\r\n") == text.count(b"\n")


def with_line_feeds(text: bytes) -> bytes:
    """A text with mixed line ends stays as it is."""
    return text.replace(b"\r\n", b"\n") if has_windows_line_ends(text) else text

"""Merge the user's edits and a new conversion, line by line."""

from __future__ import annotations

import re

from .content import has_windows_line_ends, with_line_feeds

_MINE, _NEW = "your edit", "new conversion"
_MARKER = re.compile(rf"^(<{{7}} {_MINE}|>{{7}} {_NEW})\r?$".encode(), re.MULTILINE)


def has_markers(text: bytes | None) -> bool:
    return bool(text and _MARKER.search(text))


def _has_mixed_line_ends(text: bytes) -> bool:
    return 0 < text.count(b"\r\n") < text.count(b"\n")


def _with_usual_line_ends(text: bytes) -> bytes:
    """A tool may have added lines with its own ends to a checkout that has the other kind."""
    plain = text.replace(b"\r\n", b"\n")
    return plain.replace(b"\n", b"\r\n") if 2 * text.count(b"\r\n") > text.count(b"\n") else plain


def merged(base: bytes, mine: bytes, new: bytes, with_markers: bool = True) -> tuple[bytes, bool]:
    """The text, and whether it has a conflict. Without markers, both sides' lines simply follow one another."""
    from merge3 import Merge3

    if not _has_mixed_line_ends(base):
        mine = _with_usual_line_ends(mine)
    before, ours, theirs = (with_line_feeds(text).splitlines(keepends=True) for text in (base, mine, new))
    merge = Merge3(before, ours, theirs)
    has_conflict = any(region[0] == "conflict" for region in merge.merge_regions())
    # Without a base the whole file is one conflict, so what both sides share is taken out of it.
    lines = list(merge.merge_lines(_MINE.encode(), _NEW.encode(), reprocess=not before))
    # A side's last line may lack its end, which would hide the marker after it.
    lines[:-1] = [line if line.endswith((b"\n", b"\r")) else line + b"\n" for line in lines[:-1]]
    text = b"".join(line for line in lines if with_markers or not (has_markers(line) or line.strip() == b"=" * 7))
    was, is_mine, is_new = map(has_windows_line_ends, (base, mine, new))
    is_windows = is_new if is_mine == was and base else is_mine
    return re.sub(rb"(?<!\r)\n", b"\r\n", text) if is_windows else text, has_conflict and with_markers

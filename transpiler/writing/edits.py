"""Tell a file that the user has edited from one that is as we wrote it, and keep a copy before it is replaced."""

from __future__ import annotations

import contextlib
import itertools
import os
import shutil
import sys
from pathlib import Path, PurePosixPath

from ..sources.files import EDITED_FOLDER

# An extended attribute, so that the output holds no file of ours. Where it is lost, a file counts as edited.
_ATTRIBUTE = "user.mstorch.written"


def _stamp(path: Path) -> bytes:
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns}".encode()


def mark_as_ours(path: Path) -> None:
    if sys.platform == "linux":
        earlier = path.stat().st_mtime_ns - 1  # so that an edit within the same tick of the clock shows
        os.utime(path, ns=(earlier, earlier))
        with contextlib.suppress(OSError):
            os.setxattr(path, _ATTRIBUTE, _stamp(path))


def is_as_written(path: Path) -> bool:
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            return os.getxattr(path, _ATTRIBUTE) == _stamp(path)
    return False


class Copies:
    """Each run that keeps any gets a numbered folder, which only its owner can read and which git ignores."""

    def __init__(self, beside: Path) -> None:
        self._root = beside / EDITED_FOLDER
        self._folder: Path | None = None
        self.kept: dict[PurePosixPath, Path] = {}

    def keep(self, relative: PurePosixPath, path: Path) -> None:
        if self._folder is None:
            self._root.mkdir(mode=0o700, exist_ok=True)
            (self._root / ".gitignore").write_text("*\n")
            self._folder = next(x for n in itertools.count(1) if not os.path.lexists(x := self._root / str(n)))
        copy = self.kept[relative] = self._folder / relative
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(path, copy)

"""List a source tree, and replace a file in one step."""

from __future__ import annotations

import fnmatch
import os
import re
import stat
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

_SKIPPED_FOLDERS = {
    ".hg", ".svn", "__pycache__", ".ipynb_checkpoints", ".mypy_cache", ".pytest_cache", ".ruff_cache",
}  # fmt: skip
OUTPUT_MARKER = ".mstorch-output"
EDITED_FOLDER = ".mstorch-edited"
RECORD_FOLDER = ".mstorch-record"
PARTIAL_PREFIX = ".mstorch-partial-"
_SHEBANG = re.compile(rb"(\xef\xbb\xbf)?#!.*\bpython[\d.]*(\s|$)")


class UsageError(Exception):
    """The command cannot go ahead as given."""


@dataclass
class Tree:
    root: Path
    files: list[PurePosixPath] = field(default_factory=list)
    links: list[PurePosixPath] = field(default_factory=list)
    folders: list[PurePosixPath] = field(default_factory=list)
    grafts: dict[PurePosixPath, Path] = field(default_factory=dict)  # the root of each path that a library has added

    def root_of(self, path: PurePosixPath) -> Path:
        return self.grafts.get(path, self.root)

    def original(self, path: PurePosixPath) -> Path:
        return self.root_of(path) / path


def list_tree(
    root: Path,
    exclude: Sequence[str] = (),
    skip: Path | None = None,
    unlisted: dict[PurePosixPath, OSError] | None = None,
) -> Tree:
    """Links are not followed. Version control, caches, virtual environments and the folder `skip` are left out.

    A folder that cannot be listed is noted in `unlisted`, or raises if there is none.
    """
    tree = Tree(root)
    pending = [PurePosixPath()]
    while pending:
        folder = pending.pop()
        try:
            entries = sorted(os.scandir(root / folder), key=lambda entry: entry.name)
        except OSError as error:
            if unlisted is None or not folder.parts:
                raise
            unlisted[folder] = error
            continue
        for entry in entries:
            path = folder / entry.name
            if is_excluded(path, exclude) or entry.name == ".git":  # in a submodule or a worktree, that is a file
                continue
            if entry.is_symlink():
                tree.links.append(path)
            elif entry.is_file():
                tree.files.append(path)
            elif entry.is_dir() and not _is_skipped(root / path, skip):
                tree.folders.append(path)
                pending.append(path)
    return tree


def is_module(path: PurePosixPath) -> bool:
    """Whether an import can mean this file."""
    return path.suffix == ".py"


def is_python(root: Path, path: PurePosixPath) -> bool:
    """A module, a stub, a notebook, or a script that only its first line shows to be Python."""
    if path.suffix:
        return path.suffix in (".py", ".pyi", ".pyw") or path.suffix.lower() == ".ipynb"
    try:
        with (root / path).open("rb") as file:
            return bool(_SHEBANG.match(file.readline(256)))
    except OSError:  # reported when it is copied
        return False


def is_excluded(path: PurePosixPath, patterns: Sequence[str]) -> bool:
    cleaned = (pattern.removeprefix("./").rstrip("/") for pattern in patterns)
    return any(
        fnmatch.fnmatchcase(name, pattern) or name == pattern for pattern in cleaned for name in (str(path), path.name)
    )


def _is_skipped(folder: Path, skip: Path | None) -> bool:
    is_generated = any(os.path.exists(folder / name) for name in ("pyvenv.cfg", "conda-meta", OUTPUT_MARKER))
    return folder.name in (*_SKIPPED_FOLDERS, EDITED_FOLDER, RECORD_FOLDER) or is_generated or folder == skip


def replace_file(path: Path, fill: Callable[[Path], object]) -> None:
    """Build the file beside `path`, so that an interruption leaves no half of it and no link is written through."""
    partial = path.with_name(PARTIAL_PREFIX + os.urandom(16).hex())
    try:
        fill(partial)
        partial.replace(path)
    except OSError as error:
        if error.filename is None or str(partial) in (error.filename, error.filename2):
            error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)


def write_over(path: Path, fill: Callable[[Path], object]) -> None:
    """Likewise, and a file that exists keeps its mode."""

    def fill_in_private(partial: Path) -> None:
        if path.exists():
            partial.touch(mode=0o600)
        fill(partial)
        if path.exists():
            partial.chmod(stat.S_IMODE(path.stat().st_mode))

    replace_file(path, fill_in_private)

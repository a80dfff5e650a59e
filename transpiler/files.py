"""List a source tree, check that writing the output is safe, and write it."""

from __future__ import annotations

import fnmatch
import os
import shutil
import stat
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

_SKIPPED_FOLDERS = {".git", ".hg", ".svn", "__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache"}
_MARKER = ".mstorch-output"


class UsageError(Exception):
    """The command cannot go ahead as given. Nothing has been written."""


@dataclass
class Tree:
    root: Path
    files: list[PurePosixPath] = field(default_factory=list)
    links: list[PurePosixPath] = field(default_factory=list)
    folders: list[PurePosixPath] = field(default_factory=list)


def list_tree(root: Path, exclude: Sequence[str] = (), skip: Path | None = None) -> Tree:
    """Links are not followed. Version control, caches, virtual environments and the folder `skip` are left out."""
    tree = Tree(root)
    pending = [PurePosixPath()]
    while pending:
        folder = pending.pop()
        for entry in sorted(os.scandir(root / folder), key=lambda entry: entry.name):
            path = folder / entry.name
            if is_excluded(path, exclude):
                continue
            if entry.is_symlink():
                tree.links.append(path)
            elif entry.is_file():
                tree.files.append(path)
            elif entry.is_dir() and not _is_skipped(root / path, skip):
                tree.folders.append(path)
                pending.append(path)
    return tree


def is_excluded(path: PurePosixPath, patterns: Sequence[str]) -> bool:
    cleaned = (pattern.removeprefix("./").rstrip("/") for pattern in patterns)
    return any(
        fnmatch.fnmatchcase(name, pattern) or name == pattern for pattern in cleaned for name in (str(path), path.name)
    )


def _is_skipped(folder: Path, skip: Path | None) -> bool:
    is_generated = any((folder / name).exists() for name in ("pyvenv.cfg", "conda-meta", _MARKER))
    return folder.name in _SKIPPED_FOLDERS or is_generated or folder == skip


class Output:
    """Where each file of the source goes. `target` is a folder, or the one file when the source is a file."""

    def __init__(self, source: Path, target: Path) -> None:
        self.source = source.resolve()
        self.is_tree = self.source.is_dir()
        self.target = (target / source.name if not self.is_tree and target.is_dir() else target).resolve()
        if self.source.is_relative_to(self.target) or (self.target.exists() and self.target.samefile(self.source)):
            raise UsageError(f"the output {target} is or contains the source {source}, which is never written to")
        if self.is_tree and self.target.exists() and not self.target.is_dir():
            raise UsageError(f"the output {target} is a file, but the source is a folder")
        # Inside the source, only an earlier output may be replaced; any other folder there is source too.
        self._is_inside = self.is_tree and self.target.is_relative_to(self.source)
        if (
            self._is_inside
            and self.target.exists()
            and any(self.target.iterdir())
            and not (self.target / _MARKER).exists()
        ):
            raise UsageError(f"the output {target} is part of the source, which is never written to")

    def path(self, relative: PurePosixPath) -> Path:
        return self.target / relative if self.is_tree else self.target

    def check(self, tree: Tree, force: bool) -> None:
        for folder in map(self.path, tree.folders):
            if folder.is_symlink() or folder.is_file():
                raise UsageError(f"{folder} is in the way of a folder; remove it first")
        existing = [path for path in map(self.path, (*tree.files, *tree.links)) if os.path.lexists(path)]
        if folder_in_way := next((path for path in existing if path.is_dir() and not path.is_symlink()), None):
            raise UsageError(f"{folder_in_way} is in the way of a file; remove it first")
        if existing and not force:
            others = f" and {len(existing) - 1} other files exist" if len(existing) > 1 else " exists"
            raise UsageError(f"{existing[0]}{others}; pass --force to overwrite")

    def make_folders(self, tree: Tree) -> None:
        for folder in (self.target if self.is_tree else self.target.parent, *map(self.path, tree.folders)):
            folder.mkdir(parents=True, exist_ok=True)
        if self._is_inside:
            (self.target / _MARKER).touch()

    def write(self, relative: PurePosixPath, original: Path, data: bytes | None) -> None:
        """Write `data`, or a copy of `original` if there is none, with the mode of `original`."""

        def fill(partial: Path) -> None:
            if data is None:
                shutil.copyfile(original, partial)
            else:
                partial.write_bytes(data)
            partial.chmod(stat.S_IMODE(original.stat().st_mode))

        replace_file(self.path(relative), fill)

    def link(self, relative: PurePosixPath, original: Path) -> None:
        """A link into the tree leads to the converted file, and any other to where it led before."""
        destination = Path(os.path.normpath(original.parent / os.readlink(original)))
        is_inside = destination.is_relative_to(self.source)
        text = os.path.relpath(destination, original.parent) if is_inside else destination
        replace_file(self.path(relative), lambda partial: partial.symlink_to(text))


def replace_file(path: Path, fill: Callable[[Path], object]) -> None:
    """Build the file beside `path`, so that an interruption leaves no half of it and no link is written through."""
    partial = path.with_name(f".mstorch-{os.urandom(16).hex()}")
    try:
        fill(partial)
        partial.replace(path)
    except OSError as error:
        if error.filename in (None, str(partial)):
            error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)

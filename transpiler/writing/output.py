"""Check that writing the output is safe, and write it so that an interrupted run can be finished."""

from __future__ import annotations

import contextlib
import filecmp
import functools
import os
import shutil
import stat
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ..sources.files import OUTPUT_MARKER, PARTIAL_PREFIX, Tree, UsageError, replace_file
from .content import Content
from .edits import Copies, is_as_written, mark_as_ours
from .record import Choices, Entry, Record
from .report import Outcome

# Stands in the output folder from the first write to the last.
UNFINISHED = ".mstorch-unfinished"


@dataclass(frozen=True)
class Incoming:
    """A file of the new conversion: `data`, or else a link, or else a copy of `original`."""

    original: Path | None
    data: bytes | None
    mode: int
    link: str | Path | None = None
    failed: bool = False

    @functools.cached_property
    def content(self) -> Content:
        if self.link is not None:
            return Content.of_link(self.link)
        return Content.of_file(self.original) if self.data is None and self.original else Content.of(self.data or b"")

    @property
    def entry(self) -> Entry:
        return Entry(self.content.sha256, bool(self.mode & stat.S_IXUSR), self.failed)

    def fill(self, partial: Path, mode: int | None = None) -> None:
        if self.link is not None:
            partial.symlink_to(self.link)
            return
        partial.touch(mode=0o600)
        if self.data is None and self.original:
            shutil.copyfile(self.original, partial)
        else:
            partial.write_bytes(self.data or b"")
        mark_as_ours(partial)
        partial.chmod(self.mode if mode is None else mode)


class Output:
    """Where each file of the source goes. `target` is a folder, or the one file when the source is a file."""

    def __init__(self, source: Path, target: Path, force: bool, choices: Choices, is_folder: bool) -> None:
        self._force = force
        self.own_folder: PurePosixPath | None = None  # one that the converter adds
        self.source = source.resolve()
        self.is_tree = self.source.is_dir() or is_folder
        if is_folder and self.source.is_file() and target.suffix == source.suffix != "":
            raise UsageError(f"with a library or --standalone, the output is a folder and not the file {target}")
        self.target = Path(os.path.realpath(target / source.name if not self.is_tree and target.is_dir() else target))
        if os.path.lexists(self.target) and not (self.target.is_file() or self.target.is_dir()):
            raise UsageError(f"the output {target} is neither a file nor a folder")
        if self.source.is_relative_to(self.target) or (self.target.exists() and self.target.samefile(self.source)):
            raise UsageError(f"the output {target} is or contains the source {source}, which is never written to")
        if self.is_tree and self.target.exists() and not self.target.is_dir():
            raise UsageError(f"the output {target} is a file, but the source is a folder")
        self.copies = Copies(self.target if self.is_tree else self.target.parent)
        self.record = Record(self.target, choices)  # only a folder gets it
        self.outcomes: dict[PurePosixPath, Outcome] = {}  # of an update
        self._exposed_by_folder: dict[PurePosixPath, int] = {}
        # Inside the source, only an earlier output may be replaced; any other folder there is source too.
        self._is_inside = self.is_tree and self.target.is_relative_to(self.source)
        if (
            self._is_inside
            and self.target.exists()
            and any(self.target.iterdir())
            and not (self.target / OUTPUT_MARKER).exists()
        ):
            raise UsageError(f"the output {target} is part of the source, which is never written to")

    def path(self, relative: PurePosixPath) -> Path:
        return self.target / relative if self.is_tree else self.target

    def check(self, tree: Tree) -> None:
        for folder in map(self.path, tree.folders):
            if folder.is_symlink() or folder.is_file():
                raise UsageError(f"{folder} is in the way of a folder; remove it first")
        existing = [path for path in map(self.path, (*tree.files, *tree.links)) if os.path.lexists(path)]
        if folder_in_way := next((path for path in existing if path.is_dir() and not path.is_symlink()), None):
            raise UsageError(f"{folder_in_way} is in the way of a file; remove it first")
        if existing and not self._force and not os.path.lexists(self.target / UNFINISHED):
            others = f" and {len(existing) - 1} other files exist" if len(existing) > 1 else " exists"
            update = ", or --update to keep your edits" if self.record.folder.is_dir() else ""
            raise UsageError(f"{existing[0]}{others}; pass --force to overwrite{update}")

    def begin(self, tree: Tree, ignored: Collection[PurePosixPath]) -> None:
        """The record gets nothing of the `ignored` paths."""
        self._tree, self._ignored = tree, ignored
        self.target.parent.mkdir(parents=True, exist_ok=True)
        if not self.is_tree:
            return
        self._make_folder(PurePosixPath())
        was_interrupted = os.path.lexists(self.target / UNFINISHED)
        for name in (OUTPUT_MARKER, UNFINISHED) if self._is_inside else (UNFINISHED,):
            if not os.path.lexists(self.target / name):
                (self.target / name).touch()
        for folder in tree.folders:
            self._make_folder(folder)
        if was_interrupted:
            self._remove_partials(tree.folders)
        self.record.begin()

    def _remove_partials(self, folders: Iterable[PurePosixPath]) -> None:
        """What a killed run has left."""
        for path in (self.target, *map(self.path, folders)):
            for partial in path.glob(f"{PARTIAL_PREFIX}*"):
                partial.unlink()

    def _is_own(self, relative: PurePosixPath) -> bool:
        return self.own_folder is not None and relative.is_relative_to(self.own_folder)

    def _exposed(self, folder: PurePosixPath) -> int:
        """The permission bits of those whom the source keeps out of a folder, and the output does not."""
        if self._is_own(folder):
            return self._exposed(PurePosixPath())
        if folder not in self._exposed_by_folder:
            above = self._exposed(folder.parent) if folder.parts else 0
            kept_out = above | _kept_out(self._tree.original(folder).stat().st_mode)
            if not self.path(folder).is_dir():
                return 0  # it will be made to keep them out
            self._exposed_by_folder[folder] = kept_out & ~_kept_out(self.path(folder).stat().st_mode)
        return self._exposed_by_folder[folder]

    def _make_folder(self, relative: PurePosixPath) -> None:
        """A folder that exists keeps its mode. If that lets in people whom the source's kept out, its files do not."""
        if relative.parts and not self.path(relative.parent).is_dir():
            self._make_folder(relative.parent)
        mode = (
            stat.S_IMODE(self._tree.original(PurePosixPath() if self._is_own(relative) else relative).stat().st_mode)
            | stat.S_IRWXU
        )
        self.path(relative).mkdir(mode=mode & ~(self._exposed(relative.parent) if relative.parts else 0), exist_ok=True)

    def earlier_rules(self) -> list[bytes]:
        """What the last conversion added to `.gitignore`, where that stays."""
        return []

    def leave(self, relative: PurePosixPath) -> None:
        """The source has this file or folder, but it cannot be read."""

    def end(self) -> None:
        if self.is_tree:
            self.record.finish(self._kept_from_any(self.record.entries))
            (self.target / UNFINISHED).unlink(missing_ok=True)

    def _kept_from_any(self, files: Collection[PurePosixPath]) -> int:
        """The permission bits of those who cannot read one of the files, in the source or in the output."""
        folders = {folder for parent in {path.parent for path in files} for folder in (parent, *parent.parents)}
        kept_out = self._exposed(PurePosixPath())
        for relative in {*files, *folders} - {PurePosixPath()}:
            for path in (self._tree.original(relative), self.path(relative)):
                with contextlib.suppress(FileNotFoundError, NotADirectoryError, PermissionError):
                    mode = path.stat().st_mode if relative in self._tree.grafts else path.lstat().st_mode
                    kept_out |= _kept_out(mode, 0o111 if stat.S_ISDIR(mode) else 0o444)
        return kept_out

    def write(self, relative: PurePosixPath, original: Path | None, data: bytes | None, failed: bool = False) -> None:
        """Write `data`, or a copy of `original` if there is none. No one can read it who could not read either file."""
        self._put(relative, Incoming(original, data, self._mode(relative, original), failed=failed))

    def _mode(self, relative: PurePosixPath, original: Path | None) -> int:
        path = self.path(relative)
        mode = stat.S_IMODE(original.stat().st_mode) if original else 0o644
        mode &= ~self._exposed(relative.parent) if self.is_tree else ~0
        return mode & (path.stat().st_mode | ~0o066) if path.is_file() and not path.is_symlink() else mode

    def add(self, relative: PurePosixPath, data: bytes) -> None:
        """A file that has no source and is the user's to edit, so that one which exists is never replaced."""
        if os.path.lexists(self.path(relative)):
            self._note(relative, Incoming(None, data, 0o644))
        else:
            self.write(relative, None, data)

    def write_own(self, relative: PurePosixPath, data: bytes) -> None:
        """A file in `own_folder`."""
        if any(self.path(folder).is_symlink() or self.path(folder).is_file() for folder in relative.parents[:-1]):
            raise UsageError(f"a file or a link is in the way of {self.path(relative.parent)}; remove it first")
        self._make_folder(relative.parent)
        self.write(relative, None, data)

    def link(self, relative: PurePosixPath, original: Path) -> None:
        """A link into the tree leads to the converted file, and any other to where it led before."""
        destination = Path(os.path.normpath(original.parent / os.readlink(original)))
        is_inside = destination.is_relative_to(self.source)
        text = os.path.relpath(destination, original.parent) if is_inside else destination
        self._put(relative, Incoming(None, None, 0o644, link=text))

    def _put(self, relative: PurePosixPath, incoming: Incoming) -> None:
        path = self.path(relative)

        def fill_and_compare(partial: Path) -> None:
            incoming.fill(partial)
            if not os.path.lexists(path) or _are_same(path, partial):
                return
            # What an interrupted run wrote may have been edited since.
            if not self._force:
                raise UsageError(f"{path} exists and differs from its conversion; pass --force to overwrite")
            if path.is_file() and not path.is_symlink() and not is_as_written(path):
                self.copies.keep(relative if self.is_tree else PurePosixPath(path.name), path)

        replace_file(path, fill_and_compare)
        self._note(relative, incoming)

    def _note(self, relative: PurePosixPath, incoming: Incoming) -> None:
        if self.is_tree and relative not in self._ignored:
            self.record.keep(incoming.content)
            self.record.entries[relative] = incoming.entry


def _kept_out(mode: int, needed: int = 0o111) -> int:
    """The permission bits of those who lack the needed one, by default to enter a folder."""
    return sum(bits for bits in (stat.S_IRWXG, stat.S_IRWXO) if not mode & bits & needed)


def _are_same(first: Path, second: Path) -> bool:
    if first.is_symlink() or second.is_symlink():
        return first.is_symlink() and second.is_symlink() and os.readlink(first) == os.readlink(second)
    return filecmp.cmp(first, second, shallow=False)

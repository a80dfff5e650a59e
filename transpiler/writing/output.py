"""Check that writing the output is safe, and write it so that an interrupted run can be finished."""

from __future__ import annotations

import filecmp
import os
import shutil
import stat
from collections.abc import Callable
from pathlib import Path, PurePosixPath

from ..sources.files import OUTPUT_MARKER, PARTIAL_PREFIX, Tree, UsageError, replace_file
from .edits import Copies, is_as_written, mark_as_ours

# Stands in the output folder from the first write to the last.
_UNFINISHED = ".mstorch-unfinished"


class Output:
    """Where each file of the source goes. `target` is a folder, or the one file when the source is a file."""

    def __init__(self, source: Path, target: Path, force: bool, has_libraries: bool = False) -> None:
        self._force = force
        self.source = source.resolve()
        self.is_tree = self.source.is_dir() or has_libraries
        if has_libraries and self.source.is_file() and target.suffix == source.suffix != "":
            raise UsageError(f"with a library, the output is a folder and not the file {target}")
        self.target = Path(os.path.realpath(target / source.name if not self.is_tree and target.is_dir() else target))
        if os.path.lexists(self.target) and not (self.target.is_file() or self.target.is_dir()):
            raise UsageError(f"the output {target} is neither a file nor a folder")
        if self.source.is_relative_to(self.target) or (self.target.exists() and self.target.samefile(self.source)):
            raise UsageError(f"the output {target} is or contains the source {source}, which is never written to")
        if self.is_tree and self.target.exists() and not self.target.is_dir():
            raise UsageError(f"the output {target} is a file, but the source is a folder")
        self.copies = Copies(self.target if self.is_tree else self.target.parent)
        self._exposed: dict[PurePosixPath, int] = {}  # by folder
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
        if existing and not self._force and not os.path.lexists(self.target / _UNFINISHED):
            others = f" and {len(existing) - 1} other files exist" if len(existing) > 1 else " exists"
            raise UsageError(f"{existing[0]}{others}; pass --force to overwrite")

    def begin(self, tree: Tree) -> None:
        self.target.parent.mkdir(parents=True, exist_ok=True)
        if not self.is_tree:
            return
        self._make_folder(PurePosixPath(), tree.root)
        was_interrupted = os.path.lexists(self.target / _UNFINISHED)
        for name in (OUTPUT_MARKER, _UNFINISHED) if self._is_inside else (_UNFINISHED,):
            if not os.path.lexists(self.target / name):
                (self.target / name).touch()
        for folder in tree.folders:
            self._make_folder(folder, tree.original(folder))
        for path in (self.target, *map(self.path, tree.folders)) if was_interrupted else ():
            for partial in path.glob(f"{PARTIAL_PREFIX}*"):  # left by a killed run
                partial.unlink()

    def _make_folder(self, relative: PurePosixPath, original: Path) -> None:
        """A folder that exists keeps its mode. If that lets in people whom the source's kept out, its files do not."""
        folder, exposed = self.path(relative), self._exposed.get(relative.parent, 0)
        mode = stat.S_IMODE(original.stat().st_mode)
        folder.mkdir(mode=(mode | stat.S_IRWXU) & ~exposed, exist_ok=True)
        self._exposed[relative] = (exposed | _kept_out(mode)) & ~_kept_out(folder.stat().st_mode)

    def end(self) -> None:
        if self.is_tree:
            (self.target / _UNFINISHED).unlink(missing_ok=True)

    def write(self, relative: PurePosixPath, original: Path | None, data: bytes | None) -> None:
        """Write `data`, or a copy of `original` if there is none. No one can read it who could not read either file."""
        path = self.path(relative)
        mode = stat.S_IMODE(original.stat().st_mode) if original else 0o644
        mode &= ~self._exposed.get(relative.parent, 0)
        if path.is_file() and not path.is_symlink():
            mode &= path.stat().st_mode | ~0o066

        def fill(partial: Path) -> None:
            partial.touch(mode=0o600)
            if data is None and original:
                shutil.copyfile(original, partial)
            else:
                partial.write_bytes(data or b"")
            mark_as_ours(partial)
            partial.chmod(mode)

        self._put(relative, fill)

    def add(self, relative: PurePosixPath, data: bytes) -> None:
        """A file that has no source and is the user's to edit, so that one which exists is never replaced."""
        if not os.path.lexists(self.path(relative)):
            self.write(relative, None, data)

    def link(self, relative: PurePosixPath, original: Path) -> None:
        """A link into the tree leads to the converted file, and any other to where it led before."""
        destination = Path(os.path.normpath(original.parent / os.readlink(original)))
        is_inside = destination.is_relative_to(self.source)
        text = os.path.relpath(destination, original.parent) if is_inside else destination
        self._put(relative, lambda partial: partial.symlink_to(text))

    def _put(self, relative: PurePosixPath, fill: Callable[[Path], object]) -> None:
        path = self.path(relative)

        def fill_and_compare(partial: Path) -> None:
            fill(partial)
            if not os.path.lexists(path) or _are_same(path, partial):
                return
            # What an interrupted run wrote may have been edited since.
            if not self._force:
                raise UsageError(f"{path} exists and differs from its conversion; pass --force to overwrite")
            if path.is_file() and not path.is_symlink() and not is_as_written(path):
                self.copies.keep(relative if self.is_tree else PurePosixPath(path.name), path)

        replace_file(path, fill_and_compare)


def _kept_out(folder_mode: int) -> int:
    """The permission bits of those who cannot enter a folder."""
    return sum(bits for bits in (stat.S_IRWXG, stat.S_IRWXO) if not folder_mode & bits & 0o111)


def _are_same(first: Path, second: Path) -> bool:
    if first.is_symlink() or second.is_symlink():
        return first.is_symlink() and second.is_symlink() and os.readlink(first) == os.readlink(second)
    return filecmp.cmp(first, second, shallow=False)

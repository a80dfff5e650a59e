"""Bring an edited output up to date: merge the last conversion, the user's edits to it, and the new conversion."""

from __future__ import annotations

import os
import shutil
import stat
from collections.abc import Callable, Collection, Iterator
from pathlib import Path, PurePosixPath

from ..sources.files import RECORD_FOLDER, Tree, UsageError, is_python, list_tree, replace_file
from ..sources.ignored import GITIGNORE
from .content import Content
from .edits import is_as_written
from .ignored import added_rules
from .merging import has_markers, merged
from .output import UNFINISHED, Incoming, Output
from .record import Choices, Record
from .report import Outcome

NEW_SUFFIX = ".mstorch-new"


def last_record(target: Path) -> Record:
    if os.path.lexists(target / UNFINISHED):
        raise UsageError(f"the conversion to {target} was interrupted; finish it with the same command first")
    if record := Record.read(target):
        return record
    if not target.exists():
        raise UsageError(f"{target} does not exist; convert without --update first")
    if not target.is_dir():
        raise UsageError(f"{target} has no record, which only a folder gets; convert the folder, or pass --force")
    raise UsageError(
        f"{target} has no record of its last conversion, so nothing was changed. Convert the source as it was then to "
        f"a new folder, copy that folder's {RECORD_FOLDER} into {target}, and run this again. Or pass --force in place "
        "of --update, which overwrites the files and keeps a copy of the edited ones"
    )


class Update(Output):
    def __init__(self, source: Path, target: Path, choices: Choices, is_folder: bool) -> None:
        super().__init__(source, target, False, choices, is_folder)
        self.record = last_record(self.target)
        self.record.choices = choices
        self._awaited = set(self.record.entries)

    def check(self, tree: Tree) -> None:
        """Whatever is in the way is the user's, and costs only the files that would go there."""

    def begin(self, tree: Tree, ignored: Collection[PurePosixPath]) -> None:
        self._tree, self._ignored = tree, ignored
        self.record.begin()
        if self.record.was_interrupted:
            self._remove_partials(folder for folder in tree.folders if not self._is_behind_a_file(folder / "any"))
        self.record.begin_update()
        self._make_folder(PurePosixPath())
        # Early, since a file may have become a folder, or the reverse. What the converter itself adds lies at the top.
        for path in sorted(self._awaited - {*tree.files, *tree.links}):
            if (len(path.parts) > 1 and not self._is_own(path)) or path in tree.folders:
                self._remove(path)
        # Any other folder comes with its first file, so that one which the user has removed stays away.
        for folder in {*tree.folders} - {path.parent for path in (*tree.files, *tree.links, *tree.folders)}:
            if not self._is_behind_a_file(folder / "any"):
                self._make_folder(folder)

    def earlier_rules(self) -> list[bytes]:
        entry = self.record.entries.get(GITIGNORE)
        return added_rules(self.record.base(entry).text or b"") if entry else []

    def edited_code(self) -> Iterator[bytes]:
        """The Python files that the user has changed or added, outside the converter's own folder."""
        for path in list_tree(self.target, unlisted={}).files:
            if path.suffix == ".py" and not self._is_own(path) and os.access(self.path(path), os.R_OK):
                mine, entry = Content.of_file(self.path(path)), self.record.entries.get(path)
                if mine.text and not (entry and mine.reads_like(self.record.base(entry))):
                    yield mine.text

    def leave(self, relative: PurePosixPath) -> None:
        self._awaited = {path for path in self._awaited if not path.is_relative_to(relative)}

    def add(self, relative: PurePosixPath, data: bytes) -> None:
        self.write(relative, None, data)

    def end(self) -> None:
        for path in sorted(self._awaited):
            self._remove(path)
        for path in self.record.entries.keys() & self._ignored:
            del self.record.entries[path]
        super().end()

    def _is_behind_a_file(self, relative: PurePosixPath) -> bool:
        """Or behind a link, which is never written through."""
        folders = map(self.path, relative.parents[:-1])
        return any(each.is_symlink() or (each.exists() and not each.is_dir()) for each in folders)

    def _remove(self, relative: PurePosixPath) -> None:
        """The entry of an edited file stays, in case its source comes back."""
        self._awaited.remove(relative)
        mine = None if self._is_behind_a_file(relative) else Content.at(self.path(relative))
        if mine is None:
            del self.record.entries[relative]
        elif not mine.reads_like(self.record.base(self.record.entries[relative])):
            self.outcomes[relative] = Outcome.KEPT
        else:
            self.record.remove(relative, self.path(relative))
            self.outcomes[relative] = Outcome.REMOVED
            for folder in relative.parents[:-1]:
                if folder in self._tree.folders or set(os.listdir(self.path(folder))) - {"__pycache__"}:
                    break
                shutil.rmtree(self.path(folder))

    def _put(self, relative: PurePosixPath, incoming: Incoming) -> None:
        self._awaited.discard(relative)
        if outcome := self._updated(relative, incoming):
            self.outcomes[relative] = outcome

    def _updated(self, relative: PurePosixPath, incoming: Incoming) -> Outcome | None:
        path, old, new = self.path(relative), self.record.entries.get(relative), incoming.content
        is_unchanged = old == incoming.entry
        if relative not in self._ignored:
            self.record.keep(new)
        is_other_kind = os.path.lexists(path) and not (path.is_file() or path.is_symlink())
        if is_other_kind or self._is_behind_a_file(relative):
            return None if is_unchanged or relative in self._ignored else Outcome.BLOCKED
        if os.path.lexists(f"{path}{NEW_SUFFIX}"):
            return Outcome.BESIDE
        if is_unchanged and new.text is None:
            return None
        mine = Content.at(path)
        if mine and has_markers(mine.text) and not has_markers(new.text):
            return Outcome.MARKED  # its entry waits too, so that markers never nest
        if is_unchanged:
            return None
        if mine is None:
            self._move_in(relative, incoming, incoming.fill)
            return Outcome.RESTORED if old else Outcome.ADDED
        if old is None and relative in self._ignored:
            return self._without_record(relative, incoming, mine)
        return self._three_ways(relative, incoming, mine)

    def _without_record(self, relative: PurePosixPath, incoming: Incoming, mine: Content) -> Outcome | None:
        if mine.reads_like(incoming.content):
            return None
        if self.path(relative).is_symlink() or not is_as_written(self.path(relative)):
            return Outcome.IGNORED_CODE if is_python(self._tree.root, relative) else Outcome.IGNORED
        self._move_in(relative, incoming, incoming.fill)
        return Outcome.REPLACED

    def _three_ways(self, relative: PurePosixPath, incoming: Incoming, mine: Content) -> Outcome | None:
        path, old, new = self.path(relative), self.record.entries.get(relative), incoming.content
        base = self.record.base(old) if old else Content.of(b"")
        mode = self._merged_mode(path, incoming, bool(old and old.executable))
        if mine.sha256 == new.sha256 or base.sha256 == new.sha256 == getattr(old, "sha256", None):
            if not path.is_symlink() and mode != stat.S_IMODE(path.stat().st_mode):
                path.chmod(mode)
            self.record.entries[relative] = incoming.entry
            return None
        if old and mine.sha256 == base.sha256:
            self._move_in(relative, incoming, lambda staged: incoming.fill(staged, mode))
            return Outcome.REPLACED
        if incoming.entry.failed and not (old and old.failed):
            return Outcome.WAITING
        if mine.text is None or new.text is None:
            if relative in self._ignored:
                return Outcome.IGNORED
            self._move_in(relative, incoming, incoming.fill, NEW_SUFFIX)
            return Outcome.BESIDE
        # git must be able to read its rules meanwhile.
        text, has_conflict = merged(base.text or b"", mine.text, new.text, with_markers=relative != GITIGNORE)
        self._move_in(relative, incoming, lambda staged: _write_to_disk(staged, text, mode))
        return Outcome.MARKED if has_conflict else Outcome.REPLACED if mine.reads_like(base) else Outcome.MERGED

    def _merged_mode(self, path: Path, incoming: Incoming, was_executable: bool) -> int:
        """The file's own, less the readers whom the source keeps out. Whether it can be run follows a change there."""
        if path.is_symlink():
            return incoming.mode
        mode = stat.S_IMODE(path.stat().st_mode) & (incoming.mode | ~0o044)
        return mode if incoming.entry.executable == was_executable else mode & ~0o111 | incoming.mode & 0o111

    def _move_in(
        self, relative: PurePosixPath, incoming: Incoming, fill: Callable[[Path], object], suffix: str = ""
    ) -> None:
        self._make_folder(relative.parent)
        place = Path(f"{self.path(relative)}{suffix}")
        if relative in self._ignored:
            replace_file(place, fill)
        else:
            self.record.move_in(relative, incoming.entry, fill, place)


def _write_to_disk(file: Path, data: bytes, mode: int) -> None:
    """It is about to replace the only copy of the user's edits."""
    file.touch(mode=0o600)
    with file.open("wb") as stream:
        stream.write(data)
        stream.flush()
        os.fsync(stream.fileno())
    file.chmod(mode)

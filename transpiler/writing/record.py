"""The record of a folder's last conversion: its options, and each file as it was before the user's edits.

`record.json` has the options and a digest for each path. `base/` has each text under its digest, compressed, so that no
search or refactoring takes it for code. `pending/` exists during an update.
"""

from __future__ import annotations

import json
import os
import re
import shutil
import stat
import zlib
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

from ..sources.files import PARTIAL_PREFIX, RECORD_FOLDER, UsageError, replace_file
from .content import MOST_TEXT_BYTES, Content

FORMAT_VERSION = 1
_DIGEST = re.compile(r"[0-9a-f]{64}")
# Whatever the project's own rules say, git takes the record whole and unchanged.
_FOR_GIT = {".gitignore": b"!*\n/pending/\n", ".gitattributes": b"* -text linguist-generated\n"}


@dataclass(frozen=True)
class Choices:
    """The options of the command line that shape the output. Settings travel with the source."""

    exclude: list[str] = field(default_factory=list)
    mindspore_version: str | None = None
    mindspore_mode: str | None = None
    with_library: list[str] = field(default_factory=list)  # each NAME, or NAME=PATH from the output folder
    standalone: bool = False
    fuse: str | None = None  # "on" or "off"


@dataclass(frozen=True)
class Entry:
    sha256: str
    executable: bool = False
    failed: bool = False  # the file could not be converted, so this is its source


def _path(text: str) -> PurePosixPath:
    """A record may come from anywhere, and an update removes the files that it names."""
    path, native = PurePosixPath(text), PureWindowsPath(text) if os.name == "nt" else PurePosixPath(text)
    if not path.parts or native.anchor or not {"..", ".git", RECORD_FOLDER}.isdisjoint(native.parts):
        raise ValueError(f"{text!r} is no file of the output")
    return path


def _entry(fields: dict[str, Any]) -> Entry:
    if not _DIGEST.fullmatch(fields["sha256"]):
        raise ValueError(f"{fields['sha256']!r} is no digest")
    return Entry(**fields)


def _choices(fields: dict[str, Any]) -> Choices:
    choices = Choices(**fields)
    texts = [*choices.exclude, *choices.with_library, choices.mindspore_version or "", choices.mindspore_mode or ""]
    if not all(isinstance(text, str) for text in texts):
        raise ValueError("an option is no string")
    return choices


def _set_fields(value: Choices | Entry) -> dict[str, Any]:
    return {name: each for name, each in asdict(value).items() if each}


class Record:
    def __init__(self, output: Path, choices: Choices) -> None:
        self.choices = choices
        self.entries: dict[PurePosixPath, Entry] = {}
        self.folder = output / RECORD_FOLDER
        self._file, self._base, self._pending = (self.folder / name for name in ("record.json", "base", "pending"))
        self._journal = self._pending / "journal"
        self._staged = 0
        for folder in (self.folder, self._base, self._pending):
            if folder.is_symlink() or folder.is_file():
                raise UsageError(f"{folder} is in the way of a folder; remove it first")

    @classmethod
    def read(cls, output: Path) -> Record | None:
        """With the steps that an interrupted update has made."""
        record = cls(output, Choices())
        if not record._file.is_file():
            return None
        try:
            document = json.loads(record._file.read_bytes())
            if (version := document["format_version"]) > FORMAT_VERSION:
                raise UsageError(f"{record._file} has format {version}, which needs a newer mstorch")
            record.choices = _choices(document["options"])
            record.entries = {_path(path): _entry(fields) for path, fields in document["files"].items()}
            record._replay()
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise UsageError(f"{record._file} is damaged ({error}); restore it from version control") from None
        return record

    @property
    def was_interrupted(self) -> bool:
        return self._pending.exists()

    def base(self, entry: Entry) -> Content:
        """Without its text, if that was never kept or has been damaged."""
        try:
            content = Content.of(
                zlib.decompressobj().decompress((self._base / entry.sha256).read_bytes(), MOST_TEXT_BYTES)
            )
        except (FileNotFoundError, zlib.error):
            return Content(entry.sha256)
        return content if content.sha256 == entry.sha256 else Content(entry.sha256)

    def keep(self, content: Content) -> None:
        if content.text is not None and not (self._base / content.sha256).exists():
            self._write(self._base / content.sha256, zlib.compress(content.text, 1))

    def _write(self, file: Path, data: bytes) -> None:
        """Private until `finish`."""

        def fill(partial: Path) -> None:
            partial.touch(mode=0o600)
            partial.write_bytes(data)

        replace_file(file, fill)

    def begin(self) -> None:
        self.folder.mkdir(mode=0o700, exist_ok=True)
        self._base.mkdir(mode=0o700, exist_ok=True)
        for name, data in _FOR_GIT.items():
            if not os.path.lexists(self.folder / name):
                self._write(self.folder / name, data)

    def begin_update(self) -> None:
        if self.was_interrupted:
            self._save()
        self._pending.mkdir(mode=0o700)

    def move_in(self, relative: PurePosixPath, entry: Entry, fill: Callable[[Path], object], place: Path) -> None:
        """Change a file and its entry as one step: the entry counts as soon as the staged file has been moved."""
        self._staged += 1
        staged = self._pending / str(self._staged)
        fill(staged)
        with self._journal.open("a") as journal:
            journal.write(json.dumps([self._staged, str(relative), _set_fields(entry)]) + "\n")
        staged.replace(place)
        self.entries[relative] = entry

    def remove(self, relative: PurePosixPath, place: Path) -> None:
        """Likewise: the entry is gone as soon as the file has been moved away."""
        self._staged += 1
        with self._journal.open("a") as journal:
            journal.write(json.dumps([self._staged, str(relative), None]) + "\n")
        place.replace(self._pending / str(self._staged))
        del self.entries[relative]

    def _replay(self) -> None:
        # What follows the last line end was cut short, before its step.
        for line in self._journal.read_bytes().split(b"\n")[:-1] if self._journal.exists() else ():
            number, path, fields = json.loads(line)
            is_staged = os.path.lexists(self._pending / str(int(number)))
            if fields and not is_staged:
                self.entries[_path(path)] = _entry(fields)
            elif not fields and is_staged:
                self.entries.pop(_path(path), None)

    def _save(self) -> None:
        files = {str(path): _set_fields(entry) for path, entry in sorted(self.entries.items())}
        document = {"format_version": FORMAT_VERSION, "options": _set_fields(self.choices), "files": files}
        self._write(self._file, json.dumps(document, indent=1).encode() + b"\n")
        if self.was_interrupted:
            self._journal.unlink(missing_ok=True)  # first, since it reads a missing file as a step that was made
            shutil.rmtree(self._pending)

    def finish(self, kept_out: int) -> None:
        """`kept_out` has the permission bits of all who cannot read one of the files."""
        self._save()
        needed = {entry.sha256 for entry in self.entries.values()}
        for file in [*self._base.iterdir(), *self.folder.glob(f"{PARTIAL_PREFIX}*")]:
            if file.name not in needed:
                file.unlink()
        files = [self._file, *(self.folder / name for name in _FOR_GIT), *self._base.iterdir()]
        folder_mode = stat.S_IMODE(self.folder.parent.stat().st_mode)
        for path, mode in [*((file, 0o644) for file in files), (self._base, folder_mode), (self.folder, folder_mode)]:
            if not path.is_symlink() and stat.S_IMODE(path.stat().st_mode) != mode & ~kept_out:
                path.chmod(mode & ~kept_out)

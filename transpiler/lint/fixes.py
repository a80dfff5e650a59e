"""Work out and write what the fixes change."""

from __future__ import annotations

import itertools
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ..sources.files import replace_file
from ..stack import with_deep_stack
from .diagnostics import Diagnostic
from .documents import Change, Document, Load


@dataclass(frozen=True)
class FixedFile:
    file: Path
    document: Document
    changes: list[Change]
    count: int

    @property
    def data(self) -> bytes:
        return self.document.changed_bytes(self.changes)

    def write(self) -> None:
        """A link stays a link, and the file keeps its mode, encoding and line ends."""
        real = self.file.resolve()

        def fill(partial: Path) -> None:
            partial.touch(mode=0o600)
            partial.write_bytes(self.data)
            shutil.copymode(real, partial)

        replace_file(real, fill)


def fixed_files(diagnostics: Iterable[Diagnostic], load: Load = Document.load) -> Iterator[FixedFile]:
    """`diagnostics` are sorted by file. One that has two names is fixed once."""
    seen = set()
    for file, found in itertools.groupby((each for each in diagnostics if each.fix), lambda each: each.file):
        if file.resolve() not in seen:
            seen.add(file.resolve())
            fixed = with_deep_stack(lambda: _fixed(file, list(found), load))  # noqa: B023 (called at once)
            yield from [fixed] if fixed.changes else []


def _fixed(file: Path, found: list[Diagnostic], load: Load) -> FixedFile:
    document = load(file, PurePosixPath(file.name))
    changes = list(document.changes(insertion for each in found for insertion in each.fix))
    return FixedFile(file, document, changes, len(found))

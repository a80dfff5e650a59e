"""Lint the texts that an editor holds. A file that has not changed is not parsed again."""

from __future__ import annotations

import functools
import os
from pathlib import Path, PurePosixPath

from ...transpiler import collector
from ...transpiler.lint import engine, hover
from ...transpiler.lint.diagnostics import Diagnostic
from ...transpiler.lint.documents import Document
from ...transpiler.lint.selection import Choice
from ..lint.jobs import Planner, Request

_CACHED_FILES = 128


@functools.lru_cache(_CACHED_FILES)
def _saved(file: Path, path: PurePosixPath, stamp: tuple[int, ...]) -> Document:
    return Document.load(file, path)


class Buffers:
    def __init__(self) -> None:
        self._texts: dict[Path, str] = {}
        self._documents: dict[Path, Document] = {}

    def put(self, file: Path, text: str) -> None:
        self.close(file)
        self._texts[_real(file)] = text

    def close(self, file: Path) -> None:
        self._texts.pop(_real(file), None)
        self._documents.pop(_real(file), None)

    def _load(self, file: Path, path: PurePosixPath) -> Document:
        if file in self._texts:
            if file not in self._documents or self._documents[file].path != path:
                self._documents[file] = Document(path, self._texts[file])
            return self._documents[file]
        try:
            status = os.stat(file)
        except OSError:
            return Document.load(file, path)  # which says why it cannot be read
        return _saved(file, path, (status.st_ino, status.st_size, status.st_mtime_ns))

    def lint(self, file: Path) -> list[Diagnostic]:
        with collector.paused():
            return engine.lint(_job(file), self._load)

    def hover(self, file: Path, line: int, offset: int) -> hover.Hover | None:
        with collector.paused():
            return hover.hover(_job(file), self._load, line, offset)


def _real(file: Path) -> Path:
    return file.parent.resolve() / file.name


def _job(file: Path) -> engine.Job:
    """The settings are read each time, so that a change to them needs no restart."""
    return Planner(Request(Choice())).single(file)

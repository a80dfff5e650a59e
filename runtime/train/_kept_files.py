"""Which checkpoints of a run are on disk, and which of them go."""

from __future__ import annotations

import contextlib
import os
import re
from pathlib import Path

__all__ = ["CheckpointManager"]


class CheckpointManager:
    def __init__(self, format: str = "ckpt") -> None:
        self._format = format
        self._written: dict[str, float] = {}  # oldest first

    @property
    def ckpoint_filelist(self) -> list[str]:
        return list(self._written)

    @property
    def ckpoint_num(self) -> int:
        return len(self._written)

    def update_ckpoint_filelist(self, directory: str, prefix: str) -> None:
        pattern, found = re.compile(rf"{re.escape(prefix)}-(\d+)_(\d+)\.{self._format}"), []
        for path in Path(directory).iterdir():
            if place := pattern.fullmatch(path.name):
                with contextlib.suppress(FileNotFoundError):  # ranks may share a folder
                    found.append((path.stat().st_mtime, int(place[1]), int(place[2]), os.fspath(path)))
        self._written = {path: written for written, _, _, path in sorted(found)}

    def since(self, start: float) -> list[str]:
        return [path for path, written in self._written.items() if written > start]

    def remove_ckpoint_file(self, file_name: str) -> None:
        Path(file_name).unlink(missing_ok=True)
        self._written.pop(file_name, None)

    def remove_oldest_ckpoint_file(self) -> None:
        self.remove_ckpoint_file(self.ckpoint_filelist[0])

    def keep_one_ckpoint_per_minutes(self, minutes: float, cur_time: float) -> None:
        for path in self.since(cur_time - 60 * minutes)[1:]:
            self.remove_ckpoint_file(path)

"""What an earlier run worked out about a tree, under a digest of all that it follows from."""

from __future__ import annotations

import contextlib
import dataclasses
import enum
import hashlib
import importlib.util
import io
import os
import pickle
import shutil
import sys
import time
from pathlib import Path
from typing import Any

from .sources.files import replace_file

# Characters of source. A smaller tree takes little longer than starting does, and is not kept.
SMALLEST_TREE = 1 << 18
_UNUSED_SECONDS = 30 * 24 * 3600
_PLAIN_TYPES = ("Counter", "PosixPath", "PurePosixPath", "WindowsPath")


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode(errors="backslashreplace")).hexdigest()


def _program() -> str:
    """Changes with Python, libcst, and any file of the converter."""
    here, libcst = Path(__file__).parent, importlib.util.find_spec("libcst")
    files = [libcst.origin] if libcst and libcst.origin else []
    for package in (here, Path(sys.modules["mstorch.rules"].__path__[0])):
        for folder, _, names in os.walk(package):
            files += [os.path.join(folder, name) for name in names if not name.endswith(".pyc")]
    return digest(sys.version, [(file, (stat := os.stat(file)).st_size, stat.st_mtime_ns) for file in sorted(files)])


class _Records(pickle.Unpickler):
    """Builds only our records, so that an entry can run no code."""

    def find_class(self, module: str, name: str) -> Any:
        found = vars(sys.modules[module]).get(name) if module.startswith(("mstorch.", "pathlib", "collections")) else 0
        if isinstance(found, type) and (
            name in _PLAIN_TYPES or dataclasses.is_dataclass(found) or issubclass(found, enum.Enum | tuple)
        ):
            return found
        raise pickle.UnpicklingError(f"{module}.{name}")


class Cache:
    """The entries of one command on one tree. Without a `home` it holds nothing. No fault of its disk ends a run."""

    def __init__(self, home: Path | None = None, *tree: object) -> None:
        self._folder = home / f"tree-{digest(*tree)[:32]}" if home else None
        self._program = _program() if home else ""
        self._used: set[str] = set()

    @property
    def is_on(self) -> bool:
        return self._folder is not None

    def switch_off(self) -> None:
        self._folder = None

    def _file(self, folder: Path, key: str) -> Path:
        self._used.add(name := digest(self._program, key))
        return folder / name

    def get(self, key: str) -> Any:
        """None for an entry that is missing or damaged."""
        if self._folder is None:
            return None
        file = self._file(self._folder, key)
        try:
            seal, _, data = file.read_bytes().partition(b"\n")
            return _Records(io.BytesIO(data)).load() if seal == _seal(file, data) else None
        except Exception:
            return None

    def put(self, key: str, value: object) -> None:
        if self._folder is None:
            return
        file, data = self._file(self._folder, key), pickle.dumps(value)
        with contextlib.suppress(OSError):
            self._folder.mkdir(0o700, parents=True, exist_ok=True)  # entries hold source, which may be private
            replace_file(file, lambda partial: partial.write_bytes(b"%b\n%b" % (_seal(file, data), data)))

    def prune(self) -> None:
        """After a whole run: drop the entries that it had no use for, and trees that have long been left alone."""
        if self._folder is None:
            return
        with contextlib.suppress(OSError):
            for name in set(os.listdir(self._folder)) - self._used:
                (self._folder / name).unlink()
            os.utime(self._folder)
            for tree in self._folder.parent.glob(f"tree-{'[0-9a-f]' * 32}"):
                if tree.stat().st_mtime < time.time() - _UNUSED_SECONDS:
                    shutil.rmtree(tree)


def _seal(file: Path, data: bytes) -> bytes:
    return hashlib.sha256(file.name.encode() + data).hexdigest().encode()

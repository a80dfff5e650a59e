"""Replace a file only when the new one is complete, and never with one that more people can read."""

from __future__ import annotations

import contextlib
import hashlib
import os
import stat
import sys
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

PathLike = str | os.PathLike[str]


def try_lock(descriptor: int) -> bool:
    """False if a live process holds the lock. Windows has no need of one: it refuses to remove an open file."""
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            return not isinstance(error, BlockingIOError)  # some cluster file systems have no locks
    return True


def inherit_access(new: Path, old: Path) -> None:
    status = old.stat()
    mode = stat.S_IMODE(status.st_mode)
    if sys.platform != "win32" and new.stat().st_gid != status.st_gid:
        try:
            os.chown(new, -1, status.st_gid)
        except PermissionError:
            mode &= ~stat.S_IRWXG
    new.chmod(mode)


def _remove_abandoned(folder: Path, prefix: str) -> None:
    """A killed process has lost its lock."""
    for partial in folder.glob(f"{prefix}*.partial"):
        with contextlib.suppress(OSError):
            with partial.open("r+b") as file:
                if sys.platform != "win32":
                    import fcntl

                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    partial.unlink()
            partial.unlink(missing_ok=True)


@contextlib.contextmanager
def _locked_partial(target: Path) -> Iterator[tuple[Path, BinaryIO]]:
    prefix = f".{hashlib.sha256(os.fsencode(target.name)).hexdigest()[:16]}-"
    _remove_abandoned(target.parent, prefix)
    mode = 0o600 if target.exists() else 0o666
    while True:
        partial = target.with_name(f"{prefix}{uuid.uuid4().hex}.partial")
        try:
            with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
                if try_lock(file.fileno()) and partial.exists():  # or another save has just taken it for abandoned
                    yield partial, file
                    return
        finally:
            partial.unlink(missing_ok=True)


@contextlib.contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    target = Path(os.path.realpath(path))
    if target.is_dir():
        raise IsADirectoryError(f"{path} is a folder, not a checkpoint file")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot save {path}: its folder does not exist")
    try:
        with _locked_partial(target) as (partial, file):
            yield file
            file.flush()
            os.fsync(file.fileno())
            if target.exists():
                inherit_access(partial, target)
            if sys.platform == "win32":
                file.close()
            partial.replace(target)
    except OSError as error:
        if error.errno and (error.filename is None or str(error.filename).endswith(".partial")):
            error.filename = os.fspath(path)
        raise

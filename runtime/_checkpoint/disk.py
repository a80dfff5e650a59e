"""Open a checkpoint of either format by its first bytes, and write one."""

from __future__ import annotations

import contextlib
import os
import weakref
from collections.abc import Iterator
from pathlib import Path

from .._base.deferring import is_deferring
from . import ckpt_format, safetensors_format
from .replacing import PathLike, replacing
from .stored import CheckpointError, Contents, Filter, Source

FORMATS = ("ckpt", "safetensors")

_OTHER_FORMATS = {
    b"PK\x03\x04": "is a zip archive, as PyTorch writes; open it with torch.load",
    **{
        bytes([0x80, version]): "is a pickle, as PyTorch once wrote; open it with torch.load" for version in range(2, 6)
    },
    b"\x1f\x8b": "is compressed with gzip; unpack it first",
    b"version https://git-lfs": "is a Git LFS pointer; fetch the real file",
    **{bytes([first]) + b"\x5e\x3a\x7f": "is encrypted; save it again without a key" for first in (0xD8, 0xD9, 0xDA)},
    b"\x08": "is not a MindSpore checkpoint; it may be a strategy file",
}


def check_format(name: str) -> None:
    if name not in FORMATS:
        raise ValueError(f"A checkpoint's format is 'ckpt' or 'safetensors', not {name!r}")


@contextlib.contextmanager
def open_source(path: PathLike) -> Iterator[Source]:
    if not os.path.isfile(path):
        raise CheckpointError(f"{path} does not exist, or is not a file")
    with contextlib.ExitStack() as stack:
        file = stack.enter_context(open(path, "rb"))
        source = Source(file, os.fspath(path), lambda: os.fstat(file.fileno()).st_mtime_ns)
        if not source.size:
            raise source.fail("is empty")
        yield source
        if is_deferring():  # its tensors may be read later, even if a newer file has taken its name by then
            weakref.finalize(source, stack.pop_all().close)


@contextlib.contextmanager
def open_checkpoint(path: PathLike, wanted: Filter = lambda name: True, check_crc: bool = False) -> Iterator[Contents]:
    """What a file holds. Its tensors can be read until the block ends."""
    with open_source(path) as source:
        yield read_contents(source, wanted, check_crc)


def read_contents(source: Source, wanted: Filter, check_crc: bool) -> Contents:
    head = source.read((0, min(source.size, 32)))
    # A safetensors file starts with a length, whose low bytes can look like anything.
    if head[4:9] != b"\0\0\0\0{":
        if head.startswith(b"\n"):
            return ckpt_format.read(source, wanted, check_crc)
        cause = next((text for magic, text in _OTHER_FORMATS.items() if head.startswith(magic)), None)
        if cause or head[8:9] != b"{":
            raise source.fail(cause or "is not a MindSpore checkpoint")
    return safetensors_format.read(source, wanted, check_crc)


@contextlib.contextmanager
def open_parts(folder: PathLike, check_crc: bool = False) -> Iterator[Contents]:
    """What the safetensors files of one folder hold together, as `unified_safetensors` leaves them."""
    paths = sorted(Path(folder).glob("*.safetensors"))
    if not paths:
        raise CheckpointError(f"{folder} is not a folder with .safetensors files")
    with contextlib.ExitStack() as stack:
        contents: Contents = {}
        for path in paths:
            part = stack.enter_context(open_checkpoint(path, check_crc=check_crc))
            if repeated := part.keys() & contents.keys():
                raise CheckpointError(f"{folder} is not one checkpoint: several of its files hold {min(repeated)!r}")
            contents |= part
        yield contents


def write_checkpoint(path: PathLike, contents: Contents, with_crc: bool = False, **notes: str) -> None:
    """Write one tensor at a time, in the format that the name ends with. Only safetensors has room for notes."""
    with replacing(path) as file:
        if os.fspath(path).endswith("safetensors"):
            safetensors_format.write(file, contents, with_crc, notes)
        else:
            ckpt_format.write(file, contents, with_crc)

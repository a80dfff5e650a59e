"""The `.ckpt` format: protobuf messages, one after another, each holding a named tensor or a slice of one.

    Checkpoint { 1: Value }    Value { 1: tag, 2: Tensor, 3: map tensor }    Tensor { 1: dims, 2: type, 3: content }

These three messages are small enough to read directly, which lets a file be streamed and its lengths be checked.
"""

from __future__ import annotations

import io
import os
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import BinaryIO

SLICE_BYTES = 512 << 20
_VARINT, _BYTES = 0, 2
_CRC_TAG, _CRC_SIZE = b"crc_num", 17
_CHUNK = 16 << 20
_MAX_TEXT = 1 << 16
_OTHER_FORMATS = {
    b"PK\x03\x04": "is a zip archive, as PyTorch writes; open it with torch.load",
    b"\x80\x02": "is a pickle, as PyTorch once wrote; open it with torch.load",
    b"version https://git-lfs": "is a Git LFS pointer; fetch the real file",
    **{bytes([first]) + b"\x5e\x3a\x7f": "is encrypted; save it again without a key" for first in (0xD8, 0xD9, 0xDA)},
}


class CheckpointError(ValueError):
    """A checkpoint cannot be read. The message names the file and the cause."""


@dataclass
class Entry:
    """Where a tensor's bytes lie. A large one is stored as several slices."""

    name: str = ""
    type_name: str = ""
    dims: list[int] = field(default_factory=list)
    slices: list[tuple[int, int]] = field(default_factory=list)

    @property
    def size(self) -> int:
        return sum(length for _, length in self.slices)


class Reader:
    def __init__(self, file: BinaryIO, path: str) -> None:
        self.file, self.path = file, path
        self.end = file.seek(0, os.SEEK_END)
        file.seek(max(self.end - _CRC_SIZE, 0))
        tail = file.read()
        self.crc = (
            int.from_bytes(tail[len(_CRC_TAG) :], "big")
            if len(tail) == _CRC_SIZE and tail.startswith(_CRC_TAG)
            else None
        )
        self.end -= 0 if self.crc is None else _CRC_SIZE

    def fail(self, cause: str) -> CheckpointError:
        return CheckpointError(f"{self.path} {cause}")

    def entries(self) -> list[Entry]:
        self.file.seek(0)
        head = self.file.read(32)
        if not head:
            raise self.fail("is empty")
        if head[0] != 1 << 3 | _BYTES:
            cause = next((text for magic, text in _OTHER_FORMATS.items() if head.startswith(magic)), None)
            raise self.fail(cause or "is not a MindSpore checkpoint")
        self.file.seek(0)
        found: list[Entry] = []
        for _, length in self._fields(self.end, {1: _BYTES}):
            entry = self._value(self.file.tell() + length)
            if found and (found[-1].name, found[-1].dims) == (entry.name, entry.dims):
                found[-1].slices += entry.slices
            else:
                found.append(entry)
        return found

    def _value(self, end: int) -> Entry:
        entry = Entry()
        for number, length in self._fields(end, {1: _BYTES, 2: _BYTES, 3: _BYTES}):
            if number == 1:
                entry.name = self._text(length)
            elif number == 2:
                self._tensor(entry, self.file.tell() + length)
            else:
                raise self.fail(f"holds the map parameter {entry.name!r}, which is not supported")
        return entry

    def _tensor(self, entry: Entry, end: int) -> None:
        for number, value in self._fields(end, {1: _VARINT, 2: _BYTES, 3: _BYTES}):
            if number == 1:
                entry.dims.append(value)
            elif number == 2:
                entry.type_name = self._text(value)
            else:
                entry.slices.append((self.file.tell(), value))

    def _fields(self, end: int, kinds: dict[int, int]) -> Iterator[tuple[int, int]]:
        """Each field's number, with its value or the length of its bytes."""
        while (start := self.file.tell()) < end:
            key, value = self._varint(), self._varint()
            if kinds.get(key >> 3) != key & 7:
                raise self.fail(f"is corrupt at byte {start}")
            following = self.file.tell() + (value if key & 7 == _BYTES else 0)
            if following > end:
                raise self.fail("is truncated" if end == self.end else f"is corrupt at byte {start}")
            yield key >> 3, value
            self.file.seek(following)

    def _varint(self) -> int:
        value = 0
        for shift in range(0, 70, 7):
            if not (byte := self.file.read(1)):
                raise self.fail("is truncated")
            value |= (byte[0] & 0x7F) << shift
            if byte[0] < 0x80:
                return value
        raise self.fail(f"is corrupt at byte {self.file.tell()}")

    def _text(self, length: int) -> str:
        try:
            if length <= _MAX_TEXT:
                return self.file.read(length).decode()
        except UnicodeDecodeError:
            pass
        raise self.fail(f"is corrupt before byte {self.file.tell()}")

    def content(self, entry: Entry) -> bytearray:
        data = bytearray(entry.size)
        view = memoryview(data)
        assert isinstance(self.file, io.BufferedIOBase)
        for offset, length in entry.slices:
            self.file.seek(offset)
            self.file.readinto(view[:length])
            view = view[length:]
        return data

    def check_crc(self) -> None:
        self.file.seek(0)
        crc = 0
        for offset in range(0, self.end, _CHUNK):
            crc = zlib.crc32(self.file.read(min(_CHUNK, self.end - offset)), crc)
        if self.crc is not None and crc != self.crc:
            raise self.fail("is corrupt: its checksum does not match")


def _varint(value: int) -> bytes:
    groups = [value >> shift & 0x7F for shift in range(0, max(value.bit_length(), 1), 7)]
    return bytes([group | 0x80 for group in groups[:-1]] + groups[-1:])


def _opening(number: int, length: int) -> bytes:
    return _varint(number << 3 | _BYTES) + _varint(length)


def write(file: BinaryIO, tensors: Iterable[tuple[str, str, Iterable[int], memoryview]], with_crc: bool) -> None:
    """Write each tensor, given as its name, type name, dimensions and bytes."""
    crc = 0
    for name, type_name, dims, data in tensors:
        tag = _opening(1, len(name.encode())) + name.encode()
        description = b"".join(_varint(1 << 3 | _VARINT) + _varint(dim) for dim in dims)
        description += _opening(2, len(type_name)) + type_name.encode()
        for start in range(0, len(data), SLICE_BYTES):
            part = data[start : start + SLICE_BYTES]
            tensor = description + _opening(3, len(part))
            value = tag + _opening(2, len(tensor) + len(part)) + tensor
            for piece in (_opening(1, len(value) + len(part)) + value, part):
                file.write(piece)
                crc = zlib.crc32(piece, crc) if with_crc else 0
    if with_crc:
        file.write(_CRC_TAG + crc.to_bytes(_CRC_SIZE - len(_CRC_TAG), "big"))

"""The `.ckpt` format: protobuf messages, one after another, each holding a named tensor or a slice of one.

Checkpoint { 1: Value }    Value { 1: tag, 2: Tensor, 3: map tensor }    Tensor { 1: dims, 2: type, 3: content }
"""

from __future__ import annotations

import dataclasses
import math
import zlib
from collections.abc import Iterator
from typing import BinaryIO

import torch

from .protobuf import BYTES, VARINT, field, fields, opening, read_text
from .stored import MAX_AXES, Contents, Filter, Source, Span, Stored

SLICE_BYTES = 512 << 20
_CRC_TAG, _CRC_SIZE = b"crc_num", 17
_CHUNK = 16 << 20
_TYPE_NAMES = (
    "Bool Int8 Int16 Int32 Int64 UInt8 UInt16 UInt32 UInt64 Float16 Float32 Float64 BFloat16 Complex64 Complex128"
)
_DTYPES: dict[str, torch.dtype] = {name: getattr(torch, name.lower()) for name in _TYPE_NAMES.split()}
_NAMES = {dtype: name for name, dtype in _DTYPES.items()}
_TEXT_TYPE, _TEXT_ENCODING = "str", "utf-32-le"


@dataclasses.dataclass
class _Entry:
    name: str = ""
    type_name: str = ""
    dims: list[int] = dataclasses.field(default_factory=list)
    spans: list[Span] = dataclasses.field(default_factory=list)


def read(source: Source, wanted: Filter, check_crc: bool) -> Contents:
    end = source.size
    if end >= _CRC_SIZE and (tail := source.read((end - _CRC_SIZE, _CRC_SIZE))).startswith(_CRC_TAG):
        end -= _CRC_SIZE
        if check_crc and _crc(source, end) != int.from_bytes(tail[len(_CRC_TAG) :], "big"):
            raise source.fail("is corrupt: its checksum does not match")
    source.file.seek(0)
    entries: list[_Entry] = []
    for _, length in fields(source, end, {1: BYTES}):
        entry = _read_entry(source, length)
        if entries and dataclasses.replace(entries[-1], spans=entry.spans) == entry:
            entries[-1].spans += entry.spans
        else:
            entries.append(entry)
    return {entry.name: _value(source, entry) for entry in entries if wanted(entry.name)}


def _crc(source: Source, end: int) -> int:
    crc = 0
    for offset in range(0, end, _CHUNK):
        crc = zlib.crc32(source.read((offset, min(_CHUNK, end - offset))), crc)
    return crc


def _read_entry(source: Source, length: int) -> _Entry:
    entry = _Entry()
    for number, size in fields(source, length, {1: BYTES, 2: BYTES, 3: BYTES}):
        if number == 1:
            entry.name = read_text(source, size)
        elif number == 2:
            _read_tensor(source, size, entry)
        else:
            entry.type_name = "MapParameter"
    return entry


def _read_tensor(source: Source, length: int, entry: _Entry) -> None:
    for number, value in fields(source, length, {1: VARINT, 2: BYTES, 3: BYTES}):
        if number == 2:
            entry.type_name = read_text(source, value)
        elif number == 3:
            entry.spans.append((source.file.tell(), value))
        elif len(entry.dims) <= MAX_AXES:  # one too many is enough to be refused
            entry.dims.append(value)


def _value(source: Source, entry: _Entry) -> Stored | str:
    if entry.type_name == _TEXT_TYPE:
        try:
            return source.read(*entry.spans).decode(_TEXT_ENCODING).rstrip("\0")
        except UnicodeDecodeError:
            raise source.fail(f"is corrupt: {entry.name!r} is not text") from None
    dtype = _DTYPES.get(entry.type_name)
    if dtype is None:
        raise source.fail(f"holds {entry.name!r} of type {entry.type_name!r}, which is not supported")
    shape = [] if entry.dims == [0] else entry.dims  # the writer of 2020 gave scalars one dimension of 0
    is_repeated = bool(entry.spans) and entry.spans[-1][1] == math.prod(shape) * dtype.itemsize
    return source.tensor(entry.name, dtype, shape, entry.spans[-1:] if is_repeated else entry.spans)


def write(file: BinaryIO, contents: Contents, with_crc: bool) -> None:
    crc = 0
    for name, value in contents.items():
        for piece in _pieces(name, value):
            file.write(piece)
            crc = zlib.crc32(piece, crc) if with_crc else 0
            del piece  # or it would hold one tensor while the next is read
    if with_crc:
        file.write(_CRC_TAG + crc.to_bytes(_CRC_SIZE - len(_CRC_TAG), "big"))


def _pieces(name: str, value: Stored | str) -> Iterator[bytes | memoryview]:
    dims: tuple[int, ...]
    if isinstance(value, str):
        type_name, dims, data = _TEXT_TYPE, (0,), memoryview((value or "\0").encode(_TEXT_ENCODING))
    elif value.dtype in _NAMES:
        type_name, dims, data = _NAMES[value.dtype], value.shape, value.content()
    else:
        raise TypeError(f"A .ckpt file cannot hold {name!r}, which is {value.dtype}")
    description = b"".join(field(1, dim) for dim in dims) + field(2, type_name.encode())
    for start in range(0, len(data), SLICE_BYTES):
        part = data[start : start + SLICE_BYTES]
        tensor = description + opening(3, len(part))
        entry = field(1, name.encode()) + opening(2, len(tensor) + len(part)) + tensor
        yield opening(1, len(entry) + len(part)) + entry
        yield part

"""`TFRecordDataset`: files of `tf.train.Example` messages. Their checksums are not verified."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

import numpy as np

from .._base.unsupported import reject
from ._files import FileSource
from ._mapping import DatasetCache
from ._rows import Array, Row, positions
from ._samplers import Shuffle
from ._schema import Column, Schema

__all__ = ["TFRecordDataset"]

_LENGTH_BYTES, _CHECKSUM_BYTES = 8, 4
_VARINT, _DELIMITED, _FIXED32 = 0, 2, 5
# A feature's field number says which kind of list it holds.
_BYTES, _FLOATS, _INTEGERS = 1, 2, 3
_NATURAL_TYPES = {_BYTES: "uint8", _FLOATS: "float32", _INTEGERS: "int64"}

Feature = tuple[int, list[bytes]]


def _varint_end(data: bytes, start: int) -> int:
    for end in range(start, min(start + 10, len(data))):
        if data[end] < 0x80:
            return end + 1
    raise ValueError("a number in it does not end")


def _varint(data: bytes, start: int) -> tuple[int, int]:
    end = _varint_end(data, start)
    return sum((byte & 0x7F) << 7 * position for position, byte in enumerate(data[start:end])), end


def _fields(message: bytes) -> Iterator[tuple[int, bytes]]:
    """Each field's number and bytes. A lone number has the bytes that it would have in a packed list."""
    end = 0
    while end < len(message):
        key, start = _varint(message, end)
        if key & 7 == _DELIMITED:
            length, start = _varint(message, start)
            end = start + length
        elif key & 7 in (_VARINT, _FIXED32):
            end = _varint_end(message, start) if key & 7 == _VARINT else start + 4
        else:
            raise ValueError("it is no tf.train.Example")
        if end > len(message):
            raise ValueError("a field is longer than its message")
        yield key >> 3, message[start:end]


def _features(example: bytes) -> dict[str, Feature]:
    found = {}
    for entry in (dict(_fields(entry)) for _, features in _fields(example) for _, entry in _fields(features)):
        for kind, values in _fields(entry.get(2, b"")):
            if kind in _NATURAL_TYPES:
                found[entry.get(1, b"").decode()] = kind, [item for _, item in _fields(values)]
    return found


def _integers(data: bytes) -> Array:
    groups = np.frombuffer(data, np.uint8)
    if not data:
        return groups
    if data[-1] >= 0x80:
        raise ValueError("a number in it does not end")
    starts = np.flatnonzero(np.concatenate([[True], groups[:-1] < 0x80]))
    places = np.arange(len(groups)) - np.repeat(starts, np.diff(starts, append=len(groups)))
    return np.bitwise_or.reduceat((groups & 0x7F).astype(np.int64) << 7 * places, starts)


def _cell(feature: Feature, column: Column, name: str, pads: bool) -> Array:
    """MindSpore pads byte strings to the longest, with spaces, only where it has no schema."""
    kind, items = feature
    if column.dtype.kind not in {_BYTES: "Uiu", _FLOATS: "f", _INTEGERS: "iu"}[kind]:
        raise ValueError(f"{name!r} holds {_NATURAL_TYPES[kind]}, but the schema says {column.dtype}")
    values: Any
    if column.dtype.kind == "U":
        values = [item.decode() for item in items]
    elif kind == _BYTES:
        width = max(map(len, items), default=0) if pads else 0
        values = np.frombuffer(b"".join(item.ljust(width) for item in items), np.uint8)
    else:
        values = np.frombuffer(b"".join(items), "<f4") if kind == _FLOATS else _integers(b"".join(items))
    return np.asarray(values).astype(column.dtype).reshape(-1 if column.shape is None else column.shape)


class TFRecordDataset(FileSource):
    def __init__(
        self,
        dataset_files: str | Sequence[str],
        schema: Schema | str | None = None,
        columns_list: Sequence[str] | None = None,
        num_samples: int | None = None,
        num_parallel_workers: int | None = None,
        shuffle: bool | Shuffle = Shuffle.GLOBAL,
        num_shards: int | None = None,
        shard_id: int | None = None,
        shard_equal_rows: bool = False,
        cache: DatasetCache | None = None,
        compression_type: str | None = None,
    ) -> None:
        if compression_type:
            reject("TFRecordDataset with a compression_type")
        self.schema, self.columns_list = Schema(schema) if isinstance(schema, str) else schema, columns_list
        limit = num_samples or (self.schema._num_rows if self.schema else None)
        super().__init__(dataset_files, limit, num_parallel_workers, shuffle, num_shards, shard_id, shard_equal_rows)

    @functools.cached_property
    def _columns(self) -> dict[str, Column]:
        """From the schema, or else from the first record."""
        columns = self.schema._columns if self.schema else self._first_columns()
        names = list(self.columns_list or columns)
        positions(names, list(columns))
        return {name: columns[name] for name in names}

    def _first_columns(self) -> dict[str, Column]:
        with open(self.dataset_files[0], "rb") as file:
            try:
                features = _features(_record(file))
            except ValueError as error:
                raise RuntimeError(f"Cannot read the first record of {file.name}: {error}") from None
        return {name: Column(np.dtype(_NATURAL_TYPES[features[name][0]]), None) for name in sorted(features)}

    def get_col_names(self) -> list[str]:
        return list(self._columns)

    def _find_records(self, file: BinaryIO) -> Iterator[int]:
        while (start := file.tell()) < os.fstat(file.fileno()).st_size:
            try:
                file.seek(_record_length(file) + _CHECKSUM_BYTES, os.SEEK_CUR)
            except ValueError as error:
                raise RuntimeError(f"Cannot read the record at byte {start} of {file.name}: {error}") from None
            yield start

    def _parse(self, file: BinaryIO) -> Row:
        features = _features(_record(file))
        if missing := [name for name in self._columns if name not in features]:
            raise ValueError(f"it has no feature {missing[0]!r}")
        return tuple(_cell(features[name], column, name, not self.schema) for name, column in self._columns.items())


def _record_length(file: BinaryIO) -> int:
    length = int.from_bytes(file.read(_LENGTH_BYTES + _CHECKSUM_BYTES)[:_LENGTH_BYTES], "little")
    if file.tell() + length + _CHECKSUM_BYTES > os.fstat(file.fileno()).st_size:
        raise ValueError("the file is truncated or compressed, or is no TFRecord file")
    return length


def _record(file: BinaryIO) -> bytes:
    return file.read(_record_length(file))

"""How one row is stored: its scalars as a MessagePack map, and its arrays and bytes as one blob.

What cannot be decoded raises `ValueError`, to which the reader adds the file and the row.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._base.lazy import require

Array = np.ndarray[Any, Any]

msgpack = require("mindspore.mindrecord", "data", "msgpack")

_SCALAR_TYPES = {"int32": int, "int64": int, "float32": float, "float64": float, "string": str}
_ARRAY_TYPES = ("int32", "int64", "float32", "float64")
_NAME = re.compile(r"[A-Za-z0-9_]+")
_LENGTH_BYTES, _COUNT_BYTES = 8, 4
# Each integer takes 1, 2, 4 or 8 bytes. Two bits say which, and the first integer has a byte's highest two.
_CODE_SHIFTS = np.array([6, 4, 2, 0], np.uint8)


class Fields:
    """A schema. Fields are kept in the order of their names, as MindSpore keeps them."""

    def __init__(self, schema: Any, packs_integers: bool = True) -> None:
        if not isinstance(schema, dict) or not schema:
            raise ValueError("a schema is a dict with at least one field")
        for name, field in schema.items():
            if not _is_field(name, field):
                raise ValueError(f"the schema's field {name!r:.60} is not valid: {field!r:.100}")
        self.schema: dict[str, dict[str, Any]] = dict(sorted(schema.items()))
        self.blobs = [name for name, field in self.schema.items() if "shape" in field or field["type"] == "bytes"]
        self.scalars = [name for name in self.schema if name not in self.blobs]
        self._packs_integers = packs_integers

    def objection(self, row: Mapping[str, Any]) -> str | None:
        """Why `row` does not fit the schema."""
        for name, field in self.schema.items():
            if name not in row:
                return f"it lacks the field {name!r}"
            if not _fits(row[name], field):
                value = row[name]
                found = f"{value.dtype} {value.shape}" if isinstance(value, np.ndarray) else f"{value!r:.40}"
                return f"its field {name!r} is {found}, where the schema has {field}"
        return None

    def scalars_of(self, row: Mapping[str, Any]) -> dict[str, Any]:
        return {name: _SCALAR_TYPES[self.schema[name]["type"]](row[name]) for name in self.scalars}

    def encode(self, row: Mapping[str, Any]) -> tuple[bytes, bytes]:
        """Neither half may be empty, so MindSpore has a filler for each."""
        parts = [_encoded(row[name]) for name in self.blobs]
        if len(parts) > 1:
            parts = [len(part).to_bytes(_LENGTH_BYTES, "big") + part for part in parts]
        return msgpack.packb(self.scalars_of(row) or {"id": 0}), b"".join(parts) if parts else bytes(4)

    def decode_scalars(self, data: bytes, names: Sequence[str]) -> dict[str, Any]:
        stored = msgpack.unpackb(data)
        for name in names:
            if not (isinstance(stored, dict) and _fits(stored.get(name), self.schema[name])):
                raise ValueError(f"its field {name!r} is missing, or is no {self.schema[name]['type']}")
        return {name: stored[name] for name in names}

    def decode_blob(self, data: bytes, names: Sequence[str]) -> dict[str, Any]:
        parts, rest = {}, memoryview(data)
        for name in self.blobs:
            length = len(rest)
            if len(self.blobs) > 1:
                length, rest = int.from_bytes(rest[:_LENGTH_BYTES], "big"), rest[_LENGTH_BYTES:]
            if length > len(rest):
                raise ValueError(f"its field {name!r} claims {length} bytes, but {len(rest)} are left")
            parts[name], rest = rest[:length], rest[length:]
        return {name: self._decoded(parts[name], self.schema[name]) for name in names}

    def _decoded(self, data: memoryview, field: Mapping[str, Any]) -> Any:
        if field["type"] == "bytes":
            return bytes(data)
        is_packed = self._packs_integers and field["type"].startswith("int")
        values = unpack_integers(data) if is_packed else np.frombuffer(data, field["type"])
        return values.astype(field["type"]).reshape(field["shape"])


def _is_field(name: Any, field: Any) -> bool:
    if not (isinstance(name, str) and _NAME.fullmatch(name) and isinstance(field, dict)):
        return False
    if field.keys() == {"type"}:
        return field["type"] in (*_SCALAR_TYPES, "bytes")
    is_array = field.keys() == {"type", "shape"} and field["type"] in _ARRAY_TYPES and isinstance(field["shape"], list)
    return is_array and all(type(size) is int and -1 <= size < 2**63 for size in field["shape"])


def _fits(value: Any, field: Mapping[str, Any]) -> bool:
    kind = field["type"]
    if "shape" in field:
        try:
            return isinstance(value, np.ndarray) and value.reshape(field["shape"]).dtype == kind
        except ValueError:
            return False
    if isinstance(value, np.number):
        return bool(value.dtype.name == kind)
    if type(value) is int and kind.startswith("int"):
        return bool(np.iinfo(kind).min <= value <= np.iinfo(kind).max)
    return type(value) is _SCALAR_TYPES.get(kind, bytes)


def _encoded(value: bytes | Array) -> bytes:
    if isinstance(value, bytes):
        return value
    return pack_integers(value.ravel()) if value.dtype.kind == "i" else value.tobytes()


def pack_integers(values: Array) -> bytes:
    wide = values.astype("<i8")
    codes = np.searchsorted([2**7, 2**15, 2**31], np.where(wide < 0, ~wide, wide), "right").astype(np.uint8)
    table = (np.pad(codes, (0, -len(codes) % 4)).reshape(-1, 4) << _CODE_SHIFTS).sum(1, np.uint8)
    kept = wide.view(np.uint8).reshape(-1, 8)[np.arange(8) < (1 << codes)[:, None]]
    return b"".join([len(values).to_bytes(_COUNT_BYTES, "big"), table.tobytes(), kept.tobytes()])


def unpack_integers(data: memoryview) -> Array:
    count = int.from_bytes(data[:_COUNT_BYTES], "big")
    start = _COUNT_BYTES + -(-count // 4)
    if start + count > len(data):
        raise ValueError(f"{len(data)} bytes cannot hold the {count} integers that they claim")
    codes = (np.frombuffer(data[_COUNT_BYTES:start], np.uint8)[:, None] >> _CODE_SHIFTS & 3).ravel()[:count]
    widths = np.int64(1) << codes.astype(np.int64)
    if start + widths.sum() != len(data):
        raise ValueError(f"its {count} integers do not fill their {len(data)} bytes")
    # Read eight bytes that end where each integer ends; shifting out the surplus extends its sign.
    padded = bytes(8) + data[start:]
    windows: Array = np.ndarray(len(padded) - 7, "<i8", padded, strides=(1,))
    values: Array = windows[widths.cumsum()] >> 64 - 8 * widths
    return values

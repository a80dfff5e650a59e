"""The safetensors format: the length of a JSON header, the header, then every tensor's bytes.

The `safetensors` package writes only from tensors that are all in memory, and reads by mapping the whole file.
"""

from __future__ import annotations

import json
import zlib
from collections.abc import Mapping
from typing import Any, BinaryIO

import torch

from .stored import Contents, Filter, Source, Span, Stored

LENGTH_BYTES = 8
MAX_HEADER_BYTES = 100_000_000  # the format's own limit
_METADATA, _CRC = "__metadata__", "crc_num"
_MAX_ZEROS = 1 << 32
_TEXT_PREFIX = "text:"  # the format has no strings, so they go in the metadata
# Widest first, which is the order that keeps every tensor aligned.
_DTYPES = {
    "U64": torch.uint64, "I64": torch.int64, "F64": torch.float64, "C64": torch.complex64, "F32": torch.float32,
    "U32": torch.uint32, "I32": torch.int32, "BF16": torch.bfloat16, "F16": torch.float16, "U16": torch.uint16,
    "I16": torch.int16, "I8": torch.int8, "U8": torch.uint8, "BOOL": torch.bool,
}  # fmt: skip
_NAMES = {dtype: name for name, dtype in _DTYPES.items()}


def read(source: Source, wanted: Filter, check_crc: bool) -> Contents:
    start, header = _read_header(source)
    metadata = header.pop(_METADATA, None) or {}
    if not isinstance(metadata, dict) or not all(isinstance(value, str) for value in metadata.values()):
        raise source.fail("is corrupt: its metadata is not a table of strings")
    source.notes = metadata
    spans = {name: _span(source, name, header[name], start) for name in sorted(header)}
    _check_tiling(source, start, sorted(spans.values()))

    def tensor(name: str) -> Stored:
        type_name = "Int4" if metadata.get(name) == "Int4" else header[name]["dtype"]
        if type_name not in _DTYPES:
            raise source.fail(f"holds {name!r} of type {type_name!r}, which is not supported")
        return source.tensor(name, _DTYPES[type_name], header[name]["shape"], [spans[name]])

    if check_crc and _CRC in metadata and str(_crc({name: tensor(name) for name in spans})) != metadata[_CRC]:
        raise source.fail("is corrupt: its checksum does not match")
    contents: Contents = {name: tensor(name) for name in filter(wanted, spans)}
    texts = {key.removeprefix(_TEXT_PREFIX): text for key, text in metadata.items() if key.startswith(_TEXT_PREFIX)}
    return contents | {name: texts[name] for name in filter(wanted, texts)}


def _read_header(source: Source) -> tuple[int, dict[str, Any]]:
    length = int.from_bytes(source.read((0, LENGTH_BYTES)), "little")
    if length > MAX_HEADER_BYTES:
        raise source.fail(f"is corrupt: it claims a header of {length} bytes")
    text = source.read((LENGTH_BYTES, length))
    try:
        header: dict[str, Any] = json.loads(text.decode())
        json.dumps(header, ensure_ascii=False).encode()  # refuses escapes of half a character
    except (ValueError, RecursionError):
        raise source.fail("is corrupt: its header is not JSON") from None
    return LENGTH_BYTES + length, header


def _span(source: Source, name: str, entry: Any, start: int) -> Span:
    match entry:
        case {"dtype": str(), "shape": list(shape), "data_offsets": [begin, end]}:
            if all(type(number) is int and 0 <= number < 1 << 63 for number in (*shape, begin, end)) and begin <= end:
                return start + begin, end - begin
    raise source.fail(f"is corrupt: the header's entry for {name!r} is malformed")


def _check_tiling(source: Source, position: int, spans: list[Span]) -> None:
    """Tensors that overlapped could make a small file fill any memory."""
    for offset, length in spans:
        if offset != position:
            raise source.fail(f"is corrupt: its tensors overlap or leave a gap at byte {position}")
        position += length
    if position != source.size:
        raise source.fail("is truncated" if position > source.size else "is corrupt: bytes follow its last tensor")


def write(file: BinaryIO, contents: Contents, with_crc: bool, notes: Mapping[str, str]) -> None:
    tensors = {name: value for name, value in sorted(contents.items()) if isinstance(value, Stored)}
    metadata = {"format": "ms", **notes}
    metadata |= {_TEXT_PREFIX + name: value for name, value in contents.items() if isinstance(value, str)}
    for name, value in tensors.items():
        if value.dtype not in _NAMES:
            raise TypeError(f"A safetensors file cannot hold {name!r}, which is {value.dtype}")
    if with_crc:
        metadata[_CRC] = str(_crc(tensors))
    names = sorted(tensors, key=lambda name: list(_NAMES).index(tensors[name].dtype))
    header: dict[str, Any] = {_METADATA: metadata}
    offset = 0
    for name in names:
        value = tensors[name]
        offsets = [offset, offset := offset + value.size]
        header[name] = {"dtype": _NAMES[value.dtype], "shape": value.shape, "data_offsets": offsets}
    text = json.dumps(header, ensure_ascii=False, separators=(",", ":")).encode()
    text += b" " * (-len(text) % LENGTH_BYTES)
    file.write(len(text).to_bytes(LENGTH_BYTES, "little") + text)
    for name in names:
        file.write(tensors[name].content())


def _crc(tensors: Mapping[str, Stored]) -> int:
    crc = 0
    for name, value in tensors.items():
        crc = zlib.crc32(name.encode(), crc)
        # MindSpore sums `bytes(array)`, which for an integer scalar is that many zeros.
        count = value.read().item() if not value.shape and _NAMES[value.dtype][0] in "IU" else -1
        crc = zlib.crc32(bytes(int(count)) if 0 <= count <= _MAX_ZEROS else value.content(), crc)
    return crc

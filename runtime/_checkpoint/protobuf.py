"""As much of protobuf as MindSpore's files use. A generated parser would hold a whole file in memory."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from .stored import Source

VARINT, BYTES = 0, 2
MAX_TEXT_BYTES = 1 << 16


def fields(source: Source, length: int, kinds: Mapping[int, int]) -> Iterator[tuple[int, int]]:
    """Walk the message that starts here. Yields each field's number, with its value or the length of its bytes."""
    file = source.file
    end = file.tell() + length
    while (start := file.tell()) < end:
        key, value = _read_varint(source), _read_varint(source)
        if kinds.get(key >> 3) != key & 7:
            raise source.fail(f"is corrupt at byte {start}")
        following = file.tell() + (value if key & 7 == BYTES else 0)
        if following > end:
            raise source.fail("is truncated" if following > source.size else f"is corrupt at byte {start}")
        yield key >> 3, value
        file.seek(following)


def _read_varint(source: Source) -> int:
    value = 0
    for shift in range(0, 70, 7):
        if not (byte := source.file.read(1)):
            raise source.fail("is truncated")
        value |= (byte[0] & 0x7F) << shift
        if byte[0] < 0x80:
            return value
    raise source.fail(f"is corrupt at byte {source.file.tell()}")


def read_text(source: Source, length: int) -> str:
    start = source.file.tell()
    if length > MAX_TEXT_BYTES:
        raise source.fail(f"is corrupt: the name at byte {start} is over {MAX_TEXT_BYTES} bytes long")
    try:
        return source.file.read(length).decode()
    except UnicodeDecodeError:
        raise source.fail(f"is corrupt at byte {start}") from None


def signed(value: int) -> int:
    return value - (1 << 64) if value >> 63 else value


def _varint(value: int) -> bytes:
    groups = [value >> shift & 0x7F for shift in range(0, max(value.bit_length(), 1), 7)]
    return bytes([group | 0x80 for group in groups[:-1]] + groups[-1:])


def opening(number: int, length: int) -> bytes:
    """What stands before a field of `length` bytes."""
    return _varint(number << 3 | BYTES) + _varint(length)


def field(number: int, value: int | bytes) -> bytes:
    if isinstance(value, bytes):
        return opening(number, len(value)) + value
    return _varint(number << 3 | VARINT) + _varint(value % (1 << 64))

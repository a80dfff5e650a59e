"""A MindRecord file: a JSON header, then pages of records. A SQLite file beside it says where each row's are."""

from __future__ import annotations

LENGTH_BYTES = 8  # before the header and each record, little-endian
HEADER_SIZES = range(1 << 14, (1 << 27) + 1)
PAGE_SIZES = range(1 << 15, (1 << 28) + 1)
BLOB_PAGE, SCALAR_PAGE = "BLOB_DATA", "RAW_DATA"
INDEX_SUFFIX = ".db"
# The page, start and end of a row's scalars, and then of its blob.
PLACE_COLUMNS = (
    "PAGE_ID_RAW", "PAGE_OFFSET_RAW", "PAGE_OFFSET_RAW_END", "PAGE_ID_BLOB", "PAGE_OFFSET_BLOB", "PAGE_OFFSET_BLOB_END",
)  # fmt: skip


class MindRecordError(RuntimeError, ValueError):
    """A MindRecord file cannot be read or written. MindSpore raises either base class for that."""


def framed(record: bytes) -> bytes:
    return len(record).to_bytes(LENGTH_BYTES, "little") + record

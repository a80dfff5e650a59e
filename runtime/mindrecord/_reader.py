"""Read MindRecord files. Every length is checked against the file before anything is allocated for it."""

from __future__ import annotations

import bisect
import contextlib
import functools
import itertools
import json
import os
import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any, BinaryIO

import numpy as np

from ._fields import Array, Fields
from ._layout import BLOB_PAGE, HEADER_SIZES, INDEX_SUFFIX, LENGTH_BYTES, PAGE_SIZES, PLACE_COLUMNS, MindRecordError

__all__ = ["FileReader"]

PathLike = str | os.PathLike[str]


class Shard:
    """One file. Its header is read at once, and its index when a row is first needed."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        for file, hint in ((self.path, ""), (self._index_path, f", and MindRecord needs it beside {self.path.name}")):
            if not os.path.isfile(file):
                raise MindRecordError(f"{file} does not exist{hint}")
        self._size = self.path.stat().st_size
        text = self._header_text()
        try:
            self._take(json.loads(text))
        except (ValueError, LookupError, TypeError, RecursionError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
            raise self._fail(f"has a corrupt header: {cause:.200}") from None

    @property
    def _index_path(self) -> Path:
        return Path(f"{self.path}{INDEX_SUFFIX}")

    def _fail(self, cause: str) -> MindRecordError:
        return MindRecordError(f"{self.path} {cause}")

    def _header_text(self) -> bytes:
        with self.path.open("rb") as file:
            head = file.read(LENGTH_BYTES + 1)
            length = int.from_bytes(head[:LENGTH_BYTES], "little")
            if not head:
                raise self._fail("is empty")
            if not any(head):
                raise self._fail("has no header: its writer was never committed")
            if head[LENGTH_BYTES:] != b"{" or not 0 < length <= HEADER_SIZES[-1]:
                raise self._fail("is not a MindRecord file, or is encrypted")
            if LENGTH_BYTES + length > self._size:
                raise self._fail(f"is truncated: its header has {length} bytes, and the file {self._size}")
            return b"{" + file.read(length - 1)

    def _take(self, header: Any) -> None:
        self._header_size, self._page_size = _natural(header["header_size"]), _natural(header["page_size"])
        if self._header_size not in HEADER_SIZES or self._page_size not in PAGE_SIZES:
            raise ValueError("its header size or page size is out of range")
        if header["version"] not in ("2.0", "3.0"):
            raise ValueError(f"version {header['version']!r} is unknown")
        self.fields = Fields(header["schema"][0]["schema"], packs_integers=header["version"] == "3.0")
        # Only names count, so that a header cannot lead out of its folder.
        self.siblings = [PureWindowsPath(address).name for address in header["shard_addresses"]]
        self.rows = self._end = 0
        for page in header["page"] or ():
            used = _natural(page["page_size"])
            self._end = max(self._end, self._header_size + _natural(page["page_id"]) * self._page_size + used)
            if page["page_type"] == BLOB_PAGE:
                rows = _natural(page["end_row_id"]) - _natural(page["start_row_id"])
                if not 0 <= rows * LENGTH_BYTES <= used <= self._page_size:
                    raise ValueError(f"a page of {used} bytes claims {rows} rows")
                self.rows += rows

    @functools.cached_property
    def places(self) -> Array:
        """For each row, where its scalars and its blob start and end in the file."""
        if self._end > self._size:
            raise self._fail(f"is truncated: its pages end at byte {self._end}, and the file at {self._size}")
        try:
            table = self._read_index()
        except (sqlite3.Error, ValueError, TypeError, OverflowError) as error:
            raise MindRecordError(f"{self._index_path} is not a MindRecord index: {error}") from None
        pages, spans = table[..., :1], table[..., 1:]
        places: Array = self._header_size + pages.clip(0, self._size // self._page_size + 1) * self._page_size + spans
        is_inside = (table >= 0).all() and (spans <= self._page_size).all() and (places <= self._size).all()
        if len(table) != self.rows or not is_inside or (np.diff(spans) < LENGTH_BYTES).any():
            raise self._fail(f"does not match its index, {self._index_path.name}")
        return places

    def _read_index(self) -> Array:
        address = f"{self._index_path.resolve().as_uri()}?immutable=1"
        with contextlib.closing(sqlite3.connect(address, uri=True)) as database:
            # A view or a computed column could run for ever, or make values of any size.
            is_table = database.execute("SELECT type FROM sqlite_master WHERE name = 'INDEXES'").fetchall() == [
                ("table",)
            ]
            if not is_table or any(column[-1] for column in database.execute("PRAGMA table_xinfo(INDEXES)")):
                raise ValueError("it has no plain table INDEXES")
            most = min(self.rows + 1, self._index_path.stat().st_size)
            found = database.execute(f"SELECT {', '.join(PLACE_COLUMNS)} FROM INDEXES ORDER BY ROW_ID LIMIT {most}")
            return np.fromiter(itertools.chain.from_iterable(found), np.int64).reshape(-1, 2, 3)

    def read(self, row: int, names: Sequence[str]) -> dict[str, Any]:
        """Python scalars, bytes and arrays by name."""
        halves = (self.fields.scalars, self.fields.decode_scalars), (self.fields.blobs, self.fields.decode_blob)
        places, values = self.places[row].tolist(), {}
        try:
            with self.path.open("rb") as file:
                for (held, decode), place in zip(halves, places, strict=True):
                    if wanted := [name for name in names if name in held]:
                        values.update(decode(_record(file, *place), wanted))
        except ValueError as error:
            raise self._fail(f"is corrupt in row {row}: {str(error) or type(error).__name__}") from None
        return values


def _natural(value: Any) -> int:
    if type(value) is not int or not 0 <= value < 2**62:
        raise ValueError(f"{value!r:.40} is no size")
    return value


def _record(file: BinaryIO, start: int, end: int) -> bytes:
    file.seek(start)
    length = int.from_bytes(file.read(LENGTH_BYTES), "little")
    if length != end - start - LENGTH_BYTES or len(record := file.read(length)) < length:
        raise ValueError(f"the record at byte {start} is not the one that the index describes")
    return record


class Records:
    """The rows of several files. One path stands for all files that were written together with it."""

    def __init__(self, files: PathLike | Sequence[PathLike], columns: Sequence[str] | None) -> None:
        if isinstance(files, str | os.PathLike):
            given = Shard(files)
            self.shards = (
                [Shard(given.path.parent / name) for name in given.siblings] if given.siblings[1:] else [given]
            )
        else:
            self.shards = [Shard(path) for path in files]
        if not self.shards:
            raise MindRecordError("No MindRecord file was given")
        first = self.shards[0]
        self.schema = first.fields.schema
        self.columns = list(columns or self.schema)
        for shard in self.shards:
            if shard.fields.schema != self.schema:
                raise MindRecordError(f"{shard.path} has another schema than {first.path}")
        if missing := [name for name in self.columns if name not in self.schema]:
            raise MindRecordError(f"{first.path} has no field {missing[0]!r}; its fields are {list(self.schema)}")

    @functools.cached_property
    def starts(self) -> list[int]:
        """The number of each file's first row, and then the count of all."""
        return list(itertools.accumulate((len(shard.places) for shard in self.shards), initial=0))

    def read(self, row: int, columns: Sequence[str]) -> dict[str, Any]:
        number = bisect.bisect(self.starts, row) - 1
        return self.shards[number].read(row - self.starts[number], columns)


class FileReader:
    def __init__(
        self,
        file_name: PathLike | Sequence[PathLike],
        num_consumer: int = 4,
        columns: Sequence[str] | None = None,
        operator: None = None,
    ) -> None:
        self._records = Records(file_name, columns)
        self._unread = iter(range(self.len()))

    def get_next(self) -> Iterator[dict[str, Any]]:
        return (self._records.read(row, self._records.columns) for row in self._unread)

    def schema(self) -> dict[str, dict[str, Any]]:
        return self._records.schema

    def len(self) -> int:
        return self._records.starts[-1]

    def close(self) -> None:
        """No file stays open between rows."""
        self._unread = iter(())

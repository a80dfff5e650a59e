"""Write one MindRecord file and its index."""

from __future__ import annotations

import contextlib
import json
import sqlite3
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO

from ._fields import Fields
from ._layout import BLOB_PAGE, INDEX_SUFFIX, PLACE_COLUMNS, SCALAR_PAGE, MindRecordError, framed

_SQL_TYPES = {"int32": "INTEGER", "int64": "INTEGER", "float32": "REAL", "float64": "REAL", "string": "TEXT"}


class PageWriter:
    """The rows whose blobs share a page are a group. Their scalars wait here, since those must share a page too."""

    def __init__(
        self, path: Path, number: int, fields: Fields, indexed: Sequence[str], header_size: int, page_size: int
    ) -> None:
        self.path, self.rows = path, 0
        self._number, self._fields, self._indexed = number, fields, indexed
        self._header_size, self._page_size = header_size, page_size
        self._pages: list[dict[str, Any]] = []
        self._last: dict[str, dict[str, Any]] = {}  # the newest page of each type
        self._scalars = bytearray()
        self._waiting: list[tuple[int, ...]] = []
        path.touch()
        columns = [f"{name} INT NOT NULL" for name in ("ROW_ID", "ROW_GROUP_ID", *PLACE_COLUMNS)]
        for position, name in enumerate(indexed):
            columns.append(f'INC_{position} INT, "{name}_0" {_SQL_TYPES[fields.schema[name]["type"]]}')
        self._execute(f"CREATE TABLE INDEXES({', '.join(columns)}, PRIMARY KEY(ROW_ID))")
        self._execute("CREATE TABLE SHARD_NAME(NAME TEXT NOT NULL)")
        self._execute("INSERT INTO SHARD_NAME VALUES (?)", [(path.name,)])

    def _execute(self, statement: str, rows: Sequence[Sequence[Any]] | None = None) -> None:
        with contextlib.closing(sqlite3.connect(f"{self.path}{INDEX_SUFFIX}")) as database, database:
            database.execute("PRAGMA synchronous = OFF")
            database.execute(statement) if rows is None else database.executemany(statement, rows)

    def _new_page(self, kind: str) -> dict[str, Any]:
        first_row = self.rows if kind == BLOB_PAGE else 0
        self._last[kind] = page = {
            "page_id": len(self._pages),
            "page_type": kind,
            "page_type_id": self._last[kind]["page_type_id"] + 1 if kind in self._last else 0,
            "page_size": 0,
            "shard_id": self._number,
            "start_row_id": first_row,
            "end_row_id": first_row,
            "row_group_ids": [{"id": 0, "offset": 0}] if kind == BLOB_PAGE else [],
        }
        self._pages.append(page)
        return page

    def _append(self, file: BinaryIO, page: dict[str, Any], data: bytes | bytearray) -> int:
        start: int = page["page_size"]
        file.seek(self._header_size + page["page_id"] * self._page_size + start)
        page["page_size"] += file.write(data)
        return start

    def write(self, rows: Sequence[Mapping[str, Any]]) -> None:
        with self.path.open("r+b") as file:
            for row in rows:
                scalars, blob = map(framed, self._fields.encode(row))
                if (size := max(len(scalars), len(blob))) > self._page_size:
                    raise MindRecordError(f"A row of {size} bytes for {self.path.name} needs a larger set_page_size")
                page = self._last.get(BLOB_PAGE)
                if not page or max(page["page_size"] + len(blob), len(self._scalars) + len(scalars)) > self._page_size:
                    self._end_group(file)
                    page = self._new_page(BLOB_PAGE)
                start, values = self._append(file, page, blob), self._fields.scalars_of(row)
                entry = self.rows, len(self._scalars), len(self._scalars) + len(scalars), start, start + len(blob)
                self._waiting.append((*entry, *(each for name in self._indexed for each in (0, values[name]))))
                self._scalars += scalars
                self.rows = page["end_row_id"] = self.rows + 1

    def _end_group(self, file: BinaryIO) -> None:
        if not self._waiting:
            return
        blobs, page = self._last[BLOB_PAGE], self._last.get(SCALAR_PAGE)
        if not page or page["page_size"] + len(self._scalars) > self._page_size:
            page = self._new_page(SCALAR_PAGE)
        group, offset = blobs["page_type_id"], self._append(file, page, self._scalars)
        page["row_group_ids"].append({"id": group, "offset": offset})
        entries = [
            (row, group, page["page_id"], offset + start, offset + end, blobs["page_id"], *rest)
            for row, start, end, *rest in self._waiting
        ]
        self._execute(f"INSERT INTO INDEXES VALUES ({', '.join('?' * len(entries[0]))})", entries)
        self._scalars, self._waiting = bytearray(), []

    def finish(self, description: str, siblings: Sequence[str]) -> None:
        with self.path.open("r+b") as file:
            self._end_group(file)
            header = {
                "header_size": self._header_size,
                "page_size": self._page_size,
                "compression_size": 0,
                "index_fields": [{"index_field": name, "schema_id": 0} for name in self._indexed] or None,
                "page": self._pages or None,
                "schema": [{"blob_fields": self._fields.blobs, "desc": description, "schema": self._fields.schema}],
                "shard_addresses": siblings,
                "shard_id": self._number,
                "statistics": None,
                "version": "3.0",
            }
            text = framed(json.dumps(header, separators=(",", ":")).encode())
            if len(text) > self._header_size:
                raise MindRecordError(f"The header of {self.path.name} needs a set_header_size of {len(text)} or more")
            file.seek(0)
            file.write(text)

"""`FileWriter`. Its files get their names at `commit`, so an interrupted run leaves no half of a dataset."""

from __future__ import annotations

import functools
import itertools
import os
import tempfile
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ._fields import Fields
from ._layout import HEADER_SIZES, INDEX_SUFFIX, PAGE_SIZES, MindRecordError
from ._pages import PageWriter

__all__ = ["FileWriter"]

_MOST_SHARDS = 1000


class FileWriter:
    def __init__(self, file_name: str | os.PathLike[str], shard_num: int = 1, overwrite: bool = False) -> None:
        if not 1 <= shard_num <= _MOST_SHARDS:
            raise ValueError(f"shard_num is between 1 and {_MOST_SHARDS}, not {shard_num}")
        suffixes = (
            [str(number).zfill(len(str(shard_num - 1))) for number in range(shard_num)] if shard_num > 1 else [""]
        )
        self._paths = [Path(f"{os.fspath(file_name)}{suffix}").absolute() for suffix in suffixes]
        self._overwrite, self._description = overwrite, ""
        self._header_size, self._page_size = 1 << 24, 1 << 25
        self._fields: Fields | None = None
        self._indexed: list[str] = []
        self._calls, self._is_parallel, self._is_committed = 0, False, False

    def _check_unopened(self) -> None:
        if "_shards" in vars(self):
            raise MindRecordError("The schema, the index and the sizes are set before the first rows are written")

    def add_schema(self, content: dict[str, Any], desc: str | None = None) -> None:
        if self._fields is not None:
            raise MindRecordError("A MindRecord file has only one schema")
        try:
            self._fields, self._description = Fields(content), desc or ""
        except ValueError as error:
            raise MindRecordError(f"Cannot write {self._paths[0]}: {error}") from None

    def _schema(self) -> Fields:
        if self._fields is None:
            raise MindRecordError("Call add_schema first")
        return self._fields

    def add_index(self, index_fields: Sequence[str]) -> None:
        self._check_unopened()
        if wrong := [name for name in index_fields if name not in self._schema().scalars]:
            raise MindRecordError(f"Only numbers and strings of the schema can be indexed, not {wrong[0]!r}")
        self._indexed = list(dict.fromkeys([*self._indexed, *index_fields]))

    def set_header_size(self, header_size: int) -> None:
        self._check_unopened()
        self._header_size = _checked_size(header_size, HEADER_SIZES)

    def set_page_size(self, page_size: int) -> None:
        self._check_unopened()
        self._page_size = _checked_size(page_size, PAGE_SIZES)

    def open_and_set_header(self) -> None:
        """What older versions asked for before parallel writes."""
        self._schema()

    def _files(self) -> list[Path]:
        return [Path(f"{path}{suffix}") for path in self._paths for suffix in (INDEX_SUFFIX, "")]

    @functools.cached_property
    def _shards(self) -> list[PageWriter]:
        fields, folder = self._schema(), self._paths[0].parent
        if not folder.is_dir():
            raise MindRecordError(f"Cannot write {self._paths[0]}: its folder does not exist")
        if taken := [file for file in self._files() if file.is_dir() or (file.exists() and not self._overwrite)]:
            raise MindRecordError(f"{taken[-1]} exists already; remove it, or pass overwrite=True")
        self._staging = tempfile.TemporaryDirectory(prefix=".mindrecord-", dir=folder)
        layout = fields, self._indexed or fields.scalars, self._header_size, self._page_size
        return [PageWriter(Path(self._staging.name, path.name), n, *layout) for n, path in enumerate(self._paths)]

    def write_raw_data(self, raw_data: Sequence[Mapping[str, Any]], parallel_writer: bool = False) -> None:
        """Rows that do not fit the schema are left out with a warning, as in MindSpore."""
        if self._is_committed:
            raise MindRecordError(f"{self._paths[0]} has been committed, and takes no more rows")
        shards, rows = self._shards, []
        for number, row in enumerate(raw_data):
            if objection := self._schema().objection(row):
                warnings.warn(f"Row {number} is not written to {self._paths[0]}: {objection}", stacklevel=2)
            else:
                rows.append(row)
        if not rows:
            raise MindRecordError(f"None of the {len(raw_data)} rows for {self._paths[0]} fits the schema")
        self._calls, self._is_parallel = self._calls + 1, parallel_writer
        if parallel_writer:
            shards[(self._calls - 1) % len(shards)].write(rows)
            return
        share, spare = divmod(len(rows), len(shards))
        emptiest, waiting = sorted(shards, key=lambda shard: shard.rows)[:spare], iter(rows)
        for shard in shards if share else emptiest:
            shard.write(list(itertools.islice(waiting, share + (shard in emptiest))))

    def commit(self) -> None:
        if self._is_committed:
            return
        for shard in self._shards:
            # Files written in parallel stand alone: naming one does not load the others.
            together = [shard.path] if self._is_parallel else self._paths
            shard.finish(self._description, [path.name for path in together])
        for file in self._files():
            Path(self._staging.name, file.name).replace(file)
        self._staging.cleanup()
        self._is_committed = True


def _checked_size(size: int, allowed: range) -> int:
    if size not in allowed or size % 4:
        raise MindRecordError(f"The size must be a multiple of 4 between {allowed[0]} and {allowed[-1]}, not {size}")
    return size

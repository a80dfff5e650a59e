"""`Schema`: the names, types and shapes of a dataset's columns."""

from __future__ import annotations

import json
import operator
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from ._rows import numpy_type

__all__ = ["Schema"]


class Column(NamedTuple):
    dtype: np.dtype[Any]
    shape: tuple[int, ...] | None  # None: a vector of any length


class Schema:
    def __init__(self, schema_file: str | None = None) -> None:
        self._columns: dict[str, Column] = {}
        self._num_rows = 0
        if schema_file is not None:
            try:
                self.from_json(json.loads(Path(schema_file).read_bytes()))
            except (ValueError, KeyError, TypeError, AttributeError, OverflowError) as error:
                raise ValueError(f"{schema_file} is not a dataset schema: {error!r}") from None

    def add_column(self, name: str, de_type: torch.dtype | str, shape: Sequence[int] | None = None) -> None:
        if name in self._columns:
            raise RuntimeError(f"The schema has a column {name!r} already")
        dtype = numpy_type(de_type)
        self._columns[name] = Column(dtype, None if shape is None else tuple(map(operator.index, shape)))

    def parse_columns(self, columns: Mapping[str, Any] | Sequence[Mapping[str, Any]]) -> None:
        if isinstance(columns, Mapping):
            columns = [{**columns[name], "name": name} for name in sorted(columns)]
        for column in columns:
            is_scalar = column.get("rank") == 0
            self.add_column(column["name"], column["type"], column.get("shape", () if is_scalar else None))

    def from_json(self, json_obj: Mapping[str, Any]) -> None:
        self._num_rows = int(json_obj.get("numRows", 0))
        self.parse_columns(json_obj["columns"])

"""`Dataset.save`: write rows as MindRecord."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ._rows import Array, Row
from ._workers import chunks

_ROWS_PER_WRITE = 256


def save(columns: Sequence[str], source: Iterable[Row], file_name: str, num_files: int) -> None:
    from ..mindrecord import FileWriter

    writer = FileWriter(file_name, num_files)
    rows = (dict(zip(columns, row, strict=True)) for row in source)
    for number, chunk in enumerate(chunks(rows, _ROWS_PER_WRITE)):
        if number == 0:
            schema = {name: _field(cell) for name, cell in chunk[0].items()}
            writer.add_schema(schema)
        writer.write_raw_data([{name: _stored(row[name], schema[name], name) for name in row} for row in chunk])
    writer.commit()


def _field(cell: Array) -> dict[str, Any]:
    """MindRecord has few types, so small ones are widened, and uint8 becomes bytes."""
    if cell.dtype.kind in "SU" or cell.dtype == np.uint8:
        return {"type": "string" if cell.dtype.kind == "U" else "bytes"}
    wide = np.result_type(cell.dtype, np.float32 if cell.dtype.kind == "f" else np.int32).name
    return {"type": wide, "shape": [-1, *cell.shape[1:]]} if cell.ndim else {"type": wide}


def _stored(cell: Array, field: Mapping[str, Any], name: str) -> Any:
    if _field(cell) != field:
        raise RuntimeError(f"Cannot save column {name!r}: its first row is {field}, and a later one {_field(cell)}")
    if field["type"] == "bytes":
        return cell.tobytes()
    return cell.astype(field["type"]) if "shape" in field else cell.item()

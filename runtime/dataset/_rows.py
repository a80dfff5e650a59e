"""A row is a tuple with one NumPy array, or one dict, for each column."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from .._state.constants import batch_on_device
from .._state.tensors import as_arrays
from ..dtypes import dtype_to_nptype, string

Array = np.ndarray[Any, Any]
Row = tuple[Any, ...]
Names = str | Sequence[str] | None
# For a column, the shape to pad to (None, or None along an axis: the batch's largest) and the value to pad with.
PadInfo = Mapping[str, tuple[Sequence[int | None] | None, Any] | None]


def listed(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def numpy_type(data_type: Any) -> np.dtype[Any]:
    if data_type is string or str(data_type) == "string":
        return np.dtype(str)
    return np.dtype(dtype_to_nptype(data_type) if isinstance(data_type, torch.dtype) else data_type)


def text_lines(path: str | Path, keep_empty: bool = False) -> list[str]:
    lines = Path(path).read_text("utf-8-sig").removesuffix("\n").split("\n")
    return lines if keep_empty else [line for line in lines if line.strip()]


def positions(wanted: Sequence[str], columns: Sequence[str]) -> list[int]:
    if missing := [name for name in wanted if name not in columns]:
        raise RuntimeError(f"The dataset has no column {missing[0]!r}; its columns are {list(columns)}")
    return [columns.index(name) for name in wanted]


def distinct(columns: list[str]) -> list[str]:
    if len(set(columns)) < len(columns):
        raise RuntimeError(f"Column names must differ, but they would be {columns}")
    return columns


def as_cell(value: Any) -> Any:
    """What user code produced, as a column's value. It is copied, since the code may reuse or later change it."""
    if isinstance(value, dict):
        return dict(value)
    array = np.array(as_arrays(value), order="C")
    if array.dtype == object:
        raise TypeError(f"A column holds numbers, strings or a dict, not {value!r:.80}")
    return array


def as_row(value: Any, columns: Sequence[str]) -> Row:
    """What a user's source produced. An array is one column, and any other sequence is one column per item."""
    is_single = isinstance(value, int | float | str | bytes | dict | np.ndarray | np.generic | torch.Tensor)
    row = (as_cell(value),) if is_single else tuple(map(as_cell, value))
    if len(row) != len(columns):
        raise RuntimeError(f"The source gave {len(row)} values for the {len(columns)} columns {list(columns)}")
    return row


def stack(cells: Sequence[Any], column: str) -> Any:
    first = cells[0]
    if isinstance(first, dict):
        return {key: np.array([as_arrays(cell[key]) for cell in cells]) for key in first}
    for cell in cells:
        if cell.shape != first.shape:
            raise RuntimeError(f"Cannot batch column {column!r}: its rows have shapes {first.shape} and {cell.shape}")
        if cell.dtype != first.dtype and not (cell.dtype.kind == first.dtype.kind and cell.dtype.kind in "SU"):
            raise RuntimeError(f"Cannot batch column {column!r}: its rows have types {first.dtype} and {cell.dtype}")
    return np.stack(cells)


def pad_end(array: Array, shape: Sequence[int | None], value: Any) -> Array:
    """Pad or cut each axis to its size in `shape`; None leaves it."""
    if len(shape) != array.ndim:
        raise RuntimeError(f"Cannot pad an array of shape {array.shape} to {list(shape)}")
    sizes = [own if size is None or size < 0 else size for own, size in zip(array.shape, shape, strict=True)]
    is_text = array.dtype.kind in "SU"
    filler = np.array(value if value is not None else "" if is_text else 0)
    padded = np.full(sizes, filler, np.result_type(array, filler) if is_text else array.dtype)
    common = tuple(slice(min(pair)) for pair in zip(array.shape, sizes, strict=True))
    padded[common] = array[common]
    return padded


def collate(rows: Sequence[Row], columns: Sequence[str], pad_info: PadInfo | None = None) -> Row:
    """Stack rows into a batch. An empty `pad_info` pads every column."""
    batch = []
    for name, cells in zip(columns, zip(*rows, strict=True), strict=True):
        if pad_info is not None and (not pad_info or name in pad_info):
            shape, value = pad_info.get(name) or (None, None)
            largest = [max(sizes) for sizes in zip(*(cell.shape for cell in cells), strict=True)]
            wanted = zip(shape or largest, largest, strict=True)
            shape = [most if size is None or size < 0 else size for size, most in wanted]
            cells = tuple(pad_end(cell, shape, value) for cell in cells)
        batch.append(stack(cells, name))
    return tuple(batch)


def delivered(cell: Any, output_numpy: bool) -> Any:
    """A column's value as iterators yield it: a tensor on the default device. Strings stay NumPy arrays."""
    if isinstance(cell, dict):
        return {key: delivered(item, output_numpy) for key, item in cell.items()}
    array = cell if isinstance(cell, np.ndarray) else as_cell(cell)
    return array if output_numpy or array.dtype.kind in "SU" else batch_on_device(array)

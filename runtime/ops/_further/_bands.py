"""Bands of diagonals. A band `(low, high)` is stored from the highest diagonal down, each padded to the longest."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..._base.steps import step_device
from ..._state.constants import constant
from .._arrays._arguments import Scalar, as_dtype, as_ints, as_number
from .._math._operands import tensors
from .._primitive import primitive
from ._configured import configured

__all__ = [
    "FillDiagonal", "MatrixBandPart", "MatrixDiagPartV3", "MatrixDiagV3", "MatrixSetDiagV3", "TrilIndices",
    "TriuIndices", "diagonal_scatter", "matrix_band_part", "matrix_diag", "matrix_diag_part", "matrix_set_diag",
]  # fmt: skip

_ALIGNMENTS = ("LEFT_RIGHT", "RIGHT_LEFT", "LEFT_LEFT", "RIGHT_RIGHT")


def _limits(k: Any) -> tuple[int, int]:
    low, high = as_ints(k)[0], as_ints(k)[-1]
    if low > high:
        raise ValueError(f"The lower diagonal {low} lies above the upper one {high}")
    return low, high


def _places(matrices: Tensor, k: Any, align: str) -> tuple[Tensor, Tensor]:
    """Which stored entries are no padding, and the flat positions of all in a matrix."""
    if align not in _ALIGNMENTS:
        raise ValueError(f"align is one of {_ALIGNMENTS}, not {align!r}")
    (low, high), (rows, columns), (above, below) = _limits(k), matrices.shape[-2:], align.split("_")
    offsets = np.arange(high, low - 1, -1)[:, None]
    lengths = np.minimum(rows + np.minimum(offsets, 0), columns - np.maximum(offsets, 0))
    is_left = ((offsets >= 0) & (above == "LEFT")) | ((offsets <= 0) & (below == "LEFT"))
    steps = np.arange(lengths.max()) - np.where(is_left, 0, lengths.max() - lengths)
    is_real = (steps >= 0) & (steps < lengths)
    positions = (steps - np.minimum(offsets, 0)) * columns + steps + np.maximum(offsets, 0)
    is_real, positions = (each[0] if low == high else each for each in (is_real, positions * is_real))
    return constant(is_real, device=matrices.device), constant(positions, device=matrices.device)


def matrix_diag_part(x: Tensor, k: Any, padding_value: Scalar, align: str = "RIGHT_LEFT") -> Tensor:
    is_real, positions = _places(x, k, align)
    return torch.where(is_real, x.flatten(-2)[..., positions], as_dtype(padding_value, x.dtype, x.device).detach())


def matrix_set_diag(x: Tensor, diagonal: Tensor, k: Any = 0, align: str = "RIGHT_LEFT") -> Tensor:
    is_real, positions = _places(x, k, align)
    if diagonal.shape != x.shape[:-2] + positions.shape:
        raise ValueError(f"Diagonals of shape {tuple(diagonal.shape)} do not fit matrices of shape {tuple(x.shape)}")
    # The padding lands in one more element, which is cut off.
    result = torch.nn.functional.pad(x.flatten(-2), (1, 0))
    result[..., (positions + 1) * is_real] = diagonal
    return result[..., 1:].reshape(x.shape)


def matrix_diag(
    x: Tensor, k: Any = 0, num_rows: Any = -1, num_cols: Any = -1, padding_value: Scalar = 0, align: str = "RIGHT_LEFT"
) -> Tensor:
    (low, high), rows, columns = _limits(k), as_number(num_rows), as_number(num_cols)
    least = x.shape[-1] - min(high, 0), x.shape[-1] + max(low, 0)
    if rows == columns == -1:
        rows = columns = max(least)
    shape = (
        *x.shape[: -1 if low == high else -2],
        least[0] if rows == -1 else rows,
        least[1] if columns == -1 else columns,
    )
    return matrix_set_diag(as_dtype(padding_value, x.dtype, x.device).detach().expand(shape), x, k, align)


def matrix_band_part(x: Tensor, lower: Any, upper: Any) -> Tensor:
    """A negative count keeps that whole triangle."""
    rows, columns = (torch.arange(length, device=x.device) for length in x.shape[-2:])
    offsets = columns - rows[:, None]
    is_inside = ((lower < 0) | (-offsets <= lower)) & ((upper < 0) | (offsets <= upper))
    return x.masked_fill(~is_inside, 0)


def diagonal_scatter(input: Tensor, src: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Tensor:
    input, src = tensors(input, src)
    return input.diagonal_scatter(src, offset, dim1, dim2)


@configured
def MatrixDiagV3(
    x: Tensor, k: Any, num_rows: Any, num_cols: Any, padding_value: Any, *, align: str = "RIGHT_LEFT"
) -> Any:
    return matrix_diag(x, k, num_rows, num_cols, padding_value, align)


@configured
def MatrixDiagPartV3(x: Tensor, k: Any, padding_value: Scalar, *, align: str = "RIGHT_LEFT") -> Tensor:
    return matrix_diag_part(x, k, padding_value, align)


@configured
def MatrixSetDiagV3(x: Tensor, diagonal: Tensor, k: Any, *, align: str = "RIGHT_LEFT") -> Tensor:
    return matrix_set_diag(x, diagonal, k, align)


@configured
def FillDiagonal(input_x: Tensor, *, fill_value: float, wrap: bool = False) -> Tensor:
    return input_x.clone(memory_format=torch.contiguous_format).fill_diagonal_(fill_value, wrap)


@configured
def TrilIndices(*, row: int, col: int, offset: int = 0, dtype: torch.dtype = torch.int32) -> Tensor:
    return torch.tril_indices(row, col, offset, dtype=dtype, device=step_device())


@configured
def TriuIndices(*, row: int, col: int, offset: int = 0, dtype: torch.dtype = torch.int32) -> Tensor:
    return torch.triu_indices(row, col, offset, dtype=dtype, device=step_device())


MatrixBandPart = primitive("MatrixBandPart", matrix_band_part)

"""Sparse tensors, as their dense parts.

torch's sparse layouts would widen and transpose the indices, merge repeated entries, and lack most gradients.
"""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any, TypeVar

import torch
from torch import Tensor

from .constants import constant

__all__ = ["COOTensor", "CSRTensor"]

_Self = TypeVar("_Self", bound="Sparse")


class Sparse:
    """Where tensors are looked for in nested values, one of these stands for its `values`."""

    values: Tensor
    shape: tuple[int, ...]

    def with_values(self: _Self, values: Tensor) -> _Self:
        result = copy.copy(self)
        result.values = values
        return result

    @property
    def dtype(self) -> torch.dtype:
        return self.values.dtype

    @property
    def size(self) -> int:
        return self.values.numel()

    @property
    def itemsize(self) -> int:
        return self.values.itemsize

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def numel(self) -> int:
        """Like `to`, this is what the converter writes where it takes the receiver for a dense tensor."""
        return self.size

    def astype(self: _Self, dtype: torch.dtype) -> _Self:
        return self.with_values(self.values.to(dtype))

    to = astype

    def abs(self: _Self) -> _Self:
        return self.with_values(self.values.abs())

    def __neg__(self: _Self) -> _Self:
        return self.with_values(-self.values)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value}' for name, value in vars(self).items())})"


class COOTensor(Sparse):
    """`indices` has a row for each value. An entry may repeat, and then counts as the sum."""

    def __init__(self, indices: Any = None, values: Any = None, shape: Any = None, coo_tensor: Any = None) -> None:
        if coo_tensor is not None:
            indices, values, shape = coo_tensor.to_tuple()
        if indices.shape != (len(values), len(shape)):
            raise ValueError(f"{len(values)} values in {len(shape)} dimensions cannot have indices of {indices.shape}")
        self.indices: Tensor = indices
        self.values, self.shape = values, tuple(shape)

    def _places(self) -> tuple[Tensor, ...]:
        return self.indices.long().unbind(1)

    def to_tuple(self) -> tuple[Tensor, Tensor, tuple[int, ...]]:
        return self.indices, self.values, self.shape

    def to_dense(self) -> Tensor:
        return self.values.new_zeros(self.shape).index_put(self._places(), self.values, accumulate=True)

    def to_csr(self) -> CSRTensor:
        rows, order = self.indices[:, 0].sort(stable=True)
        return CSRTensor(coo2csr(rows, self.shape[0]), self.indices[order, 1], self.values[order], self.shape)

    def coalesce(self) -> COOTensor:
        indices, places = self.indices.unique(dim=0, return_inverse=True)
        return COOTensor(indices, self.values.new_zeros(len(indices)).index_add(0, places, self.values), self.shape)

    def add(self, other: COOTensor, thresh: Tensor | float) -> COOTensor:
        """A sum whose magnitude is below `thresh` is dropped."""
        if self.shape != other.shape:
            raise ValueError(f"Sparse tensors of shapes {self.shape} and {other.shape} cannot be added")
        total = joined([self, other], self.shape).coalesce()
        is_kept = total.values.abs() >= thresh
        return COOTensor(total.indices[is_kept], total.values[is_kept], self.shape)

    def __add__(self, other: COOTensor | Tensor) -> COOTensor | Tensor:
        if isinstance(other, Tensor):
            return other.index_put(self._places(), self.values, accumulate=True)
        return self.add(other, 0)

    def __sub__(self, other: COOTensor | Tensor) -> COOTensor | Tensor:
        return self + -other

    def __mul__(self, other: Tensor) -> COOTensor:
        return self.with_values(self.values * other[self._places()])

    def __truediv__(self, other: Tensor) -> COOTensor:
        return self.with_values(self.values / other[self._places()])


def joined(parts: Sequence[COOTensor], shape: Sequence[int]) -> COOTensor:
    return COOTensor(torch.cat([part.indices for part in parts]), torch.cat([part.values for part in parts]), shape)


def coo2csr(row_indices: Tensor, height: int) -> Tensor:
    starts = torch.arange(height + 1, dtype=row_indices.dtype, device=row_indices.device)
    return torch.searchsorted(row_indices.contiguous(), starts).to(row_indices.dtype)


def csr2coo(indptr: Tensor, nnz: int) -> Tensor:
    return torch.repeat_interleave(indptr.diff().long(), output_size=nnz).to(indptr.dtype)


class CSRTensor(Sparse):
    """The first two axes are sparse. Any others are those of each value."""

    def __init__(
        self, indptr: Any = None, indices: Any = None, values: Any = None, shape: Any = None, csr_tensor: Any = None
    ) -> None:
        if csr_tensor is not None:
            indptr, indices, values, shape = csr_tensor.to_tuple()
        if len(indptr) != shape[0] + 1 or values.shape != (len(indices), *shape[2:]):
            raise ValueError(f"These row pointers, columns and values do not make a tensor of shape {shape}")
        self.indptr: Tensor = indptr
        self.indices: Tensor = indices
        self.values, self.shape = values, tuple(shape)

    def rows(self) -> Tensor:
        return csr2coo(self.indptr, len(self.indices))

    def to_tuple(self) -> tuple[Tensor, Tensor, Tensor, tuple[int, ...]]:
        return self.indptr, self.indices, self.values, self.shape

    def to_coo(self) -> COOTensor:
        return COOTensor(torch.stack([self.rows(), self.indices], 1), self.values, self.shape)

    def to_dense(self) -> Tensor:
        return self.to_coo().to_dense()

    def _by_row(self, values: Tensor) -> Tensor:
        return values.new_zeros(self.shape[0], *values.shape[1:]).index_add(0, self.rows().long(), values)

    def sum(self, axis: int = 1, *, dim: int | None = None) -> Tensor:
        if (axis if dim is None else dim) % self.ndim != 1:
            raise ValueError("A CSRTensor is summed only over axis 1")
        return self._by_row(self.values).unsqueeze(1)

    def mv(self, dense_vector: Tensor) -> Tensor:
        if len(dense_vector) != self.shape[1]:
            raise ValueError(f"Shapes {self.shape} and {tuple(dense_vector.shape)} cannot be multiplied")
        return self._by_row(self.values[:, None] * dense_vector[self.indices.long()])

    def mm(self, matrix: Tensor | CSRTensor) -> Tensor | CSRTensor:
        if isinstance(matrix, Tensor):
            return self.mv(matrix)
        if matrix.shape[0] != self.shape[1]:
            raise ValueError(f"Shapes {self.shape} and {matrix.shape} cannot be multiplied")
        # Each entry meets every entry in one row of `matrix`.
        starts, counts = (x[self.indices.long()].long() for x in (matrix.indptr, matrix.indptr.diff()))
        own = torch.repeat_interleave(counts)
        other = torch.arange(len(own), device=own.device) + (starts - counts.cumsum(0) + counts)[own]
        indices = torch.stack([self.rows()[own], matrix.indices[other]], 1)
        products = COOTensor(indices, self.values[own] * matrix.values[other], (self.shape[0], matrix.shape[1]))
        return products.coalesce().to_csr()

    def add(self, b: CSRTensor, alpha: Tensor | float, beta: Tensor | float) -> CSRTensor:
        dtype = torch.promote_types(self.dtype, b.dtype)
        first, second = (
            x.with_values(x.values * torch.as_tensor(factor, device=x.values.device).to(dtype)).to_coo()
            for x, factor in ((self, alpha), (b, beta))
        )
        return first.add(second, 0).to_csr()

    def __add__(self, other: CSRTensor) -> CSRTensor:
        return self.add(other, 1, 1)

    def __sub__(self, other: CSRTensor) -> CSRTensor:
        return self.add(other, 1, -1)

    def _with_dense(self, function: Any, other: Tensor | float) -> Any:
        """As in MindSpore, a single number gives the bare values."""
        dense = other if isinstance(other, Tensor) else constant(other, device=self.values.device)
        if dense.numel() == 1:
            return function(self.values, dense).reshape(self.values.shape)
        picked = dense.expand(self.shape)[self.rows().long(), self.indices.long()]
        return self.with_values(function(self.values, picked))

    def __mul__(self, other: Tensor | float) -> Any:
        return self._with_dense(torch.mul, other)

    def __truediv__(self, other: Tensor | float) -> Any:
        return self._with_dense(torch.div, other)

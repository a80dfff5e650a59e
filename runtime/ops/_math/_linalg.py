"""Inverses, determinants and factorisations."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from .._primitive import Primitive, primitive
from ._operands import from_torch, products_from_torch

_FUNCTIONS = from_torch(__name__, "det inverse logdet") | products_from_torch(__name__, "matrix_power")
globals().update(_FUNCTIONS)

__all__ = [
    "Cholesky", "LstsqV2", "MatrixDeterminant", "MatrixInverse", "SolveTriangular", "Svd", "TraceV2", "cholesky",
    "matrix_solve", "pinv", "slogdet", "svd", "trace",
]  # fmt: skip
__all__ += [*_FUNCTIONS]


def trace(input: Tensor) -> Tensor:
    return input.diagonal().sum(dtype=input.dtype)


def _trace_along(input: Tensor, offset: int = 0, axis1: int = 1, axis2: int = 0, dtype: Any = None) -> Tensor:
    return input.diagonal(offset, axis1, axis2).sum(-1, dtype=dtype)


def _solve_triangular(a: Tensor, b: Tensor, trans: int = 0, lower: bool = False, unit_diagonal: bool = False) -> Tensor:
    """`trans` is 1 for the transpose of `a`, and 2 for its conjugate transpose."""
    dtype, is_vector = torch.promote_types(a.dtype, torch.float32), b.ndim == a.ndim - 1
    matrix, sides = (a, a.mT, a.mH)[trans].to(dtype), (b[..., None] if is_vector else b).to(dtype)
    found: Tensor = torch.linalg.solve_triangular(
        matrix, sides, upper=lower == bool(trans), unitriangular=unit_diagonal
    )
    return (found[..., 0] if is_vector else found).to(a.dtype if a.is_floating_point() else dtype)


def _least_squares(A: Tensor, B: Tensor, driver: str | None = None) -> tuple[Tensor, ...]:
    """The solution, residuals, rank and singular values. Only the host has all the drivers."""
    return tuple(x.to(A.device) for x in torch.linalg.lstsq(A.cpu(), B.cpu(), driver=driver))


LstsqV2 = primitive("LstsqV2", _least_squares)
SolveTriangular, TraceV2 = primitive("SolveTriangular", _solve_triangular), primitive("TraceV2", _trace_along)


def slogdet(input: Tensor) -> tuple[Tensor, Tensor]:
    sign, logarithm = torch.linalg.slogdet(input)
    return sign, logarithm


def cholesky(input_x: Tensor, upper: bool = False) -> Tensor:
    factor: Tensor = torch.linalg.cholesky(input_x, upper=upper)
    return factor


def svd(input: Tensor, full_matrices: bool = False, compute_uv: bool = True) -> Tensor | tuple[Tensor, Tensor, Tensor]:
    if not compute_uv:
        values: Tensor = torch.linalg.svdvals(input)
        return values
    u, s, vh = torch.linalg.svd(input, full_matrices)
    return s, u, vh.mH


def pinv(x: Tensor, *, atol: float | None = None, rtol: float | None = None, hermitian: bool = False) -> Tensor:
    inverse: Tensor = torch.linalg.pinv(x, atol=atol, rtol=rtol, hermitian=hermitian)
    return inverse


def matrix_solve(matrix: Tensor, rhs: Tensor, adjoint: bool = False) -> Tensor:
    solution: Tensor = torch.linalg.solve(matrix.mH if adjoint else matrix, rhs)
    return solution


class MatrixInverse(Primitive):
    def __init__(self, adjoint: bool = False) -> None:
        self.adjoint = adjoint

    def forward(self, x: Tensor) -> Tensor:
        return torch.inverse(x.mH if self.adjoint else x)


class Cholesky(Primitive):
    def __init__(self, upper: bool = False) -> None:
        self.upper = upper

    def forward(self, input_x: Tensor) -> Tensor:
        return cholesky(input_x, self.upper)


class Svd(Primitive):
    def __init__(self, full_matrices: bool = False, compute_uv: bool = True) -> None:
        self.full_matrices, self.compute_uv = full_matrices, compute_uv

    def forward(self, input: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        result = svd(input, self.full_matrices, self.compute_uv)
        return (result, input.new_zeros(1), input.new_zeros(1)) if isinstance(result, Tensor) else result


MatrixDeterminant = primitive("MatrixDeterminant", torch.det)

"""Factorisations, solvers and functions of matrices."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, linalg

from .. import _math
from .._math._operands import from_torch, is_integral, with_integers
from .._primitive import primitive
from ._configured import configured

_FUNCTIONS = from_torch(__name__, "cholesky_solve matrix_exp orgqr")
globals().update(_FUNCTIONS)

__all__ = [
    "CholeskyInverse", "CholeskySolve", "Cross", "Eig", "Geqrf", "LogMatrixDeterminant", "Lstsq", "LuSolve", "LuUnpack",
    "MatrixExp", "MatrixLogarithm", "MatrixPower", "MatrixSolve", "MatrixSolveLs", "MatrixTriangularSolve",
    "NuclearNorm", "Orgqr", "Ormqr", "Qr", "Trace", "TridiagonalMatMul", "addr", "adjoint", "cholesky_inverse", "cond",
    "eig", "eigvals", "geqrf", "log_matrix_determinant", "lstsq", "lu_solve", "lu_unpack", "matrix_determinant",
    "ormqr", "qr", "vander", "vecdot",
]  # fmt: skip
__all__ += [*_FUNCTIONS]

_FIRST_AXIS_OF_THREE = -65530


def addr(x: Tensor, vec1: Tensor, vec2: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    if is_integral(x):
        beta, alpha = int(beta), int(alpha)
    return beta * x + alpha * torch.outer(vec1, vec2)


def adjoint(x: Tensor) -> Tensor:
    return x.mT.conj_physical()


def vecdot(x: Tensor, y: Tensor, *, axis: int = -1) -> Tensor:
    return _math.sum(x.conj() * y, axis)


def vander(x: Tensor, N: int | None = None) -> Tensor:
    return x[:, None] ** torch.arange((len(x) if N is None else N) - 1, -1, -1, device=x.device)


def cholesky_inverse(input_x: Tensor, upper: bool = False) -> Tensor:
    return input_x.cholesky_inverse(upper)


def cond(A: Tensor, p: float | str | None = None) -> Tensor:
    """Always in float32, as in MindSpore. torch's function has no gradient for the norms that need the inverse."""
    A = A if A.is_complex() else A.float()
    if p is None or p in (2, -2):
        number: Tensor = linalg.cond(A, p)
        return number
    number = linalg.matrix_norm(A, p) * linalg.matrix_norm(linalg.inv_ex(A).inverse, p)
    return number.masked_fill(number.isnan(), torch.inf)


def eig(A: Tensor) -> tuple[Tensor, ...]:
    return tuple(linalg.eig(A))


def eigvals(A: Tensor) -> Tensor:
    values: Tensor = linalg.eigvals(A)
    return values


def qr(input: Tensor, mode: str = "reduced") -> tuple[Tensor, ...]:
    if mode not in ("reduced", "complete"):
        raise ValueError(f"mode is 'reduced' or 'complete', not {mode!r}")
    return tuple(linalg.qr(input, mode))


def geqrf(input: Tensor) -> tuple[Tensor, ...]:
    return tuple(input.geqrf())


def ormqr(input: Tensor, tau: Tensor, other: Tensor, left: bool = True, transpose: bool = False) -> Tensor:
    return input[..., : tau.shape[-1]].ormqr(tau, other, left, transpose)


def lstsq(input: Tensor, A: Tensor) -> Tensor:
    """`input` is the matrix, and `A` the right-hand side."""
    wide = torch.promote_types(input.dtype, torch.float32)
    solution: Tensor = linalg.pinv(input.to(wide)) @ A.to(wide)
    return solution.to(input.dtype)


def lu_solve(b: Tensor, LU_data: Tensor, LU_pivots: Tensor) -> Tensor:
    wide = torch.promote_types(b.dtype, torch.float32)
    solution: Tensor = linalg.lu_solve(LU_data.to(wide), LU_pivots.int(), b.to(wide))
    return solution.to(b.dtype)


def lu_unpack(LU_data: Tensor, LU_pivots: Tensor, unpack_data: bool = True, unpack_pivots: bool = True) -> Any:
    order, lower, upper = torch.lu_unpack(LU_data, LU_pivots.int())
    return order if unpack_pivots else None, *((lower, upper) if unpack_data else (None, None))


@configured
def CholeskyInverse(input_x: Tensor, *, upper: bool = False) -> Tensor:
    return input_x.cholesky_inverse(upper)


@configured
def CholeskySolve(x1: Tensor, x2: Tensor, *, upper: bool = False) -> Tensor:
    return x1.cholesky_solve(x2, upper)


@configured
def Cross(input: Tensor, other: Tensor, *, dim: int = _FIRST_AXIS_OF_THREE) -> Tensor:
    return _math.cross(input, other, None if dim == _FIRST_AXIS_OF_THREE else dim)


@configured
def Eig(x: Tensor, *, compute_v: bool = False) -> tuple[Tensor, ...]:
    return eig(x) if compute_v else ((values := eigvals(x)), values.new_zeros(()))


@configured
def Qr(x: Tensor, *, full_matrices: bool = False) -> tuple[Tensor, ...]:
    return qr(x, "complete" if full_matrices else "reduced")


@configured
def Ormqr(x: Tensor, tau: Tensor, other: Tensor, *, left: bool = True, transpose: bool = False) -> Tensor:
    return ormqr(x, tau, other, left, transpose)


@configured
def Lstsq(x: Tensor, a: Tensor, *, fast: bool = True, l2_regularizer: float = 0.0) -> Tensor:
    if not fast or l2_regularizer:
        raise ValueError("Lstsq takes only fast=True and l2_regularizer=0.0")
    return lstsq(x, a)


@configured
def LuUnpack(LU_data: Tensor, LU_pivots: Tensor, *, unpack_data: bool = True, unpack_pivots: bool = True) -> Any:
    """MindSpore's gives all three whatever its settings say."""
    return lu_unpack(LU_data, LU_pivots)


@configured
def MatrixLogarithm(x: Tensor) -> Tensor:
    values, vectors = linalg.eig(x.to(torch.complex128))
    logarithm: Tensor = linalg.solve(vectors, vectors * values.log().unsqueeze(-2), left=False)
    return logarithm.to(x.dtype)


@configured
def MatrixPower(x: Tensor, *, n: int) -> Tensor:
    return with_integers(torch.matrix_power)(x, n)


@configured
def MatrixSolve(matrix: Tensor, rhs: Tensor, *, adjoint: bool = False) -> Tensor:
    return _math.matrix_solve(matrix, rhs, adjoint)


@configured
def MatrixSolveLs(matrix: Tensor, rhs: Tensor, l2_regularizer: Tensor, *, fast: bool = True) -> Tensor:
    """Without `fast`, MindSpore leaves the regulariser out."""
    if not fast:
        return lstsq(matrix, rhs)
    rows, columns = matrix.shape[-2:]
    ridge = l2_regularizer.to(matrix.dtype) * torch.eye(min(rows, columns), device=matrix.device)
    if rows >= columns:
        return _math.matrix_solve(matrix.mH @ matrix + ridge, matrix.mH @ rhs)
    return matrix.mH @ _math.matrix_solve(matrix @ matrix.mH + ridge, rhs)


@configured
def MatrixTriangularSolve(matrix: Tensor, rhs: Tensor, *, lower: bool = True, adjoint: bool = False) -> Tensor:
    solution: Tensor = linalg.solve_triangular(matrix.mH if adjoint else matrix, rhs, upper=lower == adjoint)
    return solution


@configured
def NuclearNorm(x: Tensor, *, dim: Sequence[int] | None = None, keepdim: bool = False) -> Tensor:
    norm: Tensor = linalg.norm(x, "nuc", dim, keepdim)
    return norm


@configured
def TridiagonalMatMul(superdiag: Tensor, maindiag: Tensor, subdiag: Tensor, rhs: Tensor) -> Tensor:
    pad = torch.nn.functional.pad
    above, below = superdiag.mT[..., :-1, :] * rhs[..., 1:, :], subdiag.mT[..., 1:, :] * rhs[..., :-1, :]
    return maindiag.mT * rhs + pad(above, (0, 0, 0, 1)) + pad(below, (0, 0, 1, 0))


log_matrix_determinant, matrix_determinant = _math.slogdet, vars(_math)["det"]
Geqrf, Orgqr = primitive("Geqrf", geqrf), primitive("Orgqr", torch.orgqr)
LogMatrixDeterminant, LuSolve = primitive("LogMatrixDeterminant", _math.slogdet), primitive("LuSolve", lu_solve)
MatrixExp, Trace = primitive("MatrixExp", torch.matrix_exp), primitive("Trace", _math.trace)

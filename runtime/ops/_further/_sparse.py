"""Functions of sparse tensors, and the primitives that take their parts."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ..._state.sparse import COOTensor, CSRTensor, coo2csr, csr2coo, joined
from .. import _math
from .._arrays._arguments import as_ints
from .._math._operands import named, same_as
from .._primitive import primitive
from ._configured import configured

_OF_VALUES = {
    **same_as(
        torch,
        """abs acos acosh asin asinh atan atanh ceil cos cosh exp expm1 floor isfinite isinf isnan log log1p neg relu
        round sigmoid sin sinh sqrt square tan tanh""",
    ),
    **same_as(F, "relu6 softsign"),
    "inv": _math.inv,
}


def _of_values(name: str, kind: type[COOTensor | CSRTensor], function: Callable[[Tensor], Tensor]) -> Any:
    def apply(x: Any) -> Any:
        if not isinstance(x, kind):
            raise TypeError(f"{name} takes a {kind.__name__}, not a {type(x).__name__}")
        return x.with_values(function(x.values))

    return named(apply, name, __name__)


_FUNCTIONS = {
    f"{prefix}_{name}": _of_values(f"{prefix}_{name}", kind, function)
    for prefix, kind in (("coo", COOTensor), ("csr", CSRTensor))
    for name, function in _OF_VALUES.items()
}
globals().update(_FUNCTIONS)

__all__ = [
    "Coalesce", "SparseSlice", "SparseTensorDenseAdd", "SparseTensorDenseMatmul", "SparseToDense", "coalesce",
    "coo2csr", "coo_add", "coo_concat", "csr2coo", "csr_add", "csr_div", "csr_mm", "csr_mul", "csr_mv",
    "csr_reduce_sum", "csr_softmax", "csr_to_coo", "csr_to_dense", "dense_to_sparse_coo", "dense_to_sparse_csr",
]  # fmt: skip
__all__ += [*_FUNCTIONS]


def dense_to_sparse_coo(tensor: Tensor) -> COOTensor:
    return COOTensor(tensor.nonzero().int(), tensor[tensor != 0], tensor.shape)


def dense_to_sparse_csr(tensor: Tensor) -> CSRTensor:
    return dense_to_sparse_coo(tensor).to_csr()


def csr_to_coo(tensor: CSRTensor) -> COOTensor:
    return tensor.to_coo()


def csr_to_dense(csr_tensor: CSRTensor) -> Tensor:
    return csr_tensor.to_dense()


def coo_add(x1: COOTensor, x2: COOTensor, thresh: Tensor) -> COOTensor:
    return x1.add(x2, thresh)


def coo_concat(sp_input: Sequence[Any], concat_dim: int = 0) -> COOTensor:
    parts = [COOTensor(*part) if isinstance(part, tuple) else part for part in sp_input]
    *starts, length = itertools.accumulate((part.shape[concat_dim] for part in parts), initial=0)
    shape, moved = list(parts[0].shape), []
    shape[concat_dim] = length
    for part, start in zip(parts, starts, strict=True):
        moved.append(COOTensor(part.indices.clone(), part.values, shape))
        moved[-1].indices[:, concat_dim] += start
    return joined(moved, shape).coalesce()


def csr_add(a: CSRTensor, b: CSRTensor, alpha: Tensor, beta: Tensor) -> CSRTensor:
    return a.add(b, alpha, beta)


def csr_mul(x: CSRTensor, y: Tensor) -> Any:
    return x * y


def csr_div(x: CSRTensor, y: Tensor) -> Any:
    return x / y


def csr_mv(csr_tensor: CSRTensor, dense: Tensor) -> Tensor:
    return csr_tensor.mv(dense)


def _transposed(x: CSRTensor, is_transposed: bool, is_adjoint: bool) -> CSRTensor:
    if not (is_transposed or is_adjoint):
        return x
    return COOTensor(x.to_coo().indices.flip(1), x.values.conj() if is_adjoint else x.values, x.shape[::-1]).to_csr()


def csr_mm(
    a: CSRTensor, b: CSRTensor, trans_a: bool = False, trans_b: bool = False, adjoint_a: bool = False,
    adjoint_b: bool = False,
) -> Any:  # fmt: skip
    return _transposed(a, trans_a, adjoint_a).mm(_transposed(b, trans_b, adjoint_b))


def csr_reduce_sum(csr_tensor: CSRTensor, axis: int) -> Tensor:
    return csr_tensor.sum(axis)


def csr_softmax(logits: CSRTensor, dtype: torch.dtype) -> CSRTensor:
    rows, values = logits.rows().long(), logits.values.to(dtype)
    powers = (values - _math.unsorted_segment_max(values.detach(), rows, logits.shape[0])[rows]).exp()
    return logits.with_values(powers / _math.unsorted_segment_sum(powers, rows, logits.shape[0])[rows])


def coalesce(x_indices: Tensor, x_values: Tensor, x_shape: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    merged = COOTensor(x_indices.T, x_values, as_ints(x_shape)).coalesce()
    return merged.indices.T, merged.values, x_shape.clone()


@configured
def SparseToDense(indices: Tensor, values: Tensor, sparse_shape: Any) -> Tensor:
    return values.new_zeros(as_ints(sparse_shape)).index_put(indices.long().unbind(1), values)


@configured
def SparseTensorDenseAdd(x1_indices: Tensor, x1_values: Tensor, x1_shape: Any, x2: Tensor) -> Any:
    if as_ints(x1_shape) != x2.shape:
        raise ValueError(f"Shapes {as_ints(x1_shape)} and {tuple(x2.shape)} cannot be added")
    return COOTensor(x1_indices, x1_values, x2.shape) + x2


@configured
def SparseTensorDenseMatmul(
    indices: Tensor,
    values: Tensor,
    sparse_shape: Any,
    dense: Tensor,
    *,
    adjoint_st: bool = False,
    adjoint_dt: bool = False,
) -> Tensor:
    matrix = _transposed(COOTensor(indices, values, as_ints(sparse_shape)).to_csr(), False, adjoint_st)
    return matrix.mv(dense.mH if adjoint_dt else dense)


@configured
def SparseSlice(indices: Tensor, values: Tensor, shape: Tensor, start: Tensor, size: Tensor) -> tuple[Tensor, ...]:
    is_inside = ((indices >= start) & (indices < start + size)).all(1)
    return indices[is_inside] - start, values[is_inside], torch.minimum(shape - start, size).clamp(min=0)


Coalesce = primitive("Coalesce", coalesce)

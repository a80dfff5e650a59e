"""The methods that few programs use. They are imported when one is first asked for."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .. import ops
from .._base.generators import on_device
from .._state.indexing import assign_at
from .._state.records import current
from .._state.shards import readable, whole
from .._state.tensors import as_tensor
from ..ops._arrays._arguments import Scalar, as_number, unpack_ints
from ..ops._math._operands import same_as
from ._arrays._filling import _blank
from ._arrays._shared import as_in_torch
from ._dispatch import tensor_method

# The functions whose first argument is the receiver.
_FUNCTIONS = same_as(
    ops,
    """adjoint angle bitwise_left_shift cholesky_inverse cholesky_solve col2im diagonal_scatter eigvals fills fold
    gcd geqrf hardshrink heaviside i0 igamma igammac imag inplace_update invert isreal lcm ldexp log_matrix_determinant
    logaddexp2 lstsq lu_solve matrix_determinant msort mvlgamma nanmedian nanquantile nextafter orgqr ormqr positive
    quantile random_categorical real select_scatter sgn slice_scatter soft_shrink svd unfold unique_with_pad
    unsorted_segment_max unsorted_segment_min unsorted_segment_prod""",
) | {"to_coo": ops.dense_to_sparse_coo, "to_csr": ops.dense_to_sparse_csr}
_SHARED = """data_ptr is_pinned is_shared is_signed kthvalue pin_memory requires_grad_ set_ storage storage_offset
untyped_storage"""
# Each gives the new values of a copy. torch takes only 64-bit indices.
_IN_PLACE: dict[str, Callable[..., Tensor]] = {
    **same_as(Tensor, "addmm_ fill_diagonal_ masked_scatter_ sign_"),
    "index_copy_": lambda x, dim, index, tensor: x.index_copy_(dim, index.long(), tensor),
    "index_fill_": lambda x, dim, index, value: x.index_fill_(dim, index.long(), value),
    "index_put_": lambda x, indices, *args, **kwargs: x.index_put_(tuple(indices), *args, **kwargs),
    "put_": lambda x, index, *args, **kwargs: x.put_(index.long(), *args, **kwargs),
    "scatter_add_": lambda x, dim, index, src: x.scatter_add_(dim, index.long(), src),
}


def _in_place(name: str, change: Callable[..., Tensor]) -> Callable[..., Any]:
    def update(self: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        return assign_at(self, ..., change(readable(self).clone(), *args, **kwargs))

    return tensor_method(update, name)


globals().update({name: tensor_method(function, name) for name, function in _FUNCTIONS.items()})
globals().update({name: as_in_torch(name) for name in _SHARED.split()})
globals().update({name: _in_place(name, change) for name, change in _IN_PLACE.items()})

__all__ = [
    "addr", "approximate_equal", "bernoulli", "bernoulli_", "bitwise_right_shift", "cauchy", "choose", "exponential_",
    "fill_diagonal", "get_bytes", "index_put", "itemset", "log_normal", "qr", "random_", "searchsorted",
    "set_const_arg", "sum_to_size", "triangular_solve",
]  # fmt: skip
__all__ += [*_FUNCTIONS, *_SHARED.split(), *_IN_PLACE]


@tensor_method
def addr(self: Tensor, vec1: Tensor, vec2: Tensor, beta: float = 1, alpha: float = 1) -> Tensor:
    return ops.addr(self, vec1, vec2, beta=beta, alpha=alpha)


@tensor_method
def approximate_equal(self: Tensor, other: Tensor, tolerance: float = 1e-5) -> Tensor:
    """MindSpore compares whatever is not float32 in float16."""
    x, y = (each if each.dtype == torch.float32 else each.half() for each in (self, other))
    return (x - y).abs() < tolerance


@tensor_method
def bitwise_right_shift(self: Tensor, other: Scalar) -> Tensor:
    return self >> as_tensor(other, self).to(self.dtype)


@tensor_method
def choose(self: Tensor, choices: Tensor | Sequence[Any], mode: str = "clip") -> Tensor:
    if mode not in ("clip", "wrap", "raise"):
        raise ValueError(f"mode is 'clip', 'wrap' or 'raise', not {mode!r}")
    index, *options = torch.broadcast_tensors(self.long(), *(as_tensor(choice, self) for choice in choices))
    if mode != "raise":
        index = index % len(options) if mode == "wrap" else index.clamp(0, len(options) - 1)
    return torch.stack(options).gather(0, index[None])[0]


@tensor_method
def fill_diagonal(self: Tensor, fill_value: float, wrap: bool = False) -> Any:
    return ops.FillDiagonal(fill_value, wrap)(self)


@tensor_method
def index_put(self: Tensor, indices: Sequence[Tensor], values: Tensor, accumulate: bool = False) -> Tensor:
    return self.index_put(tuple(indices), values, accumulate)


@tensor_method
def itemset(self: Tensor, *args: Any) -> Tensor:
    """A new tensor, where NumPy's method works in place."""
    *place, value = args
    if len(place) > 1 or not (place or self.numel() == 1):
        raise ValueError("itemset takes a value, after one index unless there is only one element")
    index, result = place[0] if place else 0, self.clone(memory_format=torch.contiguous_format)
    (result if isinstance(index, tuple) else result.view(-1))[index] = value
    return result


@tensor_method
def qr(self: Tensor, some: bool = True) -> tuple[Tensor, ...]:
    return ops.qr(self, "reduced" if some else "complete")


@tensor_method
def searchsorted(self: Tensor, v: Any, side: str = "left", sorter: Any = None) -> Tensor:
    order = None if sorter is None else as_tensor(sorter, self).long()
    return torch.searchsorted(self.contiguous(), as_tensor(v, self), side=side, sorter=order, out_int32=True)


@tensor_method
def sum_to_size(self: Tensor, *size: Any) -> Tensor:
    return self.sum_to_size(unpack_ints(size))


@tensor_method
def triangular_solve(
    self: Tensor, A: Tensor, upper: bool = True, transpose: bool = False, unitriangular: bool = False
) -> tuple[Tensor, Tensor]:
    matrix = A.mT if transpose else A
    solution = torch.linalg.solve_triangular(matrix, self, upper=upper != transpose, unitriangular=unitriangular)
    return solution, A.expand(*solution.shape[:-2], -1, -1).clone()


@tensor_method
def get_bytes(self: Tensor) -> bytes:
    return whole(current(self).detach()).reshape(-1).contiguous().view(torch.uint8).numpy(force=True).tobytes()


@tensor_method
def set_const_arg(self: Tensor, const_arg: bool = True) -> Tensor:
    """A hint for MindSpore's compiler."""
    return self


@tensor_method
def cauchy(self: Tensor, median: float = 0.0, sigma: float = 1.0) -> Tensor:
    return _blank(self).float().cauchy_(median, sigma).to(self.dtype)


@tensor_method
def log_normal(self: Tensor, mean: float = 1.0, std: float = 2.0) -> Tensor:
    return _blank(self).log_normal_(mean, std)


@tensor_method
def bernoulli(self: Tensor, *, generator: object = None) -> Tensor:
    return self.detach().bernoulli(generator=on_device(generator, self.device))


@tensor_method
def bernoulli_(self: Tensor, p: Any = 0.5, *, generator: object = None) -> Tensor:
    return assign_at(self, ..., _blank(self).bernoulli_(p, generator=on_device(generator, self.device)))


@tensor_method
def exponential_(self: Tensor, lambd: float = 1, *, generator: object = None) -> Tensor:
    return assign_at(self, ..., _blank(self).exponential_(lambd, generator=on_device(generator, self.device)))


@tensor_method
def random_(self: Tensor, from_: Any = 0, to: Any = None, *, generator: object = None) -> Tensor:
    drawn = _blank(self).random_(as_number(from_), as_number(to), generator=on_device(generator, self.device))
    return assign_at(self, ..., drawn)

"""Pick, replace and rearrange elements."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ..._state.constants import constant
from .. import _arrays, _math
from .._arrays._arguments import as_ints, as_number
from .._primitive import primitive
from ._configured import configured

__all__ = [
    "BatchToSpaceNDV2", "ConjugateTranspose", "DataFormatDimMap", "DataFormatVecPermute", "IndexFill", "IndexPut",
    "InplaceAdd", "InplaceIndexAdd", "InplaceSub", "InplaceUpdate", "InplaceUpdateV2", "InvertPermutation", "ListDiff",
    "MaskedScatter", "Padding", "ParallelConcat", "RaggedRange", "ScatterAddWithAxis", "SubAndFilter", "TensorToTuple",
    "UniqueConsecutive", "UniqueWithPad", "UnravelIndex", "combinations", "expand_as", "inplace_add",
    "inplace_index_add", "inplace_sub", "inplace_update", "move_to", "padding", "type_as", "unique_with_pad", "view_as",
]  # fmt: skip

Pair = tuple[Tensor, Tensor]


def _rows(indices: Any, x: Tensor) -> Tensor:
    return indices.reshape(-1).long() if isinstance(indices, Tensor) else constant(as_ints(indices), device=x.device)


def inplace_add(x: Tensor, v: Tensor, indices: Any) -> Tensor:
    """Despite their names, this and its two siblings give a new tensor. As in MindSpore, it has no gradient."""
    return x.index_put((_rows(indices, x),), v, accumulate=True).detach()


def inplace_sub(x: Tensor, v: Tensor, indices: Any) -> Tensor:
    return inplace_add(x, -v, indices)


def inplace_update(x: Tensor, v: Tensor, indices: Any) -> Tensor:
    return x.index_put((_rows(indices, x),), v).detach()


def inplace_index_add(var: Tensor, indices: Tensor, updates: Tensor, axis: int) -> Tensor:
    return _arrays.index_add(var, indices, updates, axis)


def combinations(input: Tensor, r: int = 2, with_replacement: bool = False) -> Tensor:
    return torch.combinations(input, r, with_replacement)


def padding(x: Tensor, pad_dim_size: int = 8) -> Tensor:
    if x.shape[-1] != 1:
        raise ValueError(f"The last axis must have length 1, but the shape is {tuple(x.shape)}")
    return torch.nn.functional.pad(x, (0, pad_dim_size - 1))


def unique_with_pad(x: Tensor, pad_num: int) -> Pair:
    values, places = _math.unique(x)
    return torch.nn.functional.pad(values, (0, len(x) - len(values)), value=pad_num), places


def expand_as(input: Tensor, other: Tensor) -> Tensor:
    return input.expand_as(other)


def view_as(input: Tensor, other: Tensor) -> Tensor:
    return input.reshape_as(other)


def type_as(input: Tensor, other: Tensor) -> Tensor:
    return input.to(other.dtype)


def move_to(input: Tensor, to: str = "CPU", blocking: bool = True) -> Tensor:
    moved: Tensor = _arrays.MoveTo()(input, to, blocking)
    return moved


@configured
def InplaceAdd(x: Tensor, input_v: Tensor, *, indices: Any) -> Tensor:
    return inplace_add(x, input_v, indices)


@configured
def InplaceSub(x: Tensor, input_v: Tensor, *, indices: Any) -> Tensor:
    return inplace_sub(x, input_v, indices)


@configured
def InplaceUpdate(x: Tensor, v: Tensor, *, indices: Any) -> Tensor:
    return inplace_update(x, v, indices)


@configured
def InplaceUpdateV2(x: Tensor, indices: Any, v: Tensor) -> Tensor:
    return inplace_update(x, v, indices)


@configured
def InplaceIndexAdd(var: Tensor, indices: Tensor, updates: Tensor, *, axis: int) -> Tensor:
    return inplace_index_add(var, indices, updates, axis)


@configured
def IndexFill(x: Tensor, dim: int | Tensor, index: Tensor, value: Tensor) -> Tensor:
    return _arrays.index_fill(x, as_number(dim), index, value)


@configured
def IndexPut(x1: Tensor, x2: Tensor, indices: Sequence[Tensor], *, accumulate: int = 0) -> Tensor:
    return x1.index_put(tuple(indices), x2, bool(accumulate))


@configured
def ScatterAddWithAxis(input_x: Tensor, indices: Tensor, updates: Tensor, *, axis: int = 0) -> Tensor:
    return _arrays.tensor_scatter_elements(input_x, indices, updates, axis, "add")


@configured
def InvertPermutation(input_x: Sequence[int]) -> tuple[int, ...]:
    if sorted(input_x) != list(range(len(input_x))):
        raise ValueError(f"{input_x} is no permutation")
    return tuple(sorted(range(len(input_x)), key=input_x.__getitem__))


@configured
def ConjugateTranspose(x: Tensor, perm: Sequence[int]) -> Tensor:
    return x.permute(as_ints(perm)).conj_physical()


@configured
def ParallelConcat(values: Sequence[Tensor]) -> Tensor:
    return torch.cat(list(values))


@configured
def DataFormatDimMap(input_x: Tensor, *, src_format: str = "NHWC", dst_format: str = "NCHW") -> Tensor:
    return constant([src_format.index(axis) for axis in dst_format], input_x.dtype, input_x.device)[input_x % 4]


@configured
def DataFormatVecPermute(input_x: Tensor, *, src_format: str = "NHWC", dst_format: str = "NCHW") -> Tensor:
    return torch.stack([input_x[src_format.index(axis)] for axis in dst_format])


@configured
def ListDiff(x: Tensor, y: Tensor, *, out_idx: torch.dtype = torch.int32) -> Pair:
    (kept,) = torch.where(torch.isin(x, y, invert=True))
    return x[kept], kept.to(out_idx)


@configured
def SubAndFilter(input_x: Tensor, max_num: int, offset: int) -> Pair:
    shifted = input_x - offset
    (kept,) = torch.where((shifted >= 0) & (shifted < max_num))
    return shifted[kept], kept.to(input_x.dtype)


@configured
def UniqueConsecutive(
    input: Tensor, *, return_inverse: bool = False, return_counts: bool = False, dim: int | None = None
) -> tuple[Tensor, ...]:
    values, places, counts = _math.unique_consecutive(input, True, True, dim)
    return values, places if return_inverse else places.new_zeros(0), counts if return_counts else counts[:0]


@configured
def UnravelIndex(indices: Tensor, dims: Tensor) -> Tensor:
    return torch.stack(torch.unravel_index(indices, as_ints(dims))).to(indices.dtype)


@configured
def RaggedRange(starts: Tensor, limits: Tensor, deltas: Tensor, *, Tsplits: torch.dtype) -> Pair:
    starts, limits, deltas = torch.broadcast_tensors(*torch.atleast_1d(starts, limits, deltas))
    lengths = ((limits - starts).double() / deltas).ceil().clamp(min=0).long()
    splits, rows = torch.nn.functional.pad(lengths.cumsum(0), (1, 0)), torch.repeat_interleave(lengths)
    steps = torch.arange(len(rows), device=rows.device) - splits[rows]
    return splits.to(Tsplits), (starts[rows] + steps * deltas[rows]).to(starts.dtype)


@configured
def BatchToSpaceNDV2(input_x: Tensor, block_shape: Tensor, crops: Tensor) -> Tensor:
    return _arrays.batch_to_space_nd(input_x, block_shape.tolist(), crops.tolist())


MaskedScatter = primitive("MaskedScatter", lambda input, mask, source: input.masked_scatter(mask, source))
TensorToTuple = primitive("TensorToTuple", lambda x: tuple(x.reshape(-1).tolist()))
UniqueWithPad = primitive("UniqueWithPad", unique_with_pad)


@configured
def Padding(x: Tensor, *, pad_dim_size: int = 8) -> Tensor:
    return padding(x, pad_dim_size)

"""Order statistics, counts, scans and reductions over sorted segments."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .. import _math
from .._arrays._arguments import as_ints, as_number
from .._math._operands import dims, is_integral
from .._primitive import Primitive, primitive
from ._configured import configured

__all__ = [
    "Bincount", "Bucketize", "Cdist", "ConfusionMatrix", "CountNonZero", "Cummax", "Cummin", "CumulativeLogsumexp",
    "EuclideanNorm", "Histogram", "HistogramFixedWidth", "LowerBound", "Median", "NthElement", "Pdist", "Quantile",
    "Renorm", "SearchSorted", "SegmentMax", "SegmentMean", "SegmentMin", "SegmentProd", "SegmentSum", "UpperBound",
    "msort", "nanmedian", "nanquantile", "quantile", "sparse_segment_mean", "trapz",
]  # fmt: skip

Pair = tuple[Tensor, Tensor]


def msort(input: Tensor) -> Tensor:
    return _math.sort(input, 0)[0]


def nanmedian(input: Tensor, axis: int = -1, keepdims: bool = False) -> Pair:
    values, indices = input.nanmedian(axis, keepdims)
    return values, indices


def quantile(input: Tensor, q: float | Tensor, axis: int | None = None, keepdims: bool = False) -> Tensor:
    return torch.quantile(input, q, axis, keepdims)


def nanquantile(input: Tensor, q: float | Tensor, axis: int | None = None, keepdims: bool = False) -> Tensor:
    return torch.nanquantile(input, q, axis, keepdims)


def trapz(y: Tensor, x: Tensor | None = None, *, dx: float = 1.0, dim: int = -1) -> Tensor:
    y = y if y.dtype in (torch.float16, torch.bfloat16) else y.float()
    return torch.trapezoid(y, dx=dx, dim=dim) if x is None else torch.trapezoid(y, x.float(), dim=dim)


@configured
def Median(
    x: Tensor, *, global_median: bool = False, axis: int = 0, keep_dims: bool = False, ignore_nan: bool = False
) -> Pair:
    if global_median:
        return x.nanmedian() if ignore_nan else x.median(), x.new_zeros((), dtype=torch.int64)
    return (nanmedian if ignore_nan else _math.median)(x, axis, keep_dims)


@configured
def Quantile(
    input: Tensor, q: float | Tensor, *, dim: int | None = None, keep_dims: bool = False, ignore_nan: bool = False
) -> Tensor:
    return (nanquantile if ignore_nan else quantile)(input, q, dim, keep_dims)


@configured
def NthElement(input: Tensor, n: int | Tensor, *, reverse: bool = False) -> Tensor:
    """Equal elements share the gradient."""
    value = input.detach().sort(descending=reverse).values[..., as_number(n), None]
    lowest = torch.iinfo(input.dtype).min if is_integral(input) else -torch.inf
    return input.masked_fill(input != value, lowest).amax(-1)


@configured
def SearchSorted(
    sorted_sequence: Tensor, values: Tensor, sorter: Tensor | None = None, *,
    dtype: torch.dtype = torch.int64, right: bool = False,
) -> Tensor:  # fmt: skip
    order = None if sorter is None else sorter.long()
    return torch.searchsorted(sorted_sequence.contiguous(), values.contiguous(), right=right, sorter=order).to(dtype)


@configured
def LowerBound(sorted_x: Tensor, values: Tensor, *, out_type: torch.dtype = torch.int32) -> Any:
    return SearchSorted(out_type)(sorted_x, values)


@configured
def UpperBound(sorted_x: Tensor, values: Tensor, *, out_type: torch.dtype = torch.int32) -> Any:
    return SearchSorted(out_type, right=True)(sorted_x, values)


@configured
def Bucketize(input: Tensor, *, boundaries: Sequence[float]) -> Tensor:
    return _math.bucketize(input, boundaries, right=True)


@configured
def Bincount(array: Tensor, size: Tensor, weights: Tensor) -> Tensor:
    """Values from `size` on are not counted, and no weights mean ones."""
    count, shares = as_number(size), weights.detach() if weights.numel() else weights.new_ones(array.shape)
    return weights.new_zeros(count + 1).index_add(0, array.flatten().clamp(max=count), shares.flatten())[:count]


@configured
def Histogram(x: Tensor, *, bins: int = 100, min: float = 0.0, max: float = 0.0) -> Tensor:
    return _math.histc(x.float(), bins, min, max).to(torch.int32 if is_integral(x) else torch.float32)


@configured
def HistogramFixedWidth(x: Tensor, range: Tensor, *, nbins: int, dtype: str = "int32") -> Tensor:
    low, high = range.double()
    bins: Tensor = ((x.flatten().double() - low) / (high - low) * nbins).clamp(0, nbins - 1).int()
    return bins.new_zeros(nbins).index_add(0, bins, torch.ones_like(bins)).to(getattr(torch, dtype))


@configured
def ConfusionMatrix(
    labels: Tensor, predictions: Tensor, weights: Tensor | None = None, *, num_classes: int, dtype: str = "int32"
) -> Tensor:
    counts = labels.new_zeros(num_classes, num_classes, dtype=getattr(torch, dtype))
    shares = counts.new_ones(()) if weights is None else weights.to(counts.dtype)
    return counts.index_put((labels.long(), predictions.long()), shares, accumulate=True)


@configured
def CountNonZero(x: Tensor, *, dims: int | Sequence[int] | None = None) -> Tensor:
    return _math.count_nonzero(x, dims, dtype=torch.int64)


@configured
def Cummax(input: Tensor, *, axis: int) -> Pair:
    return _math.cummax(input, axis)


@configured
def Cummin(input: Tensor, *, axis: int) -> Pair:
    return _math.cummin(input, axis)


@configured
def CumulativeLogsumexp(x: Tensor, axis: Tensor, *, exclusive: bool = False, reverse: bool = False) -> Tensor:
    (dim,) = as_ints(axis)
    totals = (x.flip(dim) if reverse else x).logcumsumexp(dim)
    if exclusive:
        start = torch.full_like(x.narrow(dim, 0, 1), torch.finfo(x.dtype).min)
        totals = torch.cat([start, totals.narrow(dim, 0, x.shape[dim] - 1)], dim)
    return totals.flip(dim) if reverse else totals


@configured
def EuclideanNorm(x: Tensor, axes: Tensor, *, keep_dims: bool = False) -> Tensor:
    norm: Tensor = torch.linalg.vector_norm(x.double() if is_integral(x) else x, 2, dims(x, axes), keep_dims)
    return norm.to(x.dtype)


@configured
def Cdist(x1: Tensor, x2: Tensor, *, p: float = 2.0) -> Tensor:
    return _math.cdist(x1, x2, p)


@configured
def Pdist(x: Tensor, *, p: float = 2.0) -> Tensor:
    return torch.pdist(x, p)


@configured
def Renorm(x: Tensor, *, p: float, dim: int, maxnorm: float) -> Tensor:
    return _math.renorm(x, p, dim, maxnorm)


def _by_segment(input_x: Tensor, segment_ids: Tensor, how: str) -> Tensor:
    """The numbers are sorted. A segment without rows gives 0, or 1 for a product."""
    if how == "mean" and is_integral(input_x):  # torch would round down
        return _by_segment(input_x.double(), segment_ids, how).to(input_x.dtype)
    index = segment_ids.long().reshape(-1, *[1] * (input_x.ndim - 1)).expand_as(input_x)
    empty = input_x.new_full((int(segment_ids[-1]) + 1, *input_x.shape[1:]), how == "prod")
    return empty.scatter_reduce(0, index, input_x, how, include_self=False)


def _segment_primitive(name: str, how: str) -> type[Primitive]:
    return primitive(name, lambda input_x, segment_ids: _by_segment(input_x, segment_ids, how))


def sparse_segment_mean(x: Tensor, indices: Tensor, segment_ids: Tensor) -> Tensor:
    return _by_segment(x[indices], segment_ids, "mean")


SegmentMax, SegmentMin = _segment_primitive("SegmentMax", "amax"), _segment_primitive("SegmentMin", "amin")
SegmentSum, SegmentProd = _segment_primitive("SegmentSum", "sum"), _segment_primitive("SegmentProd", "prod")
SegmentMean = _segment_primitive("SegmentMean", "mean")

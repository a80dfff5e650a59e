"""Reductions that skip NaN, weighted moments, and histograms."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import Tensor

from .. import methods, ops
from ..ops._math._operands import Axis, cast, dims
from ._creation import linspace
from ._dtypes import promoted
from ._math import _array, _DType, _floating

__all__ = [
    "average", "bincount", "corrcoef", "cov", "digitize", "histogram", "histogram2d", "histogram_bin_edges",
    "histogramdd", "nancumsum", "nanmax", "nanmean", "nanmin", "nanstd", "nansum", "nanvar", "ptp", "searchsorted",
]  # fmt: skip


def ptp(x: Tensor, axis: Axis = None, keepdims: bool = False) -> Any:
    return methods.ptp(x, axis, keepdims)


def _without_nan(a: Any, filler: float) -> Tensor:
    x = _array(a)
    return x.masked_fill(x.isnan(), filler) if x.is_floating_point() else x


def nanmax(a: Any, axis: Axis = None, dtype: _DType = None, keepdims: bool = False) -> Tensor:
    """As in MindSpore, nothing but NaN gives the lowest 64-bit integer."""
    return cast(ops.amax(_without_nan(a, -(2.0**63) if _array(a).itemsize > 2 else -math.inf), axis, keepdims), dtype)


def nanmin(a: Any, axis: Axis = None, dtype: _DType = None, keepdims: bool = False) -> Tensor:
    return cast(ops.amin(_without_nan(a, 2.0**63 if _array(a).itemsize > 2 else math.inf), axis, keepdims), dtype)


def nansum(a: Any, axis: Axis = None, dtype: _DType = None, keepdims: bool = False) -> Tensor:
    x = _without_nan(a, 0)
    return x.sum(dims(x, axis), keepdims).to(dtype or x.dtype)


def nancumsum(a: Tensor, axis: int | None = None, dtype: _DType = None) -> Any:
    return methods.cumsum(_without_nan(a, 0), axis, dtype)


def nanmean(a: Any, axis: Axis = None, dtype: _DType = None, keepdims: bool = False) -> Tensor:
    x = _floating(_array(a))
    return x.nanmean(dims(x, axis), keepdims).to(dtype or torch.promote_types(x.dtype, torch.float32))


def nanvar(a: Any, axis: Axis = None, dtype: _DType = None, ddof: int = 0, keepdims: bool = False) -> Tensor:
    x = _floating(_array(a))
    axes, is_nan = dims(x, axis), x.isnan()
    squares = (x - x.nanmean(axes, keepdim=True)).masked_fill(is_nan, 0).square()
    return (squares.sum(axes, keepdims) / ((~is_nan).sum(axes, keepdims) - ddof)).to(dtype or torch.float32)


def nanstd(a: Any, axis: Axis = None, dtype: _DType = None, ddof: int = 0, keepdims: bool = False) -> Tensor:
    return nanvar(a, axis, None, ddof, keepdims).sqrt().to(dtype or torch.float32)


def average(x: Tensor, axis: Axis = None, weights: Tensor | None = None, returned: bool = False) -> Any:
    axes = dims(x, axis)
    if weights is None:
        mean = ops.mean(x, axes)
        return (mean, torch.full_like(mean, math.prod(x.shape[each] for each in axes))) if returned else mean
    if weights.shape != x.shape:
        if not isinstance(axis, int) or weights.shape != (x.shape[axis],):
            raise ValueError("Weights of another shape than the tensor's need one axis, and its length")
        weights = weights.reshape(-1, *[1] * (x.ndim - 1 - axis % x.ndim)).expand_as(x)
    total = weights.sum(axes, dtype=weights.dtype)
    mean = ops.tensor_div((products := x * weights).sum(axes, dtype=products.dtype), total)
    return (mean, total) if returned else mean


def cov(
    m: Any, y: Any = None, rowvar: bool = True, bias: bool = False, ddof: int | None = None, fweights: Any = None,
    aweights: Any = None, dtype: _DType = None,
) -> Tensor:  # fmt: skip
    parts = [torch.atleast_2d(_array(each, m).float()) for each in (m, y) if each is not None]
    rows = torch.cat([part if rowvar or len(part) == 1 else part.T for part in parts])
    counts = None if fweights is None else _array(fweights, rows).long()
    shares = None if aweights is None else _array(aweights, rows).float()
    return cast(rows.cov(correction=int(not bias) if ddof is None else ddof, fweights=counts, aweights=shares), dtype)


def corrcoef(x: Any, y: Any = None, rowvar: bool = True, dtype: _DType = None) -> Tensor:
    covariance = cov(x, y, rowvar)
    if not covariance.ndim:
        return covariance / covariance
    spreads = covariance.diag().sqrt()
    return cast((covariance / spreads / spreads[:, None]).clamp(-1, 1), dtype)


def searchsorted(a: Any, v: Any, side: str = "left", sorter: Any = None) -> Tensor:
    edges, values = (x.contiguous() for x in promoted(_array(a, v), _array(v, a)))
    order = None if sorter is None else _array(sorter, edges).long()
    return torch.searchsorted(edges, values, side=side, sorter=order, out_int32=True)


def digitize(x: Any, bins: Any, right: bool = False) -> Tensor:
    edges, side = _array(bins, x), "left" if right else "right"
    rising, falling = searchsorted(edges, x, side), len(edges) - searchsorted(edges.flip(0), x, side)
    return torch.where((edges[:1] <= edges[-1:]).all(), rising, falling)


def bincount(x: Any, weights: Any = None, minlength: int = 0, length: int | None = None) -> Tensor:
    """Negative values count as 0."""
    bins = _array(x, weights).clamp(min=0)
    length = max(int(bins.max()) + 1, minlength) if length is None else length
    shares = torch.ones_like(bins) if weights is None else _array(weights, bins)
    return torch.zeros(length + 1, device=bins.device).index_add(0, bins.clamp(max=length), shares.float())[:length]


def histogram_bin_edges(a: Any, bins: Any = 10, range: Any = None, weights: Any = None) -> Tensor:
    x = _array(a).float()
    if not isinstance(bins, int):
        return _array(bins, x)
    low, high = (x.min(), x.max()) if range is None else (_array(limit, x) for limit in range)
    margin = (low == high) / 2
    edges: Tensor = linspace(low - margin, high + margin, bins + 1)
    return edges


def histogramdd(sample: Any, bins: Any = 10, range: Any = None, weights: Any = None, density: bool = False) -> Any:
    columns = list(map(_array, sample)) if isinstance(sample, tuple | list) else list(sample.unbind(1))
    each_bins = [bins] * len(columns) if isinstance(bins, int) else bins
    edges = [
        histogram_bin_edges(*each) for each in zip(columns, each_bins, range or [None] * len(columns), strict=True)
    ]
    # Each axis has a further bin at both ends, for what lies outside. The last edge belongs inside.
    cells, shape = torch.zeros_like(columns[0], dtype=torch.int64), [len(each) + 1 for each in edges]
    for column, its_edges, size in zip(columns, edges, shape, strict=True):
        cells = cells * size + searchsorted(its_edges, column, "right") - (column == its_edges[-1]).int()
    counts = bincount(cells, weights, length=math.prod(shape)).reshape(shape)[(slice(1, -1),) * len(shape)]
    if density:
        counts = counts / counts.sum() / math.prod(torch.meshgrid([each.diff() for each in edges], indexing="ij"))
    return counts, edges


def histogram(a: Any, bins: Any = 10, range: Any = None, weights: Any = None, density: bool = False) -> Any:
    shares = None if weights is None else _array(weights, a).flatten()
    counts, (edges,) = histogramdd([_array(a).flatten()], [bins], [range], shares, density)
    return counts, edges


def histogram2d(x: Any, y: Any, bins: Any = 10, range: Any = None, weights: Any = None, density: bool = False) -> Any:
    counts, edges = histogramdd((x, y), bins, range, weights, density)
    return counts, *edges

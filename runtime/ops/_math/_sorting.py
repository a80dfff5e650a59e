"""Sorting, selection and counting."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from .._primitive import Primitive, primitive

__all__ = [
    "InTopK", "Sort", "TopK", "Unique", "argsort", "bincount", "intopk", "searchsorted", "sort", "top_k", "topk",
    "unique", "unique_consecutive",
]  # fmt: skip

Pair = tuple[Tensor, Tensor]


def sort(input_x: Tensor, axis: int = -1, descending: bool = False) -> Pair:
    values, indices = input_x.sort(dim=axis, descending=descending, stable=True)
    return values, indices.int()


def argsort(input: Tensor, axis: int = -1, descending: bool = False) -> Tensor:
    return sort(input, axis, descending)[1]


def topk(input: Tensor, k: int, dim: int | None = None, largest: bool = True, sorted: bool = True) -> Pair:
    """Always sorted, and the first of equal elements wins. `torch.topk` breaks ties otherwise on each device."""
    dim = -1 if dim is None else dim
    indices = input.detach().argsort(dim=dim, descending=largest, stable=True).narrow(dim, 0, k)
    return input.gather(dim, indices), indices.int()


def top_k(input_x: Tensor, k: int, sorted: bool = True) -> Pair:
    return topk(input_x, k, sorted=sorted)


def intopk(x1: Tensor, x2: Tensor, k: int) -> Tensor:
    """Classes that tie at the boundary all count as inside."""
    return (x1 > x1.gather(1, x2.long().unsqueeze(1))).sum(1) < k


def unique(input: Tensor) -> Pair:
    """The distinct values in order of first appearance, and each element's place among them."""
    flat = input.flatten()
    values, groups = flat.detach().unique(return_inverse=True)
    positions = torch.arange(len(flat), device=flat.device)
    first, order = groups.new_full(values.shape, len(flat)).scatter_reduce(0, groups, positions, "amin").sort()
    places = order.argsort()[groups].reshape(input.shape)
    return flat[first], places if input.dtype == torch.int64 else places.int()


def unique_consecutive(
    input: Tensor, return_inverse: bool = False, return_counts: bool = False, dim: int | None = None
) -> Any:
    return input.detach().unique_consecutive(return_inverse, return_counts, dim)


def bincount(input: Tensor, weights: Tensor | None = None, minlength: int = 0) -> Tensor:
    return input.bincount(weights, minlength).float()


class Sort(Primitive):
    def __init__(self, axis: int = -1, descending: bool = False) -> None:
        self.axis, self.descending = axis, descending

    def forward(self, x: Tensor) -> Pair:
        return sort(x, self.axis, self.descending)


class TopK(Primitive):
    def __init__(self, sorted: bool = True) -> None:
        self.sorted = sorted

    def forward(self, input_x: Tensor, k: int) -> Pair:
        return top_k(input_x, k, self.sorted)


class InTopK(Primitive):
    def __init__(self, k: int) -> None:
        self.k = k

    def forward(self, x1: Tensor, x2: Tensor) -> Tensor:
        return intopk(x1, x2, self.k)


searchsorted = torch.searchsorted
Unique = primitive("Unique", unique)

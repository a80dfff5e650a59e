"""Subscripts, and reads at indices."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F

from ..cuts import Label, Labels
from ..signatures import Operand, Part, Signature, rule

Pick = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]


def _lookup(table: Operand, dim: int, indices: Operand, result: Labels, pick: Pick) -> Signature:
    """With the table split along `dim`, each rank picks the entries that it has and gives zeros for the others."""
    if not table.tensor.is_floating_point():
        table.name(None if index == dim else label for index, label in enumerate(table.labels))
    rows = table.labels[dim]

    def local(part: Part) -> Any:
        if part.count(rows) == 1:
            return part.plainly()
        size, wanted = table.shape[dim] // part.count(rows), part(indices)
        torch._assert_async(((wanted >= -table.shape[dim]) & (wanted < table.shape[dim])).all(), "index out of range")
        own = wanted % table.shape[dim] - part.index(rows) * size
        picked, is_here = pick(part(table), own.clamp(0, size - 1)), (own >= 0) & (own < size)
        after = len(result) - dim - indices.ndim
        return torch.where(is_here.reshape(*is_here.shape, *[1] * after), picked, 0)

    return Signature(result, local=local, is_heavy=True)


def _index_labels(indices: Operand) -> Labels:
    return indices.name(("index", dim) for dim in range(indices.ndim))


def _along(table: Operand, dim: int, indices: Operand) -> Signature:
    labels, dim = table.name_all_but(), dim % table.ndim
    result = (*labels[:dim], *_index_labels(indices), *labels[dim + 1 :])
    return _lookup(table, dim, indices, result, lambda part, own: part[(slice(None),) * dim + (own,)])


@rule("index_select")
def index_select(input: Operand, dim: int, index: Operand) -> Signature | None:
    return _along(input, dim, index) if index.ndim == 1 else None


@rule("embedding")
def embedding(
    input: Operand, weight: Operand, padding_idx: int | None = None, max_norm: float | None = None, **options: Any
) -> Signature | None:
    if max_norm is not None or options.get("scale_grad_by_freq") or options.get("sparse"):
        return None
    weight.name((0 if padding_idx is None else None, 1))
    return _lookup(weight, 0, input, (*_index_labels(input), 1), lambda part, own: F.embedding(own, part))


@rule("gather take_along_dim")
def gather(input: Operand, first: Any, second: Any) -> Signature | None:
    dim, index = (second, first) if isinstance(first, Operand) else (first, second)
    others = [each for each in range(input.ndim) if input.shape[each] != index.shape[each]]
    input.name_all_but([dim, *others])
    return Signature(index.name_all_but([dim, *others]))


def _spelled_out(key: Any, ndim: int) -> list[Any] | None:
    """One item for each dimension, and None for each new one. Only plain items and one integer tensor are known."""
    items = list(key) if isinstance(key, tuple) else [key]
    tensors = [item for item in items if isinstance(item, Operand)]
    if not all(type(item) in (int, slice, Operand) or item is None or item is ... for item in items):
        return None
    if tensors and (len(tensors) > 1 or tensors[0].tensor.dtype not in (torch.int32, torch.int64)):
        return None
    at = next((index for index, item in enumerate(items) if item is ...), len(items))
    rest = ndim - sum(item is not None and item is not ... for item in items)
    return [*items[:at], *[slice(None)] * rest, *items[at + 1 :]]


def _sliced(input: Operand, items: list[Any]) -> Labels:
    """Name the dimensions that the items take whole, and give the labels of the result."""
    dims, labels, result = iter(enumerate(input.shape)), list[Label](), list[Label]()
    for item in items:
        if item is None:
            result.append(None)
            continue
        dim, size = next(dims, (0, -1))
        labels.append(dim if isinstance(item, slice) and item.indices(size) == (0, size, 1) else None)
        result += labels[-1:] if isinstance(item, slice) else []
    input.name(labels)
    return tuple(result)


@rule("__getitem__")
def read(input: Operand, key: Any) -> Signature | None:
    items = _spelled_out(key, input.ndim)
    if items is None:
        return None
    tensors = [(dim, item) for dim, item in enumerate(items) if isinstance(item, Operand)]
    if not tensors:
        return Signature(_sliced(input, items))
    is_plain_lookup = sum(item == slice(None) for item in items) == len(items) - 1 == input.ndim - 1
    return _along(input, *tensors[0]) if is_plain_lookup else None


@rule("__setitem__")
def write(input: Operand, key: Any, value: Any) -> Signature | None:
    items = _spelled_out(key, input.ndim)
    if items is None or any(isinstance(item, Operand) for item in items):
        return None
    written = _sliced(input, items)
    if isinstance(value, Operand):
        value.broadcast_to(written)
    return Signature(input.labels) if isinstance(value, Operand | int | float) else None


@rule("one_hot")
def one_hot(input: Operand, num_classes: int = -1) -> Signature | None:
    return Signature((*input.name_all_but(), None)) if num_classes > 0 else None

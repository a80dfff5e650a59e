"""Functions that rearrange, join or cut tensors."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any

import torch

from ..cuts import Label, Labels
from ..signatures import Operand, Part, Signature, dims_of, rule, sizes_in


def _reshaped(input: Operand, shape: Sequence[int]) -> Signature | None:
    """Dimensions that merge or divide form a group, and only the outermost of a group can stay split."""
    count = math.prod(input.shape)
    shape = [count // max(-math.prod(shape), 1) if size == -1 else size for size in shape]
    if count == 0 or math.prod(shape) != count:
        return None

    def offsets(sizes: Sequence[int]) -> list[int | None]:
        before = itertools.accumulate(sizes, int.__mul__, initial=1)
        return [offset if size > 1 else None for size, offset in zip(sizes, before, strict=False)]

    common = set(offsets(input.shape)) & set(offsets(shape))
    input.name(offset if offset in common else None for offset in offsets(input.shape))
    result = tuple(offset if offset in common else None for offset in offsets(shape))

    def local(part: Part) -> torch.Tensor:
        return part(input).reshape([size // part.count(label) for size, label in zip(shape, result, strict=True)])

    limits: dict[Label, int] = {label: size for label, size in zip(result, shape, strict=True) if label is not None}
    return Signature(result, local=local, limits=limits)


@rule("reshape view")
def reshape(input: Operand, *sizes: Any, shape: Any = None) -> Signature | None:
    return _reshaped(input, sizes_in(sizes or (shape,)))


def _like_reshape(function: Any) -> Any:
    """The shape of the result is asked of a tensor without memory."""

    def by_shape(input: Operand, *args: Any, **kwargs: Any) -> Signature | None:
        return _reshaped(input, function(torch.empty(input.shape, device="meta"), *args, **kwargs).shape)

    return by_shape


for _name in ("flatten", "ravel", "squeeze", "unflatten", "unsqueeze"):
    rule(_name)(_like_reshape(getattr(torch.Tensor, _name)))


@rule("permute")
def permute(input: Operand, *order: Any, dims: Any = None) -> Signature:
    input.name_all_but()
    return Signature(tuple(dim % input.ndim for dim in sizes_in(order or (dims,))))


@rule("transpose swapaxes swapdims mT")
def transpose(input: Operand, dim0: int = -2, dim1: int = -1) -> Signature:
    labels = list(input.name_all_but())
    labels[dim0], labels[dim1] = labels[dim1], labels[dim0]
    return Signature(tuple(labels))


@rule("t T")
def reverse_dims(input: Operand) -> Signature:
    return Signature(input.name_all_but()[::-1])


@rule("movedim moveaxis")
def movedim(input: Operand, source: Any, destination: Any) -> Signature:
    placed = dict(zip(dims_of(destination, input.ndim), dims_of(source, input.ndim), strict=True))
    others = (label for label in input.name_all_but() if label not in placed.values())
    return Signature(tuple(placed[dim] if dim in placed else next(others) for dim in range(input.ndim)))


@rule("expand broadcast_to")
def expand(input: Operand, *sizes: Any, size: Any = None) -> Signature:
    shape = sizes_in(sizes or (size,))
    input.name_all_but()
    result = (None,) * (len(shape) - input.ndim) + input.labels
    kept = [size if label is None else -1 for size, label in zip(shape, result, strict=True)]
    if any(new not in (-1, old) for new, old in zip(shape[::-1], input.shape[::-1], strict=False) if old != 1):
        raise ValueError(shape)
    return Signature(result, local=lambda part: part(input).expand(kept))


@rule("tile repeat")
def tile(input: Operand, *counts: Any, dims: Any = None) -> Signature:
    repeats = sizes_in(counts or (dims,))
    input.name_all_but(-1 - index for index, count in enumerate(repeats[::-1][: input.ndim]) if count != 1)
    return Signature((None,) * (len(repeats) - input.ndim) + input.labels)


@rule("repeat_interleave")
def repeat_interleave(input: Operand, repeats: int, dim: int) -> Signature | None:
    return Signature(input.name_all_but([dim] if input.shape[dim] == 1 else [])) if isinstance(repeats, int) else None


@rule("cat concat concatenate")
def cat(tensors: Sequence[Operand], dim: int = 0) -> Signature | None:
    labels = {each.name_all_but([dim]) for each in tensors}
    return Signature(labels.pop()) if len(labels) == 1 else None


@rule("stack")
def stack(tensors: Sequence[Operand], dim: int = 0) -> Signature:
    (labels,) = {each.name_all_but() for each in tensors}
    dim %= len(labels) + 1
    return Signature((*labels[:dim], None, *labels[dim:]))


@rule("split split_with_sizes chunk tensor_split")
def split(input: Operand, sizes: Any, dim: int = 0) -> Signature:
    return Signature(input.name_all_but([dim]))


def without(labels: Labels, dims: Sequence[int]) -> Labels:
    return tuple(label for dim, label in enumerate(labels) if dim not in dims)


@rule("unbind select")
def unbind(input: Operand, dim: int = 0, index: int = 0) -> Signature:
    return Signature(without(input.name_all_but([dim]), dims_of(dim, input.ndim)))


@rule("narrow")
def narrow(input: Operand, dim: int, start: int, length: int) -> Signature:
    if start == 0 and length == input.shape[dim]:
        return Signature(input.name_all_but(), local=lambda part: part(input))
    return Signature(input.name_all_but([dim]))


@rule("flip")
def flip(input: Operand, *order: Any, dims: Any = None) -> Signature:
    return Signature(input.name_all_but(sizes_in(order or (dims,))))


@rule("roll")
def roll(input: Operand, shifts: Any, dims: Any = None) -> Signature:
    return Signature(input.name_all_but(dims_of(dims, input.ndim)))


@rule("tril triu")
def triangle(input: Operand, diagonal: int = 0) -> Signature:
    return Signature(input.name_all_but([-2, -1]))


@rule("pad")
def pad(input: Operand, pad: Sequence[int], mode: str = "constant", value: float | None = None) -> Signature:
    return Signature(input.name_all_but(-1 - index // 2 for index, amount in enumerate(pad) if amount))

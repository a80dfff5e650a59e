"""Transforms for columns of any kind."""

from __future__ import annotations

import enum
import operator as operators
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from .._rows import Array, numpy_type, pad_end
from ._base import Transform

__all__ = ["Concatenate", "Duplicate", "Fill", "Mask", "OneHot", "PadEnd", "Relational", "Slice", "TypeCast"]


class TypeCast(Transform):
    def __init__(self, data_type: Any) -> None:
        self.data_type = numpy_type(data_type)

    def _on_arrays(self, array: Array) -> Array:
        return array.astype(self.data_type)


class OneHot(Transform):
    def __init__(self, num_classes: int, smoothing_rate: float = 0.0) -> None:
        self.num_classes, self.smoothing_rate = num_classes, smoothing_rate

    def _on_arrays(self, labels: Array) -> Array:
        if labels.dtype.kind not in "iu" or labels.min() < 0 or labels.max() >= self.num_classes:
            raise RuntimeError(f"OneHot needs integer labels in [0, {self.num_classes}), not {labels!r}")
        hot: Array = (labels.squeeze()[..., None] == np.arange(self.num_classes)).astype(labels.dtype)
        return hot * (1 - self.smoothing_rate) + self.smoothing_rate / self.num_classes if self.smoothing_rate else hot


class Duplicate(Transform):
    def _on_arrays(self, array: Array) -> tuple[Array, Array]:
        return array, array.copy()


class Fill(Transform):
    def __init__(self, fill_value: Any) -> None:
        self.fill_value = fill_value

    def _on_arrays(self, array: Array) -> Array:
        return np.full(array.shape, self.fill_value, None if array.dtype.kind in "SU" else array.dtype)


class PadEnd(Transform):
    def __init__(self, pad_shape: Sequence[int | None], pad_value: Any = None) -> None:
        self.pad_shape, self.pad_value = pad_shape, pad_value

    def _on_arrays(self, array: Array) -> Array:
        return array if array.ndim == 0 else pad_end(array, self.pad_shape, self.pad_value)


class Concatenate(Transform):
    def __init__(self, axis: int = 0, prepend: Array | None = None, append: Array | None = None) -> None:
        if axis not in (0, -1):
            raise ValueError("Concatenate joins vectors, so its axis is 0 or -1")
        self.prepend, self.append = prepend, append

    def _on_arrays(self, *arrays: Array) -> Array:
        return np.concatenate([each for each in (self.prepend, *arrays, self.append) if each is not None])


class Slice(Transform):
    """One entry for each axis. An integer keeps its axis."""

    def __init__(self, *slices: Any) -> None:
        self.slices = [
            [each] if isinstance(each, int) else slice(None) if each in (None, ...) else each for each in slices
        ]

    def _on_arrays(self, array: Array) -> Array:
        for axis, index in enumerate(self.slices):
            array = array[(*[slice(None)] * axis, index)]
        return array.copy()


class Relational(enum.IntEnum):
    EQ, NE, GT, GE, LT, LE = range(6)


class Mask(Transform):
    def __init__(self, operator: Relational, constant: Any, dtype: torch.dtype = torch.bool) -> None:
        self.compare, self.constant, self.dtype = getattr(operators, operator.name.lower()), constant, numpy_type(dtype)

    def _on_arrays(self, array: Array) -> Array:
        constant = self.constant if array.dtype.kind in "SU" else np.array(self.constant).astype(array.dtype)
        return np.asarray(self.compare(array, constant), self.dtype)

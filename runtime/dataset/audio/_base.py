"""What the audio transforms share."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._rows import Array
from ..transforms._base import Transform


class AudioTransform(Transform):
    """A subclass is a dataclass of its settings. It computes in double precision, which only float64 inputs keep."""

    _least_rank = 1
    _is_costly = True

    def _apply(self, x: Array) -> Any:
        raise NotImplementedError

    def _on_arrays(self, x: Array) -> Any:
        if x.dtype.kind not in "biuf" or x.ndim < self._least_rank:
            raise RuntimeError(
                f"{type(self).__name__} takes numbers with {self._least_rank} or more axes, not {x.dtype} {x.shape}"
            )
        dtype, result = np.float64 if x.dtype == np.float64 else np.float32, self._apply(x.astype(np.float64))
        if isinstance(result, tuple):
            return tuple(each.astype(dtype, order="C") for each in result)
        return result.astype(dtype if result.dtype.kind == "f" else np.int32, order="C")


def as_complex(pairs: Array) -> Array:
    if pairs.shape[-1] != 2:
        raise RuntimeError(f"Complex numbers need a last axis of two, not the shape {pairs.shape}")
    joined: Array = pairs[..., 0] + 1j * pairs[..., 1]
    return joined


def as_pairs(numbers: Array) -> Array:
    return np.stack([numbers.real, numbers.imag], -1)


def padded(x: Array, before: int, after: int, mode: Any = "constant") -> Array:
    return np.pad(x, [(0, 0)] * (x.ndim - 1) + [(before, after)], mode)


def frames(x: Array, width: int, step: int = 1) -> Array:
    return np.lib.stride_tricks.sliding_window_view(x, width, -1)[..., ::step, :]

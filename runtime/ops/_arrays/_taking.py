"""`numpy.take`, which is also a tensor's method."""

from __future__ import annotations

from typing import Any

import torch

from ..._state.tensors import as_tensor
from ._arguments import positive_index
from ._gather import gather


def take(a: torch.Tensor, indices: Any, axis: int | None = None, mode: str = "clip") -> torch.Tensor:
    """Unlike NumPy's, "clip" lets a negative index count from the end."""
    if mode not in ("clip", "wrap", "raise"):
        raise ValueError(f"mode must be 'clip', 'wrap' or 'raise', not {mode!r}")
    if axis is None:
        a, axis = a.flatten(), 0
    index, length = as_tensor(indices, a), a.shape[axis]
    if mode == "clip":
        index = positive_index(index, length).clamp(0, length - 1)
    return gather(a, index % length if mode == "wrap" else index, axis)

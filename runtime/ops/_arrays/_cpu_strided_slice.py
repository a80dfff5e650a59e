"""The elements that MindSpore's CPU kernel of `StridedSlice` really reads.

It applies entry `i` of `begin`, `end` and `strides` to axis `i`, although an ellipsis or a new axis shifts the entries
after it. What it reads then fills the documented shape, in order.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import torch

from ..._base.origin import warn_at_caller
from ..._state.indexing import select_at

_FAULT = "MindSpore's CPU kernel of StridedSlice misplaces the entries after an ellipsis or a new axis"


def as_cpu_kernel(x: torch.Tensor, key: Sequence[Any], documented: torch.Tensor) -> torch.Tensor:
    """`documented` is `x[key]`. Wherever MindSpore's result is another, the caller's line gets a warning."""
    if len(key) > x.ndim or not any(part is None or part is ... for part in key[:-1]):
        return documented
    positions = torch.arange(x.numel(), device=x.device).reshape(x.shape)
    read = _read(positions, key, documented.shape)[: documented.numel()]
    if len(read) < documented.numel():
        warn_at_caller(f"{_FAULT}, and its result here is undefined. This is the documented result.")
    elif not read.equal(select_at(positions, tuple(key)).flatten()):
        warn_at_caller(f"{_FAULT}. This is its result, since device_target is 'CPU', and not the documented one.")
        return x.flatten()[read].reshape(documented.shape)
    return documented


def _read(positions: torch.Tensor, key: Sequence[Any], shape: torch.Size) -> torch.Tensor:
    parts = [slice(None) if part is None or part is ... else part for part in key]
    parts += [slice(None)] * (positions.ndim - len(parts))
    picks = [_picked(part, length) for part, length in zip(parts, positions.shape, strict=True)]
    cut = [
        axis for axis, length in enumerate(shape) if len(shape) == positions.ndim and length != positions.shape[axis]
    ]
    # With one axis cut and work for two threads, a short cut takes only that axis's start and step.
    if len(cut) == 1 and math.prod(shape[: cut[0] + 1]) > 1:
        axis, pick = cut[0], picks[cut[0]]
        offsets = (pick.start + pick.step * positions.new_tensor(range(shape[axis]))) * positions.stride(axis)
        read = (positions.narrow(axis, 0, 1) + offsets.reshape(-1, *[1] * (positions.ndim - axis - 1))).flatten()
        return read[(read >= 0) & (read < positions.numel())]
    for axis, pick in enumerate(picks):
        positions = positions.index_select(axis, positions.new_tensor([i for i in pick if i < positions.shape[axis]]))
    return positions.flatten()


def _picked(part: slice | int, length: int) -> range:
    if isinstance(part, slice):
        return range(*part.indices(length))
    start = max(part + length, 0) if part < 0 else min(part, length)
    return range(start, start + 1)

"""Padding. `Pad` and `MirrorPad` list axes from the first, `pad` and `PadV3` from the last."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F

from .._primitive import Primitive
from ._windows import pad_last_axes

__all__ = ["MirrorPad", "Pad", "PadV3", "pad"]

Pairs = Sequence[Sequence[int]]


def as_list(value: Any) -> list[Any]:
    """Sizes may come as a tensor, or hold tensors, which must then be read on the host."""
    items = value.tolist() if hasattr(value, "tolist") else value
    return [item.item() if isinstance(item, torch.Tensor) else item for item in items]


def _source_positions(positions: torch.Tensor, size: int, mode: str) -> torch.Tensor:
    if mode in ("replicate", "edge"):
        return positions.clamp(0, size - 1)
    if mode == "circular":
        return positions % size
    if mode not in ("reflect", "symmetric"):
        raise ValueError(f"Unknown padding mode {mode!r}")
    repeats_edge = int(mode == "symmetric")
    positions = torch.where(positions < 0, -positions - repeats_edge, positions)
    return torch.where(positions < size, positions, 2 * size - 2 + repeats_edge - positions)


def pad_from_inside(x: torch.Tensor, pads: Pairs, mode: str) -> torch.Tensor:
    """Pad the last axes with copies of the tensor's own values. Unlike `F.pad`, this takes any rank and axis."""
    while pads and not any(pads[0]):
        pads = pads[1:]
    if mode in ("reflect", "replicate") and 1 <= len(pads) <= 3 and x.ndim - len(pads) in (1, 2):
        return F.pad(x, [amount for pair in reversed(pads) for amount in pair], mode)
    for axis, (before, after) in enumerate(pads, x.ndim - len(pads)):
        size = x.shape[axis]
        if max(before, after) > {"reflect": size - 1, "symmetric": size}.get(mode, max(before, after)):
            raise ValueError(f"Cannot mirror {max(before, after)} values of an axis of size {size}")
        if before or after:
            positions = torch.arange(-before, size + after, device=x.device)
            x = x.index_select(axis, _source_positions(positions, size, mode))
    return x


def pad_every_axis(x: torch.Tensor, paddings: Pairs, mode: str = "constant") -> torch.Tensor:
    if len(paddings) != x.ndim:
        raise ValueError(f"{len(paddings)} pairs of paddings do not fit a tensor with {x.ndim} axes")
    return pad_last_axes(x, paddings) if mode == "constant" else pad_from_inside(x, paddings, mode)


def pad(
    input_x: torch.Tensor,
    padding: Any = None,
    mode: str = "constant",
    value: float | torch.Tensor | None = None,
    *,
    paddings: Pairs | None = None,
) -> torch.Tensor:
    """Also takes the form of MindSpore 1.x: `paddings`, a pair for every axis from the first."""
    amounts = as_list(padding if paddings is None else paddings)
    if amounts and isinstance(amounts[0], Sequence):
        return pad_every_axis(input_x, amounts)
    if mode == "constant":
        return F.pad(input_x, amounts, value=value.item() if isinstance(value, torch.Tensor) else value)
    return pad_from_inside(input_x, list(zip(amounts[::2], amounts[1::2], strict=True))[::-1], mode)


class Pad(Primitive):
    def __init__(self, paddings: Pairs) -> None:
        self.paddings = paddings

    def forward(self, input_x: torch.Tensor) -> torch.Tensor:
        return pad_every_axis(input_x, self.paddings)


class MirrorPad(Primitive):
    def __init__(self, mode: str = "REFLECT") -> None:
        if mode not in ("REFLECT", "SYMMETRIC"):
            raise ValueError(f"mode is 'REFLECT' or 'SYMMETRIC', not {mode!r}")
        self.mode = mode

    def forward(self, input_x: torch.Tensor, paddings: torch.Tensor) -> torch.Tensor:
        return pad_every_axis(input_x, as_list(paddings), self.mode.lower())


class PadV3(Primitive):
    def __init__(self, mode: str = "constant", paddings_contiguous: bool = True) -> None:
        self.mode, self.paddings_contiguous = mode, paddings_contiguous

    def forward(self, x: torch.Tensor, paddings: Any, constant_value: Any = None) -> torch.Tensor:
        amounts = as_list(paddings)
        if not self.paddings_contiguous:  # all the starts, then all the ends
            half = len(amounts) // 2
            amounts = [amount for pair in zip(amounts[:half], amounts[half:], strict=True) for amount in pair]
        return pad(x, amounts, self.mode, constant_value)

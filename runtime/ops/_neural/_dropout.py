"""Dropout. The functions take the share to drop, and the primitives the share to keep."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F

from .._primitive import Primitive, primitive

__all__ = [
    "Dropout", "Dropout2D", "Dropout3D", "DropoutDoMask", "DropoutExt", "DropoutGenMask", "dropout", "dropout1d",
    "dropout2d", "dropout3d",
]  # fmt: skip


def dropout(input: torch.Tensor, p: float = 0.5, training: bool = True, seed: int | None = None) -> torch.Tensor:
    return F.dropout(input, p, training)


def dropout1d(input: torch.Tensor, p: float = 0.5, training: bool = True) -> torch.Tensor:
    return F.dropout1d(input, p, training)


def dropout2d(input: torch.Tensor, p: float = 0.5, training: bool = True) -> torch.Tensor:
    return F.dropout2d(input, p, training)


def dropout3d(input: torch.Tensor, p: float = 0.5, training: bool = True) -> torch.Tensor:
    return F.dropout3d(input, p, training)


def _apply_mask(input_x: torch.Tensor, mask: torch.Tensor, keep_prob: float | torch.Tensor) -> torch.Tensor:
    return (input_x * mask.reshape(input_x.shape) / keep_prob).to(input_x.dtype)


class Dropout(Primitive):
    def __init__(self, keep_prob: float = 0.5, Seed0: int = 0, Seed1: int = 0) -> None:
        self.keep_prob = keep_prob

    def forward(self, x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        # This form saves its mask as booleans.
        output, mask = torch.native_dropout(x, 1.0 - self.keep_prob, True)
        return output, mask.to(x.dtype)


class _ChannelDropout(Primitive):
    def __init__(self, keep_prob: float = 0.5) -> None:
        self.keep_prob = keep_prob

    def forward(self, x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        mask = (torch.rand(*x.shape[:2], *[1] * (x.ndim - 2), device=x.device) < self.keep_prob).expand_as(x)
        return _apply_mask(x, mask, self.keep_prob or 1.0), mask


class Dropout2D(_ChannelDropout):
    pass


class Dropout3D(_ChannelDropout):
    pass


class DropoutGenMask(Primitive):
    def __init__(self, Seed0: int = 0, Seed1: int = 0) -> None:
        self.Seed0, self.Seed1 = Seed0, Seed1

    def forward(self, shape: Sequence[int], keep_prob: torch.Tensor) -> torch.Tensor:
        """One bit for each element, the lowest first, in whole blocks of 128."""
        kept = torch.rand(-(-math.prod(shape) // 128) * 16, 8, device=keep_prob.device) < keep_prob
        return (kept.to(torch.uint8) << _bit_numbers(kept)).sum(-1, dtype=torch.uint8)


def _bit_numbers(beside: torch.Tensor) -> torch.Tensor:
    return torch.arange(8, dtype=torch.uint8, device=beside.device)


def _apply_packed_mask(input_x: torch.Tensor, mask: torch.Tensor, keep_prob: float | torch.Tensor) -> torch.Tensor:
    bits = mask.reshape(-1, 1) >> _bit_numbers(mask) & 1
    return _apply_mask(input_x, bits.flatten()[: input_x.numel()], keep_prob)


def _seeded_dropout(input: torch.Tensor, p: float, seed: torch.Tensor, offset: torch.Tensor) -> Any:
    generator = torch.Generator(input.device).manual_seed(hash((int(seed), int(offset))))
    mask = torch.rand(input.shape, generator=generator, device=input.device) >= p
    return _apply_mask(input, mask, (1 - p) or 1.0), mask


DropoutExt = primitive("DropoutExt", _seeded_dropout)
DropoutDoMask = primitive("DropoutDoMask", _apply_packed_mask)

"""Reverse and rotate the elements along axes."""

from __future__ import annotations

import torch

from .._primitive import Primitive
from ._arguments import Axes, as_ints

__all__ = [
    "ReverseSequence", "ReverseV2", "Roll", "flip", "fliplr", "flipud", "reverse", "reverse_sequence", "roll", "rot90",
]  # fmt: skip


def flip(input: torch.Tensor, dims: Axes) -> torch.Tensor:
    return input.flip(as_ints(dims))


def reverse(x: torch.Tensor, axis: Axes) -> torch.Tensor:
    return flip(x, axis)


def flipud(input: torch.Tensor) -> torch.Tensor:
    return input.flipud()


def fliplr(input: torch.Tensor) -> torch.Tensor:
    return input.fliplr()


def rot90(input: torch.Tensor, k: int, dims: Axes) -> torch.Tensor:
    return input.rot90(k, as_ints(dims))


def roll(input: torch.Tensor, shifts: Axes, dims: Axes | None = None) -> torch.Tensor:
    return input.roll(as_ints(shifts), () if dims is None else as_ints(dims))


def reverse_sequence(x: torch.Tensor, seq_lengths: torch.Tensor, seq_dim: int, batch_dim: int = 0) -> torch.Tensor:
    rows = x.movedim((batch_dim, seq_dim), (0, 1))
    batch = torch.arange(rows.shape[0], device=x.device)[:, None]
    steps = torch.arange(rows.shape[1], device=x.device)
    lengths = seq_lengths[:, None]
    return rows[batch, torch.where(steps < lengths, lengths - 1 - steps, steps)].movedim((0, 1), (batch_dim, seq_dim))


class ReverseV2(Primitive):
    def __init__(self, axis: Axes) -> None:
        self.axis = axis

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        return flip(input, self.axis)


class ReverseSequence(Primitive):
    def __init__(self, seq_dim: int, batch_dim: int = 0) -> None:
        self.seq_dim, self.batch_dim = seq_dim, batch_dim

    def forward(self, x: torch.Tensor, seq_lengths: torch.Tensor) -> torch.Tensor:
        return reverse_sequence(x, seq_lengths, self.seq_dim, self.batch_dim)


class Roll(Primitive):
    """`shift` and `axis` are the older names of `shifts` and `dims`."""

    def __init__(
        self, shifts: Axes = (), dims: Axes | None = None, *, shift: Axes | None = None, axis: Axes | None = None
    ) -> None:
        self.shifts = shifts if shift is None else shift
        self.dims = dims if axis is None else axis

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        return roll(input, self.shifts, self.dims)

"""Padding layers."""

from __future__ import annotations

import torch

from ..._cell.module import Module
from ...ops._neural._padding import Pairs, pad_every_axis

__all__ = [
    "ConstantPad1d", "ConstantPad2d", "ConstantPad3d", "Pad", "ReflectionPad1d", "ReflectionPad2d", "ReflectionPad3d",
    "ReplicationPad1d", "ReplicationPad2d", "ReplicationPad3d", "ZeroPad2d",
]  # fmt: skip


class Pad(Module):
    def __init__(self, paddings: Pairs, mode: str = "CONSTANT") -> None:
        super().__init__()
        if mode not in ("CONSTANT", "REFLECT", "SYMMETRIC"):
            raise ValueError(f"mode is 'CONSTANT', 'REFLECT' or 'SYMMETRIC', not {mode!r}")
        self.paddings, self.mode = paddings, mode

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return pad_every_axis(x, self.paddings, self.mode.lower())

    def extra_repr(self) -> str:
        return f"{self.paddings}, mode={self.mode!r}"


class ConstantPad1d(torch.nn.ConstantPad1d, Module): ...


class ConstantPad2d(torch.nn.ConstantPad2d, Module): ...


class ConstantPad3d(torch.nn.ConstantPad3d, Module): ...


class ZeroPad2d(torch.nn.ZeroPad2d, Module): ...


class ReflectionPad1d(torch.nn.ReflectionPad1d, Module): ...


class ReflectionPad2d(torch.nn.ReflectionPad2d, Module): ...


class ReflectionPad3d(torch.nn.ReflectionPad3d, Module): ...


class ReplicationPad1d(torch.nn.ReplicationPad1d, Module): ...


class ReplicationPad2d(torch.nn.ReplicationPad2d, Module): ...


class ReplicationPad3d(torch.nn.ReplicationPad3d, Module): ...

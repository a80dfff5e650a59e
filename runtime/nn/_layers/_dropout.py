"""Dropout layers."""

from __future__ import annotations

from typing import Any

import torch

from ... import ops
from ..._cell.modes import watch_mode
from ..._cell.module import Module

__all__ = ["Dropout", "Dropout1d", "Dropout2d", "Dropout3d"]


class Dropout(torch.nn.Dropout, Module):
    """The first argument is the share to keep. The attribute `p` is always the share to drop."""

    def __init__(self, keep_prob: float = 0.5, p: float | None = None, dtype: torch.dtype = torch.float32) -> None:
        super().__init__(1.0 - keep_prob if p is None or keep_prob == 1 else p)
        if self.p == 1:
            raise ValueError("Dropout must keep a share above 0")
        self.keep_prob, self.dropout = keep_prob, ops.Dropout(1.0 - self.p)

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        y = super().forward(input)
        return watch_mode(self, y) if self.p else y


class _ChannelDropout:
    def __init__(self, p: float = 0.5) -> None:
        super().__init__(p)  # type: ignore[call-arg]
        self.keep_prob = 1.0 - p

    def forward(self: Any, input: torch.Tensor) -> torch.Tensor:
        y: torch.Tensor = super().forward(input)  # type: ignore[misc]
        return watch_mode(self, y) if self.p else y


class Dropout1d(_ChannelDropout, torch.nn.Dropout1d, Module): ...


class Dropout2d(_ChannelDropout, torch.nn.Dropout2d, Module): ...


class Dropout3d(_ChannelDropout, torch.nn.Dropout3d, Module): ...

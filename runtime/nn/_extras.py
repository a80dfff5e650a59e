"""Wrappers that steer MindSpore's allocator and compiler, and have nothing to do in eager code."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from .._cell.module import Module

__all__ = ["_VirtualDatasetCell", "no_init_parameters"]


@contextlib.contextmanager
def no_init_parameters() -> Iterator[None]:
    """MindSpore delays initialisation to save time before loading a checkpoint. Here parameters always hold data."""
    yield


class _VirtualDatasetCell(Module):
    """Marks where a batch enters a network."""

    def __init__(self, backbone: Callable[..., Any]) -> None:
        super().__init__(auto_prefix=False)
        self._backbone = backbone

    def forward(self, *inputs: Any) -> Any:
        return self._backbone(*inputs)

"""Wrappers that steer MindSpore's allocator and compiler."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from .._base.settings import set_auto_parallel_context
from .._base.stock_weights import deferring
from .._cell.module import Module

__all__ = ["_VirtualDatasetCell", "no_init_parameters"]


def no_init_parameters() -> AbstractContextManager[None]:
    """Weights that are made inside take no memory until they are used, loaded or split."""
    return deferring()


class _VirtualDataset:
    def add_prim_attr(self, name: str, value: Any) -> _VirtualDataset:
        """As in MindSpore, the side on which a batch's parts repeat then holds for the whole program."""
        if name == "repeat_dim_direct" and value == "right":
            set_auto_parallel_context(dataset_repeat_dim_right=True)
        return self


class _VirtualDatasetCell(Module):
    """Marks where a batch enters a network."""

    def __init__(self, backbone: Callable[..., Any]) -> None:
        super().__init__(auto_prefix=False)
        self._backbone, self._virtual_dataset = backbone, _VirtualDataset()

    def forward(self, *inputs: Any) -> Any:
        return self._backbone(*inputs)

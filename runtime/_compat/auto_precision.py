"""`amp.auto_mixed_precision`: choose each cell's precision from its class."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

from .. import nn
from .._base.unsupported import reject
from .._cell import cells
from .._cell.module import Module
from .._cell.precision import cast_floats
from .stock import cell_type, is_instance

__all__ = ["auto_mixed_precision"]

_Cell = torch.nn.Module
_ToFloat = Callable[[_Cell, torch.dtype], Any]

_HALF_AT_O1 = (
    nn.Conv1d, nn.Conv2d, nn.Conv3d, nn.Conv1dTranspose, nn.Conv2dTranspose, nn.Conv3dTranspose, nn.Dense,
    nn.GRUCell, nn.LSTMCell, nn.RNNCell, nn.PReLU, nn.ReLU,
)  # fmt: skip
_FULL_AT_O2 = (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d, nn.LayerNorm)


class _CastOutput(Module):
    """A wrapper rather than a hook: a parent that renames these parameters puts `_backbone` into their names."""

    def __init__(self, backbone: _Cell, dtype: torch.dtype) -> None:
        super().__init__(auto_prefix=False)
        self._backbone = backbone
        self.dtype = dtype

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return cast_floats(self._backbone(*args, **kwargs), self.dtype)


def _widen_output(cell: _Cell, args: Any, output: Any) -> Any:
    return cast_floats(output, torch.float32)


def _halve_listed_cells(cell: _Cell, dtype: torch.dtype) -> None:
    if cell_type(cell) in _HALF_AT_O1:
        cells.to_float(cell, dtype)
        cell.register_forward_hook(_widen_output)
        return
    for child in cell.children():
        has_own_precision = any(getattr(child, flag, False) for flag in ("fp16", "fp32", "bf16"))
        if not has_own_precision:
            _halve_listed_cells(child, dtype)


def keep_norms_full(cell: _Cell, dtype: torch.dtype, to_float: _ToFloat) -> None:
    for name, child in list(cell.named_children()):
        if is_instance(child, _FULL_AT_O2):
            cell._modules[name] = _CastOutput(to_float(child, torch.float32), dtype)
            cell.__dict__.pop(cells.RUNNING, None)  # a sequence must run the wrapper
        else:
            keep_norms_full(child, dtype, to_float)


def mix(network: _Cell, amp_level: str, dtype: torch.dtype, to_float: _ToFloat) -> _Cell:
    if amp_level == "auto":
        reject("amp.auto_mixed_precision(amp_level='auto')")
    if not isinstance(network, _Cell):
        raise TypeError(f"`network` must be a cell, not {type(network).__name__}")
    if dtype not in (torch.float16, torch.bfloat16):
        raise ValueError(f"`dtype` is float16 or bfloat16, not {dtype}")
    if amp_level not in ("O0", "O1", "O2", "O3"):
        raise ValueError(f"`amp_level` is one of 'O0' to 'O3', not {amp_level!r}")
    if amp_level == "O1":
        _halve_listed_cells(network, dtype)
    if amp_level in ("O0", "O1"):
        return network
    to_float(network, dtype)
    if amp_level == "O2":
        keep_norms_full(network, dtype, to_float)
    return _CastOutput(network, torch.float32)


def auto_mixed_precision(network: _Cell, amp_level: str = "O0", dtype: torch.dtype = torch.float16) -> _Cell:
    return mix(network, amp_level, dtype, cells.to_float)

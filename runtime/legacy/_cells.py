"""`to_float` and the float flags as graph mode has them: only a cell's inputs and attributes are cast."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

from .. import _cells
from .._forward import ForwardOptions

__all__ = ["add_flags", "add_flags_recursive", "to_float"]


def _casting_on_entry(method: Callable[..., Any]) -> Callable[..., Any]:
    def call(cell: Any, /, *args: Any, **kwargs: Any) -> Any:
        result = method(cell, *args, **kwargs)
        for module in cell.modules() if isinstance(cell, torch.nn.Module) else ():
            if isinstance(options := module.__dict__.get("forward"), ForwardOptions):
                options.casts_on_entry = True
        return result

    return call


to_float = _casting_on_entry(_cells.to_float)
add_flags = _casting_on_entry(_cells.add_flags)
add_flags_recursive = _casting_on_entry(_cells.add_flags_recursive)

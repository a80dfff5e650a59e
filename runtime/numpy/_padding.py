"""`pad`, which widens one axis after the other."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._base.unsupported import reject
from .._state.constants import constant
from ..ops import _math
from ._creation import as_operand
from ._indices import apply_along_axis

__all__ = ["pad"]

_COPYING = ("edge", "reflect", "symmetric", "wrap")
_STATISTICS: dict[str, Any] = {"maximum": _math.amax, "minimum": _math.amin, "mean": _math.mean}


def _margin(x: Tensor, width: int, mode: str, setting: Any) -> Tensor:
    """What goes before the last axis of `x`."""
    margin: Tensor
    if mode == "linear_ramp":
        margin = setting + (x[..., :1] - setting) * torch.arange(width, device=x.device) / max(width, 1)
    elif mode in _STATISTICS:
        margin = _STATISTICS[mode](x[..., :setting], -1, True)
    else:
        margin = x.new_full((), setting)
    return margin.to(x.dtype).expand(*x.shape[:-1], width)


def _reflected_about_edges(x: Tensor, before: int, after: int, mode: str) -> Tensor:
    """Each padded value is a fixed mixture of the given ones, which NumPy works out."""
    mixture = np.pad(np.eye(x.shape[-1]), ((0, 0), (before, after)), mode, reflect_type="odd")  # type: ignore[call-overload]
    return (x.double() @ constant(mixture, device=x.device)).to(x.dtype)


def pad(
    arr: Any,
    pad_width: Any,
    mode: Any = "constant",
    stat_length: Any = None,
    constant_values: Any = 0,
    end_values: Any = 0,
    reflect_type: str = "even",
    **kwargs: Any,
) -> Tensor:
    x = as_operand(arr)
    widths = np.broadcast_to(pad_width, (x.ndim, 2)).tolist()
    if callable(mode):
        x = pad(x, pad_width)
        for axis, pair in enumerate(widths):
            x = apply_along_axis(mode, axis, x, tuple(pair), axis, kwargs)
        return x
    settings = {"constant": constant_values, "empty": 0, "linear_ramp": end_values}
    if mode not in (*_COPYING, *_STATISTICS, *settings):
        reject(f"numpy.pad(mode={mode!r})")
    pairs = np.broadcast_to(settings.get(mode, stat_length), (x.ndim, 2)).tolist()
    for axis, ((before, after), (first, last)) in enumerate(zip(widths, pairs, strict=True)):
        x = x.movedim(axis, -1)
        if reflect_type == "odd" and mode in ("reflect", "symmetric"):
            x = _reflected_about_edges(x, before, after, mode)
        elif mode in _COPYING:
            x = x.index_select(-1, constant(np.pad(np.arange(x.shape[-1]), (before, after), mode), device=x.device))
        else:
            x = torch.cat([_margin(x, before, mode, first), x, _margin(x.flip(-1), after, mode, last).flip(-1)], -1)
        x = x.movedim(-1, axis)
    return x.contiguous()

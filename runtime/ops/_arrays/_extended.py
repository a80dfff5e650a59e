"""The array primitives behind `mint`, which `ops.auto_generate` exposes."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from ..._base.devices import device_for
from ..._base.unsupported import reject
from .._primitive import Primitive, primitive
from ._masks import OneHot

__all__ = ["IndexSelect", "MoveTo", "OneHotExt", "OnesLikeExt", "Scatter", "TensorToScalar", "ZerosLikeExt"]


def _scatter(input: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str = "none") -> Tensor:
    if reduce not in ("none", "add"):
        reject(f"Scatter with reduce={reduce!r}")
    return (input.scatter_add if reduce == "add" else input.scatter)(dim, index.long(), src)


def _move(input: Tensor, to: str = "CPU", blocking: bool = True) -> Tensor:
    """It always waits: a copy to the host that has not finished would be read with no check."""
    return input.to(device_for(to))


class OneHotExt(OneHot):
    pass


class TensorToScalar(Primitive):
    def forward(self, x: Tensor) -> Any:
        return x.item()


IndexSelect = primitive("IndexSelect", lambda input, dim, index: input.index_select(dim, index))
MoveTo = primitive("MoveTo", _move)
OnesLikeExt = primitive("OnesLikeExt", lambda input, dtype=None: torch.ones_like(input, dtype=dtype))
Scatter = primitive("Scatter", _scatter)
ZerosLikeExt = primitive("ZerosLikeExt", lambda input, dtype=None: torch.zeros_like(input, dtype=dtype))

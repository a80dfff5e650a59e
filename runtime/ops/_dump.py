"""Saving tensors from inside a network."""

from __future__ import annotations

import itertools
from pathlib import Path

import numpy as np
import torch

from .._state.tensors import to_numpy
from ._primitive import Primitive

__all__ = ["TensorDump", "tensordump"]

_serial_numbers = itertools.count()


class TensorDump(Primitive):
    def __init__(self, input_output: str = "out") -> None:
        if input_output not in ("in", "out"):
            raise ValueError(f"`input_output` is 'in' or 'out', not {input_output!r}")
        self.input_output = input_output

    def forward(self, file: str, input_x: torch.Tensor) -> None:
        if not file:
            raise ValueError("TensorDump needs a file name")
        dtype = str(input_x.dtype).removeprefix("torch.")
        path = Path(f"{file.removesuffix('.npy')}_{dtype}_{next(_serial_numbers)}.npy")
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, to_numpy(input_x))


def tensordump(file_name: str, tensor: torch.Tensor, mode: str = "out") -> None:
    TensorDump(mode)(file_name, tensor)

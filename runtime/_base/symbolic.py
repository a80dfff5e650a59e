"""Shapes with unknown lengths, which a program declares to MindSpore's compiler. Eager code takes any shape."""

from __future__ import annotations

from dataclasses import dataclass

import torch


@dataclass(eq=False)
class Symbol:
    """A length that is not known yet, and what is promised about it."""

    max: int = 0
    min: int = 1
    divisor: int = 1
    remainder: int = 0
    unique: bool = False


@dataclass(frozen=True)
class SymbolicTensor:
    """Stands for `Tensor(shape=[None, 3], dtype=...)`. It has no data, so only `set_inputs` takes it."""

    shape: tuple[int, ...]
    dtype: torch.dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)

"""The MindSpore version and mode that a tree was written for."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from ..questions.members import words

Mode = Literal["pynative", "graph"]

# Gone from 2.10. Code that needs one of them was written for the older meanings.
REMOVED_APIS = words("ms_class ms_function nn.ResizeBilinear ops.ResizeBilinear ops.grad_all ops.grad_by_list")


@dataclass(frozen=True)
class Dialect:
    version: tuple[int, int] = (2, 10)
    mode: Mode = "pynative"

    @property
    def version_text(self) -> str:
        return f"{self.version[0]}.{self.version[1]}"

    def __str__(self) -> str:
        return f"MindSpore {self.version_text} in {'graph' if self.mode == 'graph' else 'PyNative'} mode"

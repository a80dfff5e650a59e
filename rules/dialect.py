"""The MindSpore version and mode that a tree was written for."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

Mode = Literal["pynative", "graph"]

# Public in 2.0 and gone from 2.10. Code that needs one of them was written for the older meanings.
REMOVED_APIS = frozenset(
    """ms_function ms_class nn.ResizeBilinear ops.ResizeBilinear ops.GatherV2 ops.Gelu ops.Pack ops.Unpack
    ops.ScalarToArray ops.scalar_to_array ops.grad_all ops.grad_by_list nn.MatMul nn.Range""".split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Dialect:
    version: tuple[int, int] = (2, 10)
    mode: Mode = "pynative"

    @property
    def version_text(self) -> str:
        return f"{self.version[0]}.{self.version[1]}"

    def __str__(self) -> str:
        return f"MindSpore {self.version_text} in {'graph' if self.mode == 'graph' else 'PyNative'} mode"

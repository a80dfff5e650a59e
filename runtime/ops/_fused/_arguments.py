"""Reading lists of sizes, and refusing the arguments whose meaning MindSpore does not document."""

from __future__ import annotations

from collections.abc import Sequence

from torch import Tensor

from ..._base.unsupported import reject


def reject_given(api: str, **arguments: object) -> None:
    for name, value in arguments.items():
        if value is not None:
            reject(f"{api}({name}=...)")


def on_host(sizes: Tensor | Sequence[int]) -> list[int]:
    return [int(size) for size in (sizes.reshape(-1).tolist() if isinstance(sizes, Tensor) else sizes)]

"""Take a tensor apart into its memory and its way of looking at it, and put the two together again."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import torch

from .shards import is_distributed, local


def part_of(x: torch.Tensor) -> torch.Tensor:
    """This rank's part of `x`, outside the graph."""
    return local(x.detach())


def storage_of(x: torch.Tensor) -> torch.UntypedStorage | None:
    """The memory behind `x`, as one object for all its views. None if no `View` can describe `x`."""
    part = part_of(x)
    is_plain = type(part) is torch.Tensor and part.layout == torch.strided and not (part.is_conj() or part.is_neg())
    return part.untyped_storage() if is_plain else None


@dataclass(frozen=True)
class View:
    dtype: torch.dtype
    offset: int
    shape: tuple[int, ...]
    stride: tuple[int, ...]
    spread: dict[str, Any] | None

    @staticmethod
    def of(x: torch.Tensor) -> View:
        part, spread = part_of(x), None
        if is_distributed(x):
            spread = {"device_mesh": x.device_mesh, "placements": x.placements, "shape": x.shape, "stride": x.stride()}
        return View(part.dtype, int(part.storage_offset()), part.shape, part.stride(), spread)

    def part_over(self, storage: torch.UntypedStorage) -> torch.Tensor:
        return torch.empty(0, dtype=self.dtype, device=storage.device).set_(
            storage, self.offset, self.shape, self.stride
        )

    def over(self, storage: torch.UntypedStorage) -> torch.Tensor:
        if self.spread is None:
            return self.part_over(storage)
        from torch.distributed.tensor import DTensor

        return DTensor.from_local(self.part_over(storage), **self.spread)

    def storage_holding(self, x: torch.Tensor) -> torch.UntypedStorage:
        """Memory in which this view shows the values of `x`: that of `x` itself, unless it is laid out otherwise."""
        part = part_of(x)
        if (part.storage_offset(), part.stride()) != (self.offset, self.stride):
            part = self.part_over(torch.UntypedStorage(device=part.device)).copy_(part)
        return part.untyped_storage()

"""Give each rank its part of a weight, one weight at a time. Rank 0's values count."""

from __future__ import annotations

import zlib
from collections.abc import Container, Sequence
from typing import Any, NamedTuple

import torch
import torch.distributed as dist

from .._base.deferred import formula_of, is_deferred, part_of_values, value_of
from .._base.devices import current_device
from .._base.heap import note_passing
from .shards import region_of

_NO_SAY = (0, 0, -(2**33))


class Verdict(NamedTuple):
    """What all ranks know of a weight. One of them may have printed it, or loaded another file."""

    is_deferred: bool  # on any rank
    is_common: bool  # every rank has the same formula, and can make its part alone


def verdicts(weights: Sequence[torch.Tensor], mesh: Any = None, not_held: Container[int] = ()) -> list[Verdict]:
    """All ranks, or those of a mesh of one axis, call this together. A rank has no say on the ids in `not_held`."""
    names = [formula.name if (formula := formula_of(x)) else None for x in weights]
    keys = [1 + zlib.crc32(name.encode()) if name else 0 for name in names]
    votes = [
        _NO_SAY if id(x) in not_held else (is_deferred(x), key, -key) for x, key in zip(weights, keys, strict=True)
    ]
    rows = torch.tensor(votes, dtype=torch.int64, device=mesh.device_type if mesh else current_device())
    if weights:
        dist.all_reduce(rows, dist.ReduceOp.MAX, mesh.get_group() if mesh else None)
    return [Verdict(bool(flag), 0 < high == -low) for flag, high, low in rows.tolist()]


def first_part(x: torch.Tensor, mesh: Any, placements: Sequence[Any], is_common: bool) -> torch.Tensor:
    """The DTensor of these placements. The ranks of the mesh call this together."""
    from torch.distributed.tensor import DTensor, distribute_tensor

    note_passing(x.nbytes)
    if is_common:
        part = part_of_values(x, region_of(x.shape, mesh, placements))
        return DTensor.from_local(
            part, mesh, placements, shape=x.shape, stride=torch.empty(x.shape, device="meta").stride()
        )
    is_first = not any(mesh.get_coordinate())
    values = value_of(x).contiguous() if is_first else torch.empty(x.shape, dtype=x.dtype, device=x.device)
    return distribute_tensor(values, mesh, placements)

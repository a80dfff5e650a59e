"""Device meshes whose groups wait for `MSTORCH_TIMEOUT`. torch gives a subgroup its own default, not the world's."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import torch
import torch.distributed as dist
from torch.distributed import distributed_c10d as c10d

from ._groups import connect, is_dry_run, timeout

if TYPE_CHECKING:
    from torch.distributed.device_mesh import DeviceMesh


@contextlib.contextmanager
def timeout_on_new_groups() -> Iterator[None]:
    """For calls of torch that make groups and take no timeout."""
    earlier = set(c10d._world.pg_map)
    yield
    if not is_dry_run():
        for group in [group for group in c10d._world.pg_map if group not in earlier]:
            c10d._set_pg_timeout(timeout(), group)
            connect(group)


def device_mesh(device_type: str, shape: Sequence[int], names: Sequence[str], first_rank: int = 0) -> DeviceMesh:
    """A mesh of consecutive ranks. Every rank must call this, also one that is not in the mesh."""
    from torch.distributed.device_mesh import DeviceMesh

    with torch.device("cpu"), timeout_on_new_groups():
        if any(1 < size < dist.get_world_size() for size in shape) and not is_dry_run():
            dist.barrier()  # making a group would wait for a missing member by torch's timeout
        ranks = torch.arange(first_rank, first_rank + math.prod(shape)).reshape(*shape)
        return DeviceMesh(device_type, ranks, mesh_dim_names=tuple(names))

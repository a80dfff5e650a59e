"""MindSpore's named groups of ranks, and the torch process groups behind them."""

from __future__ import annotations

import datetime
import hashlib
import os
import weakref
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, ClassVar

import torch
import torch.distributed as dist
from torch.distributed import distributed_c10d as c10d

from .._base import settings
from .._base.devices import current_device, local_rank
from .._base.launchers import current_launch
from .._base.unsupported import reject

__all__ = [
    "HCCL_WORLD_COMM_GROUP", "MCCL_WORLD_COMM_GROUP", "NCCL_WORLD_COMM_GROUP", "GlobalComm", "_ExistingGroup",
    "create_group", "destroy_group", "get_group_rank_from_world_rank", "get_group_size", "get_local_rank",
    "get_local_rank_size", "get_process_group_ranks", "get_rank", "get_world_rank_from_group_rank",
]  # fmt: skip

WORLD = "world_group"
HCCL_WORLD_COMM_GROUP = "hccl_world_group"
NCCL_WORLD_COMM_GROUP = "nccl_world_group"
MCCL_WORLD_COMM_GROUP = "mccl_world_group"
_WORLD_NAMES = (WORLD, HCCL_WORLD_COMM_GROUP, NCCL_WORLD_COMM_GROUP, MCCL_WORLD_COMM_GROUP)


class GlobalComm:
    BACKEND = "hccl"
    WORLD_COMM_GROUP = WORLD
    INITED = False
    CHECK_ENVS = True  # MindSpore's check for Ascend's variables, which nothing here needs
    _meeting_place: Any = None  # the store, if torchrun did not start the ranks


class _ExistingGroup:
    ITEMS: ClassVar[dict[str, list[int]]] = {}


@dataclass
class _Made:
    groups: dict[tuple[str, tuple[int, ...]], Any] = field(default_factory=dict)
    times: Counter[tuple[str, tuple[int, ...]]] = field(default_factory=Counter)
    private: dict[tuple[str, str | None], Any] = field(default_factory=dict)


# By default group, so that none outlives it: a dry run makes its own from the same names.
_made: weakref.WeakKeyDictionary[Any, _Made] = weakref.WeakKeyDictionary()


def timeout() -> datetime.timedelta:
    return datetime.timedelta(seconds=float(os.environ.get("MSTORCH_TIMEOUT", "1800")))


def is_dry_run() -> bool:
    return dist.is_initialized() and "fake" in dist.get_backend()


def checked_name(group: object) -> str:
    if not isinstance(group, str):
        raise TypeError(f"`group` must be the name of a communication group, not {type(group).__name__}")
    return group


def checked_int(name: str, value: object) -> int:
    if not isinstance(value, int) or isinstance(value, bool):
        raise TypeError(f"`{name}` must be an int, not {type(value).__name__}")
    return value


def is_world(group: str) -> bool:
    return checked_name(group) in _WORLD_NAMES


def _is_planning() -> bool:
    """Whether a network is being built for ranks that are not running, as it is before a dry run."""
    return not dist.is_initialized() or dist.get_world_size() < settings.get_auto_parallel_context("device_num")


def planned_size(group: str = WORLD) -> int:
    """For constructors, which must work without a process group."""
    if is_world(group) and _is_planning():
        return max(int(settings.get_auto_parallel_context("device_num")), get_group_size())
    return get_group_size(group)


def planned_rank(group: str = WORLD) -> int:
    rank = settings.get_auto_parallel_context("global_rank") if _is_planning() else 0
    return int(rank or get_rank()) if is_world(group) else get_group_rank_from_world_rank(rank or get_rank(), group)


def _made_so_far() -> _Made:
    if not dist.is_initialized():
        raise RuntimeError("Call communication.init() first")
    return _made.setdefault(dist.group.WORLD, _Made())


def process_group(group: str) -> Any:
    """Only the members call this, the first time together."""
    made = _made_so_far()
    if is_world(group):
        return dist.group.WORLD
    ranks = get_process_group_ranks(group)
    key = group, tuple(ranks)
    if key not in made.groups:
        if dist.get_rank() not in ranks or max(ranks) >= dist.get_world_size():
            raise RuntimeError(f"Rank {get_rank()} of {get_group_size()} cannot use {group!r}, a group of {ranks}")
        made.times[key] += 1
        made.groups[key] = _new_group(ranks, (key, made.times[key]))
    return made.groups[key]


def private_group(name: str, backend: str | None = None) -> Any:
    """All ranks, for the runtime's own collectives, which then need no order with the program's.

    `backend` is the default group's unless given. With gloo the first call waits for every rank's first call.
    """
    made, key = _made_so_far(), (name, backend)
    if key not in made.private:
        made.private[key] = _new_group(get_process_group_ranks(), key, None if is_dry_run() else backend)
    return made.private[key]


def _new_group(ranks: list[int], identity: object, backend: str | None = None) -> Any:
    """`dist.new_group` labels a group by how many this rank has made, so members with other histories never meet."""
    default_backend, store = c10d._world.pg_map[c10d._get_default_group()]
    backend, label = backend or default_backend, hashlib.sha256(repr(identity).encode()).hexdigest()
    create: Any = c10d._new_process_group_helper
    with torch.device("cpu"):
        group, _ = create(len(ranks), ranks.index(dist.get_rank()), ranks, backend, store, label, timeout=timeout())
    c10d._world.pg_group_ranks[group] = {rank: index for index, rank in enumerate(ranks)}
    connect(group)
    return group


def connect(group: Any) -> None:
    """NCCL connects a group at its first use, which needs all members. A batch of transfers may have only two."""
    if "nccl" in dist.get_backend(group) and current_device().type == "cuda" and group.size() > 1:
        dist.all_reduce(torch.zeros(1, device=current_device()), group=group)


def create_group(group: str, rank_ids: list[int], options: Any = None) -> None:
    """Only the members need to call this. A rank that is not one gets the name and nothing else."""
    if options is not None:
        reject("create_group(options=...)")
    if not isinstance(rank_ids, list):
        raise TypeError(f"`rank_ids` must be a list, not {type(rank_ids).__name__}")
    ranks = [int(rank) for rank in rank_ids]
    if not ranks or len(set(ranks)) < len(ranks):
        raise ValueError(f"A group needs at least one rank, and each only once: {ranks}")
    if not all(0 <= rank < planned_size() for rank in ranks):
        raise RuntimeError(f"The group {group!r} cannot have the ranks {ranks}: there are {planned_size()} in all")
    known = get_process_group_ranks() if is_world(group) else _ExistingGroup.ITEMS.setdefault(group, ranks)
    if known != ranks:
        raise ValueError(f"The group {group!r} already exists, with the ranks {known}")
    if dist.is_initialized() and dist.get_rank() in ranks and max(ranks) < dist.get_world_size():
        is_new = (group, tuple(ranks)) not in _made_so_far().groups and not is_world(group)
        if dist.get_backend(made := process_group(group)) == "gloo" and is_new:
            made.barrier().wait()  # a member that left the group at once would cut off one that is still connecting


def destroy_group(group: str) -> None:
    if is_world(group):
        raise ValueError("The world group cannot be destroyed; call communication.release()")
    key = group, tuple(get_process_group_ranks(group))
    del _ExistingGroup.ITEMS[group]
    if dist.is_initialized() and key in (made := _made.get(dist.group.WORLD, _Made())).groups:
        dist.destroy_process_group(made.groups.pop(key))


def get_process_group_ranks(group: str = WORLD) -> list[int]:
    if is_world(group):
        return list(range(get_group_size()))
    if group not in _ExistingGroup.ITEMS:
        raise RuntimeError(f"There is no communication group {group!r}; call create_group first")
    return list(_ExistingGroup.ITEMS[group])


def get_rank(group: str = WORLD) -> int:
    rank = dist.get_rank() if dist.is_initialized() else int(os.environ.get("RANK_ID", "0"))
    return rank if is_world(group) else get_group_rank_from_world_rank(rank, group)


def get_group_size(group: str = WORLD) -> int:
    if not is_world(group):
        return len(get_process_group_ranks(group))
    return dist.get_world_size() if dist.is_initialized() else int(os.environ.get("RANK_SIZE", "1"))


def get_group_rank_from_world_rank(world_rank_id: int, group: str) -> int:
    ranks = get_process_group_ranks(group)
    if checked_int("world_rank_id", world_rank_id) not in ranks:
        raise RuntimeError(f"Rank {world_rank_id} is not in the group {group!r}, which has the ranks {ranks}")
    return ranks.index(world_rank_id)


def get_world_rank_from_group_rank(group: str, group_rank_id: int) -> int:
    ranks = get_process_group_ranks(group)
    if not 0 <= checked_int("group_rank_id", group_rank_id) < len(ranks):
        raise RuntimeError(f"The group {group!r} has {len(ranks)} ranks, so it has no rank {group_rank_id}")
    return ranks[group_rank_id]


def _on_this_machine(group: str) -> list[int]:
    first, count, store = get_rank() - local_rank(), current_launch().local_size, GlobalComm._meeting_place
    here: Any = range(first, first + (count or local_rank() + 1))  # torchrun numbers a machine's ranks consecutively
    if store is not None:
        machines = store.multi_get([f"machine of {rank}" for rank in get_process_group_ranks()])
        here = {rank for rank, machine in enumerate(machines) if machine == machines[get_rank()]}
    return [rank for rank in get_process_group_ranks(group) if rank in here]


def get_local_rank(group: str = WORLD) -> int:
    return local_rank() if is_world(group) else _on_this_machine(group).index(get_rank())


def get_local_rank_size(group: str = WORLD) -> int:
    return len(_on_this_machine(group))

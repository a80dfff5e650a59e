"""What ranks tell each other when their files hold different weights."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import torch
import torch.distributed as dist

from .._base.deferred import value_of
from .._base.settings import GLOBAL_MODES, get_auto_parallel_context
from .._cell.cells import parameter_layouts
from ..communication import get_rank
from ..communication._groups import private_group
from .redundancy import replicas_in


def from_all(value: Any, group: Any = None) -> list[Any]:
    found: list[Any] = [None] * dist.get_world_size(group)
    dist.all_gather_object(found, value, group)
    return found


def choices_on(mesh: Any, names: Iterable[str]) -> set[frozenset[str]]:
    """The different sets of names that the ranks of `mesh` have given, or without one, that all ranks have."""
    found = {frozenset(names)}
    for group in mesh.get_all_groups() if mesh is not None else [private_group("checkpoints", "gloo")]:
        found = set().union(*from_all(found, group))
    return found


def with_replicas_values(net: torch.nn.Module, own: Mapping[str, Any]) -> dict[str, Any]:
    """Add what this rank's file has left to the other holders of the same slices. All ranks call this together."""
    replicas, me = replicas_in(net), get_rank()
    if get_auto_parallel_context("parallel_mode") in GLOBAL_MODES and not parameter_layouts(net):
        raise ValueError("Files without redundancy load once the layouts are known: call Model.build first")
    lacking = {name: ranks for name, each in replicas.items() for ranks in each if me in ranks and name not in own}
    group, result = private_group("checkpoints", "gloo"), dict(own)
    held, wanted = zip(*from_all((replicas.keys() & own.keys(), lacking), group), strict=True)
    # Every rank goes through the transfers in one order, so none waits for ever.
    for receiver, names in enumerate(wanted):
        for name, ranks in names.items():
            sender = next((rank for rank in ranks if name in held[rank]), None)
            if me == sender:
                result[name] = value_of(result[name]).to("cpu", copy=True)  # so that all hold it in the same form
                dist.send_object_list([result[name]], receiver, group)
            elif me == receiver and sender is not None:
                dist.recv_object_list(arrived := [None], sender, group)
                result[name] = arrived[0]
    return result

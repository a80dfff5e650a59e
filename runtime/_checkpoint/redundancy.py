"""Which ranks hold the same slice of a weight, and which of them saves it."""

from __future__ import annotations

import collections
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

import torch

from .._cell.cells import get_parameters, parameter_layouts
from .._state.parameters import name_of
from ..communication import get_group_size, get_process_group_ranks, get_rank
from .placement import Placement, placement_in
from .replacing import PathLike
from .stored import Filter
from .strategy_file import Dims, ParallelLayouts, build_searched_strategy, tensor_map_rows

Replicas = tuple[tuple[int, ...], ...]  # for each slice, the ranks that hold it


def get_parameter_redundancy(layout_obj: Any, initial_rank: int | None = None) -> dict[str, Replicas]:
    """From a strategy file or a `parameter_layout_dict`. Of a cell, every rank is taken to hold everything."""
    if isinstance(layout_obj, torch.nn.Module):
        names = sorted(map(name_of, get_parameters(layout_obj)))
        return dict.fromkeys(names, (tuple(get_process_group_ranks()),))
    if isinstance(layout_obj, Mapping):
        found = {name: _placement_of(*layout) for name, layout in layout_obj.items()}
    else:
        found = {name: placement_in(layout_obj, name, x) for name, x in build_searched_strategy(layout_obj).items()}
    return {name: _replicas(found[name], initial_rank) for name in sorted(found)}


def _placement_of(matrix: Sequence[int], tensor_map: Sequence[Any], *rest: Any) -> Placement:
    optimizer_group = rest[3] if len(rest) > 3 else ""
    parts = get_group_size(optimizer_group) if optimizer_group else 0
    rows = list(map(Dims, tensor_map_rows(tensor_map)))
    return Placement.of(ParallelLayouts([Dims(list(matrix))], rows, [], [], parts, parts))


def _replicas(placement: Placement, first: int | None) -> Replicas:
    first = get_rank() // placement.ranks * placement.ranks if first is None else first
    by_block = collections.defaultdict(list)
    for rank in range(placement.ranks):
        by_block[placement.block(rank)].append(rank)

    def in_mindspores_order(ranks: list[int]) -> list[int]:
        used = sorted((axis for group in placement.axes for axis in group), reverse=True)
        return [placement.position(ranks[0], [axis]) for axis in used]

    return tuple(tuple(first + rank for rank in ranks) for ranks in sorted(by_block.values(), key=in_mindspores_order))


def remove_param_redundancy(
    param_redundancy_dict: Mapping[str, Replicas], keep_redundancy: int = 1
) -> dict[int, set[str]]:
    """The names that each rank saves. Ranks that hold the same slices take turns."""
    shares, turns = collections.defaultdict(set), collections.Counter[tuple[int, ...]]()
    for name, replicas in param_redundancy_dict.items():
        for ranks in replicas:
            for copy in range(keep_redundancy):
                shares[ranks[(turns[ranks] + copy) % len(ranks)]].add(name)
            turns[ranks] += 1
    return dict(shares)


def replicas_in(net: torch.nn.Module) -> dict[str, Replicas]:
    """Of the weights that a file without redundancy may leave to another rank."""
    if get_group_size() == 1:
        raise TypeError("`remove_redundancy` needs several ranks, but this run has one")
    return get_parameter_redundancy(parameter_layouts(net) or net)


def own_share(net: torch.nn.Module) -> Filter:
    replicas = replicas_in(net)
    share = remove_param_redundancy(replicas).get(get_rank(), set())
    return lambda name: name in share or name not in replicas


def get_ckpt_path_with_strategy(cur_ckpt_path: str, cur_strategy_path: PathLike) -> str | None:
    """This rank's file if it exists, or else that of a rank with the same slice of every weight."""
    rank = get_rank()
    if str(rank) in re.findall(r"rank_(\d+)", cur_ckpt_path) and os.path.isfile(cur_ckpt_path):
        return cur_ckpt_path
    replicas = get_parameter_redundancy(cur_strategy_path)
    kept = (each for name, each in replicas.items() if not name.startswith(("accu_grads", "inputs")))
    groups = [set(ranks) for each in kept for ranks in each if rank in ranks]
    twins = sorted(set.intersection(*groups or [{rank}]))
    return next(filter(os.path.isfile, (re.sub(r"rank_\d+", f"rank_{twin}", cur_ckpt_path) for twin in twins)), None)

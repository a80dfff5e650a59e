"""MindSpore's functions for checkpoints that were saved rank by rank."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch

from .._base.settings import get_auto_parallel_context
from .._base.unsupported import reject
from .._cell.cells import parameters_dict
from .._state.parameters import name_of, parameter
from ..communication import get_rank
from .disk import check_format, open_parts, write_checkpoint
from .files import as_stored, read_parameters
from .loading import MismatchError, load_param_into_net
from .placement import Placement, Strategy, rank_count, read_strategy
from .ranks import Ranks, cut, holders, join, open_ranks, rank_files, rearranged, single_files
from .replacing import PathLike, replacing
from .stored import CheckpointError, Contents, Stored
from .strategy_file import ParallelLayouts

_PART_BYTES = 3 << 30


def _strategy(path: PathLike | None) -> Strategy | None:
    return None if path is None else read_strategy(path)


def merge_sliced_parameter(
    sliced_parameters: Sequence[torch.Tensor], strategy: Mapping[str, ParallelLayouts] | None = None
) -> torch.nn.Parameter:
    """Join the slices of one parameter, given in rank order. Without a strategy they follow each other on axis 0."""
    names = set(map(name_of, sliced_parameters))
    if len(names) != 1:
        raise ValueError(f"merge_sliced_parameter takes the slices of one parameter, not of {sorted(names)}")
    (name,), first = names, sliced_parameters[0]
    pieces = dict(enumerate(map(as_stored, sliced_parameters)))
    if not strategy:
        whole = torch.cat([piece.read() for piece in pieces.values()])
    else:
        placement = Placement.of(strategy[name])
        if len(pieces) != placement.ranks:
            raise ValueError(f"{name!r} was split over {placement.ranks} ranks, but {len(pieces)} slices were given")
        whole = join(name, pieces, placement, None).read()
    return parameter(whole, name, first.requires_grad, device=first.device)


def rank_list_for_transform(
    rank_id: int, src_strategy_file: PathLike | None = None, dst_strategy_file: PathLike | None = None
) -> list[int]:
    """The old ranks whose files hold what the new rank needs."""
    if src_strategy_file is None:
        return [0]
    source, target = read_strategy(src_strategy_file), _strategy(dst_strategy_file) or {}
    needed: set[int] = set()
    for old, new in {(old, target.get(name)) for name, old in source.items()}:
        if new is None or rank_id // new.ranks in new.stages:
            blocks = holders(old, range(rank_count(source)), rank_id)
            needed |= {
                rank for block, rank in blocks.items() if new is None or old.overlaps(block, new, new.block(rank_id))
            }
    return sorted(needed, reverse=True)


def transform_checkpoint_by_rank(
    rank_id: int,
    checkpoint_files_map: Mapping[int, PathLike],
    save_checkpoint_file_name: PathLike,
    src_strategy_file: PathLike | None = None,
    dst_strategy_file: PathLike | None = None,
) -> None:
    source = _strategy(src_strategy_file)
    with open_ranks(checkpoint_files_map, source) as ranks:
        write_checkpoint(save_checkpoint_file_name, rearranged(ranks, source, _strategy(dst_strategy_file), rank_id))


def transform_checkpoints(
    src_checkpoints_dir: PathLike,
    dst_checkpoints_dir: PathLike,
    ckpt_prefix: str,
    src_strategy_file: PathLike | None = None,
    dst_strategy_file: PathLike | None = None,
    process_num: int = 1,
    output_format: str = "ckpt",
) -> None:
    """Write `rank_N/<prefix>N` for each new rank, from the last file by name in each old rank's folder."""
    check_format(output_format)
    source, target = _strategy(src_strategy_file), _strategy(dst_strategy_file)
    if source and target and _weights(source) < _weights(target):
        reject("transform_checkpoints of a source strategy that has only some of the target's parameters")
    files = {rank: paths[-1] for rank, paths in rank_files(src_checkpoints_dir).items()}
    with open_ranks(files, source) as ranks:
        new_ranks = range(rank_count(target) if target else 1)
        paths = {
            rank: Path(dst_checkpoints_dir, f"rank_{rank}", f"{ckpt_prefix}{rank}.{output_format}")
            for rank in new_ranks
        }
        _write_ranks(ranks, source, target, paths)


def _weights(strategy: Strategy) -> set[str]:
    return {name for name in strategy if not name.startswith(("accu_grads", "adam_m", "adam_v"))}


def _write_ranks(ranks: Ranks, source: Strategy | None, target: Strategy | None, paths: Mapping[int, Path]) -> None:
    for rank, path in paths.items():
        contents = rearranged(ranks, source, target, rank)
        path.parent.mkdir(parents=True, exist_ok=True)
        write_checkpoint(path, contents)


def unified_safetensors(
    src_dir: PathLike,
    src_strategy_file: PathLike,
    dst_dir: PathLike,
    merge_with_redundancy: bool = True,
    file_suffix: str | None = None,
    max_process_num: int = 64,
    choice_func: Callable[[str], bool | str] | None = None,
    split_dst_file: Sequence[int] = (),
) -> None:
    """Write whole tensors in parts of about 3 GiB. `choice_func` drops a weight, or gives it another name."""
    if split_dst_file:
        reject("unified_safetensors(split_dst_file=...)")
    strategy = read_strategy(src_strategy_file)
    sources = single_files(src_dir, f"*{file_suffix or ''}.safetensors", "`file_suffix`", file_suffix or "")
    files: dict[str, Contents] = {}
    weight_map, total = {}, 0
    with open_ranks(sources, strategy) as ranks:
        for name, value in rearranged(ranks, strategy).items():
            if name not in strategy or name.startswith("accu_grads") or not isinstance(value, Stored):
                files.setdefault("hyper_param.safetensors", {})[name] = value
            elif choice := choice_func is None or choice_func(name):
                key = choice if isinstance(choice, str) else name
                weight_map[key] = f"part{total // _PART_BYTES}.safetensors"
                files.setdefault(weight_map[key], {})[key] = value
                total += value.size
        Path(dst_dir).mkdir(parents=True, exist_ok=True)
        for file_name, contents in files.items():
            write_checkpoint(Path(dst_dir, file_name), contents)
    with replacing(Path(dst_dir, "param_name_map.json")) as file:
        file.write(json.dumps({"metadata": {"total_size": total}, "weight_map": weight_map}, indent=4).encode())


def load_distributed_checkpoint(
    network: torch.nn.Module | None,
    checkpoint_filenames: Sequence[PathLike] | None = None,
    predict_strategy: Any = None,
    train_strategy_filename: PathLike | None = None,
    strict_load: bool = False,
    dec_key: bytes | None = None,
    dec_mode: str = "AES-GCM",
    format: str = "ckpt",
    unified_safetensors_dir: PathLike | None = None,
    dst_safetensors_dir: PathLike | None = None,
    rank_id: int | None = None,
    output_format: str = "safetensors",
    name_map: Mapping[str, str] | None = None,
    max_process_num: int = 64,
    return_param_dict: bool = False,
) -> Any:
    """A parameter that is split reads only its own part. `predict_strategy` cuts for those that are slices by hand."""
    if dec_key is not None or (name_map and format == "ckpt"):
        reject("load_distributed_checkpoint with `dec_key`, or with `name_map` for .ckpt files,")
    check_format(format)
    check_format(output_format)
    if format == "ckpt":
        if network is None or not checkpoint_filenames:
            raise ValueError("load_distributed_checkpoint needs a network, and a file for each rank")
        _load_ranks(network, checkpoint_filenames, train_strategy_filename, strict_load)
        return True
    if unified_safetensors_dir is None or (network is None and dst_safetensors_dir is None):
        raise ValueError("This format needs `unified_safetensors_dir`, and a network or `dst_safetensors_dir`")
    with open_parts(unified_safetensors_dir) as stored:
        contents = _renamed(stored, name_map or {})
        if network is not None:
            found = read_parameters(contents | _hand_made_slices(network, contents, predict_strategy))
            return found if return_param_dict else load_param_into_net(network, found)
        target = _strategy(predict_strategy)
        new_ranks = range(rank_count(target) if target else 1) if rank_id is None else [rank_id]
        paths = {rank: Path(dst_safetensors_dir or "", f"rank_{rank}", f"net.{output_format}") for rank in new_ranks}
        _write_ranks({0: contents}, None, target, paths)
    return True


def _renamed(contents: Contents, old_names: Mapping[str, str]) -> Contents:
    taken = set(old_names.values())
    kept = {name: value for name, value in contents.items() if name not in taken}
    return kept | {new: contents[old] for new, old in old_names.items() if old in contents}


def _hand_made_slices(network: torch.nn.Module, contents: Contents, path: Any) -> Contents:
    """For a network whose layers do their own communication, and so have smaller weights than the files."""
    smaller = {
        name: value
        for name, param in parameters_dict(network).items()
        if isinstance(value := contents.get(name), Stored) and param.numel() < math.prod(value.shape)
    }
    strategy = read_strategy(path) if smaller and path else {}
    return {name: cut(name, value, strategy[name], get_rank()) for name, value in smaller.items() if name in strategy}


def _load_ranks(network: torch.nn.Module, files: Sequence[PathLike], path: PathLike | None, strict: bool) -> None:
    path = path or get_auto_parallel_context("strategy_ckpt_load_file")
    if not path:
        raise ValueError("load_distributed_checkpoint needs `train_strategy_filename` or `strategy_ckpt_load_file`")
    strategy = read_strategy(path)
    if len(files) != rank_count(strategy):
        raise CheckpointError(f"{path} describes {rank_count(strategy)} ranks, but {len(files)} files were given")
    names = parameters_dict(network).keys() & strategy.keys()
    with open_ranks(dict(enumerate(files)), strategy) as ranks:
        try:
            joined = rearranged(ranks, strategy)
            load_param_into_net(network, read_parameters({key: joined[key] for key in joined if key in names}), strict)
        except (CheckpointError, MismatchError) as error:
            raise type(error)(f"{error}. The slices were joined by the strategy {path}") from None

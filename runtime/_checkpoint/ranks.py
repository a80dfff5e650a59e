"""Join the files that the ranks of one run saved, and cut them again for another run."""

from __future__ import annotations

import contextlib
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import torch

from .. import log
from .._base.formulas import Region, shape_of, within
from .disk import FORMATS, open_checkpoint
from .placement import Block, Placement, Strategy, rank_count
from .replacing import PathLike
from .stored import CheckpointError, Contents, Stored

Ranks = Mapping[int, Contents]


def rank_files(folder: PathLike, pattern: str = "*") -> dict[int, list[Path]]:
    """The checkpoints in each `rank_N` folder, sorted by name."""
    found: dict[int, list[Path]] = {}
    for path in sorted(Path(folder).glob(f"rank_*/{pattern}")):
        if (rank := re.fullmatch(r"rank_([0-9]+)", path.parent.name)) and path.suffix[1:] in FORMATS:
            found.setdefault(int(rank[1]), []).append(path)
    if not found:
        raise CheckpointError(f"{folder} has no checkpoint that matches rank_N/{pattern}")
    return dict(sorted(found.items()))


def single_files(folder: PathLike, pattern: str, option: str, counters: str = "") -> dict[int, Path]:
    """Each rank's only checkpoint. `option` is what the user can narrow the pattern with."""
    found = {rank: _ending_in(counters, paths) for rank, paths in rank_files(folder, pattern).items()}
    if several := next((paths for paths in found.values() if len(paths) > 1), None):
        raise CheckpointError(f"{several[0].parent} has {len(several)} checkpoints; choose one with {option}")
    return {rank: paths[0] for rank, paths in found.items()}


def _ending_in(counters: str, paths: list[Path]) -> list[Path]:
    """As MindSpore chooses by `[RUN-]EPOCH_STEP` or `STEP`: whole numbers, and then the earliest run's shorter name."""
    if not re.fullmatch(r"[-_]?(\d+-)?(\d+_)?\d+", counters):
        return paths
    bare = counters.lstrip("-_")
    ending = re.compile(f"-{bare}$" if re.fullmatch(r"\d+_\d+", bare) else f"(?<!rank)_{bare}$")
    fitting = [path for path in paths if ending.search(path.stem)]
    return [path for path in fitting if len(path.name) == min(len(each.name) for each in fitting)] or paths


@contextlib.contextmanager
def open_ranks(files: Mapping[int, PathLike], strategy: Strategy | None, check_crc: bool = False) -> Iterator[Ranks]:
    if strategy and max(files) >= rank_count(strategy):
        raise CheckpointError(f"{files[max(files)]} is rank {max(files)}, but the strategy has {rank_count(strategy)}")
    with contextlib.ExitStack() as stack:
        yield {rank: stack.enter_context(open_checkpoint(files[rank], check_crc=check_crc)) for rank in sorted(files)}


def holders(placement: Placement, ranks: Iterable[int], near: int = 0) -> dict[Block, int]:
    """One rank for each block. Of several replicas, the one in the first stage that is nearest to rank `near`."""
    size = placement.ranks
    found: dict[Block, int] = {}
    for rank in sorted(ranks, key=lambda rank: (rank // size, abs(rank % size - near % size))):
        if rank // size in placement.stages:
            found.setdefault(placement.block(rank), rank)
    return found


def join(
    name: str, pieces: Mapping[int, Stored], placement: Placement, for_rank: tuple[Placement, int] | None
) -> Stored:
    """The whole tensor. With `for_rank`, only what that rank of another placement holds is filled in."""
    sources = holders(placement, pieces, for_rank[1] if for_rank else 0)
    needed = {placement.block(rank) for rank in range(placement.ranks)}
    if for_rank:
        target, rank = for_rank
        needed = {block for block in needed if placement.overlaps(block, target, target.block(rank))}
    if absent := needed - sources.keys():
        start = min(placement.stages) * placement.ranks
        rank = holders(placement, range(start, start + placement.ranks))[min(absent)]
        raise CheckpointError(f"A part of {name!r} is missing: it should be in the checkpoint of rank {rank}")
    sources = {block: sources[block] for block in sorted(needed)}
    first = pieces[next(iter(sources.values()))]
    if len(first.shape) != len(placement.axes):
        if math.prod(placement.counts) == 1:
            return first
        raise CheckpointError(f"{name!r} has the shape {first.shape}, but {len(placement.axes)} axes in the strategy")
    shape = placement.whole_shape(first.shape)
    for block, rank in sources.items():
        piece, expected = pieces[rank], placement.block_shape(shape, block)
        if (piece.dtype, piece.shape) != (first.dtype, expected) or not placement.fits(shape):
            found = f"{piece.dtype} {piece.shape}"
            raise CheckpointError(f"{name!r} is {found} in rank {rank}, but its layout needs {first.dtype} {expected}")

    def read() -> torch.Tensor:
        whole = torch.empty(shape, dtype=first.dtype, device="cpu")
        views = [placement.view(whole, block) for block in sources]
        for view, rank in zip(views, sources.values(), strict=True):
            view.copy_(pieces[rank].read().reshape(view.shape))
        if len(views) > 1 and all(torch.equal(views[0], view) for view in views[1:]) and _varies(views[0]):
            log.warning(
                "Every rank holds the same part of %r. If they saved whole tensors, use one file as it is", name
            )
        return whole

    def read_part(region: Region) -> torch.Tensor:
        part = torch.empty(shape_of(region), dtype=first.dtype, device="cpu")
        for block, rank in sources.items():
            held = placement.region(shape, block)
            both = [slice(max(a.start, b.start), min(a.stop, b.stop)) for a, b in zip(region, held, strict=True)]
            if all(bounds.start < bounds.stop for bounds in both):
                part[within(both, region)] = pieces[rank].part(within(both, held))
        return part

    origin = f"{first.origin} and the rest, by {placement}" if first.origin and not for_rank else None
    return (
        first
        if shape == first.shape
        else Stored(first.dtype, shape, read, None if placement.fields else read_part, origin)
    )


def _varies(x: torch.Tensor) -> bool:
    return x.numel() > 1 and not torch.equal(x, x[(0,) * x.ndim].expand_as(x))


def cut(name: str, whole: Stored, placement: Placement, rank: int) -> Stored:
    if math.prod(placement.counts) == 1:
        return whole
    if not placement.fits(whole.shape):
        raise CheckpointError(f"{name!r} of shape {whole.shape} cannot be split into {placement.counts} blocks")
    block = placement.block(rank)
    shape = placement.block_shape(whole.shape, block)
    if placement.fields:
        return Stored(whole.dtype, shape, lambda: placement.view(whole.read(), block).reshape(shape))
    return Stored(whole.dtype, shape, lambda: whole.part(placement.region(whole.shape, block)))


def _unlisted(name: str, copies: Mapping[int, Stored], preferred: int) -> Stored:
    """A tensor that the strategy does not mention should be the same on every rank."""
    rank = preferred if preferred in copies else min(copies)

    def read() -> torch.Tensor:
        value = copies[rank].read()
        if any(other != rank and not torch.equal(value, copies[other].read()) for other in copies):
            log.warning("%r is not in the strategy, and differs between ranks; rank %d's is kept", name, rank)
        return value

    return Stored(copies[rank].dtype, copies[rank].shape, read)


def rearranged(ranks: Ranks, source: Strategy | None, target: Strategy | None = None, rank: int = 0) -> Contents:
    """What `rank` holds under the target strategy. No strategy means whole tensors."""
    contents: Contents = {}
    for name in dict.fromkeys(name for held in ranks.values() for name in held):
        values = {index: held[name] for index, held in ranks.items() if name in held}
        pieces = {index: value for index, value in values.items() if isinstance(value, Stored)}
        new = (target or {}).get(name)
        if new and rank // new.ranks not in new.stages:
            continue
        if not pieces:
            contents[name] = values[min(values)]
        elif source and name not in source:
            contents[name] = _unlisted(name, pieces, rank)
        else:
            whole = join(name, pieces, source[name], (new, rank) if new else None) if source else pieces[min(pieces)]
            contents[name] = cut(name, whole, new, rank) if new else whole
    _check_stages(ranks, source, target, rank)
    return contents


def _check_stages(ranks: Ranks, source: Strategy | None, target: Strategy | None, rank: int) -> None:
    """A pipeline stage with no file at all leaves no trace among the names that were read."""
    for name, old in (source or {}).items():
        new = (target or {}).get(name)
        is_needed = target is None or (new is not None and rank // new.ranks in new.stages)
        if is_needed and not any(index // old.ranks in old.stages for index in ranks):
            raise CheckpointError(f"No checkpoint of pipeline stage {min(old.stages)} was given, which holds {name!r}")

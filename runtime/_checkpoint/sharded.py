"""Training state that each rank saves its own part of, with torch.distributed.checkpoint."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
import shutil
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist

from .._base.deferred import is_deferred, value_of
from .._cell.cells import get_parameters
from .._state import mixing
from .._state.parameters import name_of, write
from .._state.records import current
from .._state.shards import is_distributed
from ..communication._differentiable import announce
from ..communication._groups import WORLD, get_group_size, get_rank
from .files import read_parameter
from .replacing import PathLike, inherit_access, try_lock
from .sharing import from_all
from .stored import CheckpointError

Cells = torch.nn.Module | Sequence[torch.nn.Module]

_INDEX, _PARTS = ".metadata", ".distcp"


def _on_parts(function: Callable[[Cells, PathLike], None]) -> Callable[[Cells, PathLike], None]:
    @functools.wraps(function)
    def run(cells: Cells, folder: PathLike) -> None:
        announce(WORLD)
        with mixing.suspended():
            function(cells, folder)

    return run


@_on_parts
def save_sharded(cells: Cells, folder: PathLike) -> None:
    """Save the parameters of a cell, or of several such as `[net, optimizer]`. Every rank must call this.

    `folder` is one that all ranks see. An earlier state in it is replaced only when the new one is complete.
    """
    import torch.distributed.checkpoint as dcp

    target = Path(os.path.realpath(folder))
    partial, previous = _beside(target, "partial"), _beside(target, "previous")
    state = {name: value_of(param) for name, param in _parameters(cells).items()}
    different = _differing(state)
    state = {_own_key(name, get_rank()) if name in different else name: value for name, value in state.items()}

    def prepare() -> None:
        if target.exists() and not (target.is_dir() and all(map(_is_ours, target.iterdir()))):
            raise CheckpointError(f"Cannot save to {folder}: it exists, and holds more than a sharded state")
        if not target.parent.is_dir():
            raise FileNotFoundError(f"Cannot save {folder}: its folder does not exist")
        partial.mkdir(exist_ok=True)
        if sys.platform != "win32":
            held.callback(os.close, descriptor := os.open(partial, os.O_RDONLY))
            if not try_lock(descriptor):
                raise CheckpointError(f"Cannot save to {folder}: another process is saving there")
        for abandoned in partial.iterdir():
            abandoned.unlink()
        if target.exists():
            inherit_access(partial, target)

    def commit() -> None:
        if (target / _INDEX).exists():
            for file in partial.iterdir():
                inherit_access(file, target / (file.name if (target / file.name).exists() else _INDEX))
        if target.exists():
            shutil.rmtree(previous, ignore_errors=True)
            target.rename(previous)
        partial.rename(target)
        shutil.rmtree(previous, ignore_errors=True)

    with contextlib.ExitStack() as held:
        _on_first_rank(prepare)
        with _explained(f"{folder} could not be written"):
            dcp.save(state, storage_writer=dcp.FileSystemWriter(partial), no_dist=_is_alone())  # type: ignore[attr-defined]
        _on_first_rank(commit)


@_on_parts
def load_sharded(cells: Cells, folder: PathLike) -> None:
    """Restore what `save_sharded` saved, on any number of ranks. Every rank must call this.

    Nothing changes unless every parameter can be restored.
    """
    import torch.distributed.checkpoint as dcp

    from .sharded_index import Reader

    source = Path(os.path.realpath(folder))
    if not source.exists() and _beside(source, "previous").exists():  # a save was cut off between its two renames
        source = _beside(source, "previous")
    if not (source / _INDEX).is_file():
        raise CheckpointError(f"{folder} is not a folder that save_sharded wrote: it has no {_INDEX}")
    reader = Reader(source)
    with _explained(f"{folder} has a damaged {_INDEX}"):
        saved: dict[str, Any] = reader.read_metadata().state_dict_metadata
    params = {_key_in(saved, name, param, folder): param for name, param in _parameters(cells).items()}
    later = {key for key, param in params.items() if is_deferred(param)}
    state = {key: torch.empty_like(param.detach()) for key, param in params.items() if key not in later}
    with _explained(f"{folder} could not be read"):
        dcp.load(state, storage_reader=reader, no_dist=_is_alone())  # type: ignore[attr-defined]
        state |= {key: read_parameter(key, value).detach() for key, value in reader.tensors(later).items()}
    for key, param in params.items():
        write(param, state.pop(key))


def _parameters(cells: Cells) -> dict[str, torch.Tensor]:
    found: dict[str, torch.Tensor] = {}
    for cell in [cells] if isinstance(cells, torch.nn.Module) else cells:
        if not isinstance(cell, torch.nn.Module):
            raise TypeError(f"A sharded state belongs to cells, not to {type(cell).__name__}")
        for param in map(current, get_parameters(cell)):
            if not param.is_meta and found.setdefault(name_of(param), param) is not param:
                raise ValueError(f"Two parameters are named {name_of(param)!r}; save their cells to separate folders")
    return found


def _is_alone() -> bool:
    return not dist.is_initialized() or dist.get_world_size() == 1


def _differing(state: dict[str, torch.Tensor]) -> set[str]:
    """The plain tensors that are not the same on all ranks, of which torch would keep one."""
    if _is_alone():
        return set()
    digests = {
        name: hashlib.sha256(value.contiguous().view(-1).view(torch.uint8).cpu().numpy().data).digest()
        for name, value in state.items()
        if not is_distributed(value)
    }
    everyones = from_all(digests)
    return {name for name, own in digests.items() if any(other.get(name, own) != own for other in everyones)}


def _own_key(name: str, rank: int) -> str:
    return f"{name}@rank {rank} of {get_group_size()}"


def _key_in(saved: dict[str, Any], name: str, param: torch.Tensor, folder: PathLike) -> str:
    own = _own_key(name, get_rank())
    key = name if name in saved else own if own in saved and not is_distributed(param) else None
    if key is None:
        key = min((key for key in saved if key.startswith(f"{name}@rank ")), default=None)
        if key is None:
            raise CheckpointError(f"{folder} does not hold {name!r}")
        if param.requires_grad:  # for moving statistics, one rank's will do
            ranks = key.rpartition(" ")[2]
            raise CheckpointError(f"{folder} holds a different {name!r} for each of {ranks} ranks, and needs as many")
    if (shape := tuple(getattr(saved[key], "size", ()))) != tuple(param.shape):
        raise CheckpointError(f"{folder} holds {name!r} with the shape {shape}, not {tuple(param.shape)}")
    return key


def _beside(folder: Path, kind: str) -> Path:
    return folder.with_name(f".{folder.name}.{kind}")


def _is_ours(path: Path) -> bool:
    return path.name == _INDEX or path.suffix == _PARTS


def _on_first_rank(action: Callable[[], None]) -> None:
    """All ranks wait for it, and all raise its error."""
    outcome: list[Exception | None] = [None]
    if _is_alone() or dist.get_rank() == 0:
        try:
            action()
        except (OSError, CheckpointError) as error:
            outcome = [error]
    if not _is_alone():
        dist.broadcast_object_list(outcome)
    if outcome[0]:
        raise outcome[0]


@contextlib.contextmanager
def _explained(failure: str) -> Iterator[None]:
    from torch.distributed.checkpoint.api import CheckpointException

    try:
        with warnings.catch_warnings(), torch.device("cpu"):
            warnings.filterwarnings("ignore", "torch.distributed is (disabled|unavailable)")
            yield
    except CheckpointException as error:
        cause, _ = next(iter(error.failures.values()))
        raise CheckpointError(f"{failure}: {cause!r}") from cause
    except Exception as error:
        raise CheckpointError(f"{failure}: {error!r}") from error

"""Read the weights in a file of `torch.save`, without running any code that it holds."""

from __future__ import annotations

import pickle
import re
import zipfile
from collections.abc import Mapping
from typing import Any

import torch

from .disk import open_source
from .replacing import PathLike
from .stored import CheckpointError, Contents, Stored


def is_pth(path: PathLike) -> bool:
    with open_source(path) as source:
        head = source.read((0, min(source.size, 9)))
    # A safetensors file starts with a length, whose low bytes can look like anything.
    return head[4:9] != b"\0\0\0\0{" and bool(re.match(rb"PK\x03\x04|\x80[\x02-\x05]", head))


def _load(path: PathLike) -> Any:
    try:
        return torch.load(path, map_location="cpu", weights_only=True, mmap=zipfile.is_zipfile(path))
    except pickle.UnpicklingError as error:
        held = found[1] if (found := re.search(r"GLOBAL (\S+)", str(error))) else "more than tensors and plain values"
        raise CheckpointError(f"{path} holds {held}, which is unsafe to load; save only the state_dict") from None
    except Exception as error:  # torch has no one error for a damaged file
        cause = str(error).partition("\n")[0].partition(". ")[0] or type(error).__name__
        raise CheckpointError(f"{path} is truncated, corrupt or no state_dict: {cause}") from None


def _tables(value: Any, path: tuple[str, ...] = ()) -> dict[str, Mapping[Any, Any]]:
    """The mappings of names to tensors, by the dotted path to each. An optimizer's state lies under numbers."""
    if not isinstance(value, Mapping) or len(path) > 8:
        return {}
    found = {".".join(path): value} if any(isinstance(each, torch.Tensor) for each in value.values()) else {}
    for key, each in value.items():
        found |= _tables(each, (*path, key)) if isinstance(key, str) else {}
    return found


def read_pth(path: PathLike, entry: str | None) -> tuple[Contents, list[str]]:
    """The tensors of the file's state_dict, or of the one under `entry`, and the names of whatever is left out."""
    loaded = _load(path)
    tables = _tables(loaded)
    if entry is None and len(tables) == 1:
        (entry,) = tables
    if entry not in tables:
        choices = ", ".join(map(repr, tables))
        raise CheckpointError(
            f"{path} has tensors under {choices}; choose with --entry" if tables else f"{path} has no state_dict"
        )
    contents: Contents = {
        str(key): _stored(path, key, value) for key, value in tables[entry].items() if isinstance(value, torch.Tensor)
    }
    beside = [key for key in loaded if key != entry and not entry.startswith(f"{key}.")] if entry else []
    return contents, [str(key) for key in (*beside, *(key for key in tables[entry] if str(key) not in contents))]


def _stored(path: PathLike, key: object, value: torch.Tensor) -> Stored:
    is_plain = type(value) in (torch.Tensor, torch.nn.Parameter) and value.layout == torch.strided
    if not is_plain or value.is_quantized or value.is_meta:
        raise CheckpointError(
            f"{path} holds {key!r} as a sparse, quantized, split or empty tensor; save it dense and whole"
        )
    return Stored(value.dtype, tuple(value.shape), lambda: value.detach().resolve_conj().resolve_neg())

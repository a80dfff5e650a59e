"""`save_checkpoint` and `load_checkpoint`."""

from __future__ import annotations

import math
import os
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch

from .._cells import get_parameters
from .._devices import current_device
from .._parameters import name_of
from .._records import Record, current, mark, marked
from .._shards import whole
from .._tensors import tensor
from .._unsupported import reject
from . import wire
from .loading import load_param_into_net

_TYPE_NAMES = (
    "Bool Int8 Int16 Int32 Int64 UInt8 UInt16 UInt32 UInt64 Float16 Float32 Float64 BFloat16 Complex64 Complex128"
)
_DTYPES: dict[str, torch.dtype] = {name: getattr(torch, name.lower()) for name in _TYPE_NAMES.split()}
_NAMES = {dtype: name for name, dtype in _DTYPES.items()}
_TEXT_TYPE, _TEXT_ENCODING = "str", "utf-32-le"

Prefixes = str | Sequence[str] | None


def save_checkpoint(
    save_obj: Any,
    ckpt_file_name: str | os.PathLike[str],
    integrated_save: bool = True,
    async_save: bool | str = False,
    append_dict: Mapping[str, Any] | None = None,
    enc_key: bytes | None = None,
    enc_mode: str = "AES-GCM",
    choice_func: Callable[[str], bool] | None = None,
    crc_check: bool = False,
    format: str = "ckpt",
) -> None:
    """Write a file that MindSpore loads. The old file stays whole until the new one is complete."""
    if enc_key is not None or format != "ckpt":
        reject("save_checkpoint with encryption" if enc_key else f"save_checkpoint(format={format!r})")
    values = {name: value for name, value in _named_values(save_obj) if choice_func is None or choice_func(name)}
    values |= append_dict or {}
    path = Path(ckpt_file_name)
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder, not a checkpoint file")
    path = path if path.name.endswith(".ckpt") else path.with_name(f"{path.name}.ckpt")
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            wire.write(file, (_encoded(name, value) for name, value in values.items()), crc_check)
        partial.replace(path)
    except FileNotFoundError:
        raise FileNotFoundError(f"Cannot save {path}: its folder does not exist") from None
    finally:
        partial.unlink(missing_ok=True)


def _named_values(source: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(source, Mapping):
        yield from source.items()
        return
    if not isinstance(source, torch.nn.Module | list | tuple):
        raise TypeError(f"save_checkpoint takes a cell, a list or a dict, not {type(source).__name__}")
    for item in get_parameters(source) if isinstance(source, torch.nn.Module) else source:
        yield (item["name"], item["data"]) if isinstance(item, Mapping) else (name_of(item), item)


def _encoded(name: str, value: Any) -> tuple[str, str, Sequence[int], memoryview]:
    if isinstance(value, str):
        return name, _TEXT_TYPE, [0], memoryview((value or "\0").encode(_TEXT_ENCODING))
    value = current(value) if isinstance(value, torch.Tensor) else tensor(value, device="cpu")
    data = whole(value.detach()).cpu().contiguous()
    dims = list(data.shape)
    record = marked(value)
    if record and len(dims) == 3 and isinstance(record.module(), torch.nn.Conv1d | torch.nn.ConvTranspose1d):
        dims.insert(2, 1)  # MindSpore's 1-D kernels have a unit height
    return name, _NAMES[data.dtype], dims, data.reshape(-1).view(torch.uint8).numpy().data


def load_checkpoint(
    ckpt_file_name: str | os.PathLike[str],
    net: torch.nn.Module | None = None,
    strict_load: bool = False,
    filter_prefix: Prefixes = None,
    dec_key: bytes | None = None,
    dec_mode: str = "AES-GCM",
    specify_prefix: Prefixes = None,
    choice_func: Callable[[str], bool] | None = None,
    crc_check: bool = False,
    remove_redundancy: bool = False,
    format: str = "ckpt",
) -> dict[str, Any]:
    """The file's parameters by name, on the default device. Strings come back as strings."""
    if dec_key is not None or remove_redundancy or format != "ckpt":
        reject("load_checkpoint with `dec_key`, `remove_redundancy` or another format than 'ckpt'")
    path = os.fspath(ckpt_file_name)
    if not os.path.isfile(path):
        raise wire.CheckpointError(f"{path} does not exist, or is not a file")

    def is_wanted(name: str) -> bool:
        if (specify_prefix and not name.startswith(_as_tuple(specify_prefix))) or name.startswith(
            _as_tuple(filter_prefix)
        ):
            return False
        return choice_func is None or choice_func(name)

    with open(path, "rb") as file:
        reader = wire.Reader(file, path)
        if crc_check:
            reader.check_crc()
        found = {entry.name: _decoded(reader, entry) for entry in reader.entries() if is_wanted(entry.name)}
    if not found:
        raise wire.CheckpointError(f"{path} has no parameter that passes the given filters")
    if net is not None:
        load_param_into_net(net, found, strict_load)
    return found


def _as_tuple(prefixes: Prefixes) -> tuple[str, ...]:
    return (prefixes,) if isinstance(prefixes, str) else tuple(prefixes or ())


def _decoded(reader: wire.Reader, entry: wire.Entry) -> torch.nn.Parameter | str:
    if entry.type_name == _TEXT_TYPE:
        try:
            return reader.content(entry).decode(_TEXT_ENCODING).rstrip("\0")
        except UnicodeDecodeError:
            raise reader.fail(f"is corrupt: {entry.name!r} is not text") from None
    dtype = _DTYPES.get(entry.type_name)
    if dtype is None:
        raise reader.fail(f"holds {entry.name!r} of type {entry.type_name!r}, which is not supported")
    shape = [] if entry.dims == [0] else entry.dims  # the writer of 2020 gave scalars one dimension of 0
    expected = math.prod(shape) * dtype.itemsize
    if len(entry.slices) > 1 and entry.slices[-1][1] == expected:  # the same name twice: the last one wins
        entry.slices = entry.slices[-1:]
    if entry.size != expected or not expected:
        raise reader.fail(
            f"is truncated or corrupt: {entry.name!r} has {entry.size} bytes, and its shape needs {expected}"
        )
    data = torch.frombuffer(reader.content(entry), dtype=dtype).reshape(shape).to(current_device())
    result = torch.nn.Parameter(data, requires_grad=data.is_floating_point())
    mark(result, Record(entry.name))
    return result

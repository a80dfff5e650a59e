"""`save_checkpoint`, `load_checkpoint`, and the conversions between the two formats."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any

import torch

from .._base.deferred import deferred, value_of
from .._base.deferring import is_worth_deferring
from .._base.devices import current_device
from .._base.formulas import Formula
from .._base.unsupported import reject
from .._cell.cells import get_parameters
from .._state.parameters import name_of
from .._state.records import Record, current, mark, marked
from .._state.shards import is_distributed, is_split, whole
from .._state.slicing import own_rank
from .._state.tensors import tensor
from .disk import check_format, open_checkpoint, open_source, read_contents, write_checkpoint
from .loading import load_param_into_net
from .replacing import PathLike
from .sharing import choices_on
from .slices import listed_slicing, own_slice
from .stored import CheckpointError, Contents, Filter, Stored

Prefixes = str | Sequence[str] | None
_WITHOUT_REDUNDANCY = "remove_redundancy"  # the note by which a safetensors file says so


def save_checkpoint(
    save_obj: Any,
    ckpt_file_name: PathLike,
    integrated_save: bool = True,
    async_save: bool | str = False,
    append_dict: Mapping[str, Any] | None = None,
    enc_key: bytes | None = None,
    enc_mode: str = "AES-GCM",
    choice_func: Filter | None = None,
    crc_check: bool = False,
    format: str = "ckpt",
    *,
    remove_redundancy: bool | None = None,
    incremental: bool = False,
    global_step_num: int | None = None,
) -> None:
    """Write a file that MindSpore loads. The old file stays whole until the new one is complete."""
    if enc_key is not None or incremental or global_step_num is not None:
        reject("save_checkpoint with `enc_key`, `incremental` or `global_step_num`")
    check_format(format)
    values = dict(_named_values(save_obj))
    chosen = {*filter(choice_func, values)} if choice_func else {*values}
    path = os.fspath(ckpt_file_name)
    if not (path.endswith(format) or os.path.isdir(path)):
        path += f".{format}"
    may_differ = choice_func is not None and not integrated_save
    together = _read_together(values, chosen, bool(remove_redundancy)) if may_differ else {}
    saved = {name: value for name, value in values.items() if name in chosen} | dict(append_dict or {})
    entries = {name: _entry(value, integrated_save) for name, value in saved.items()}
    entries |= {name: stored for name, stored in together.items() if name not in (append_dict or ())}
    notes = {} if remove_redundancy is None else {_WITHOUT_REDUNDANCY: str(remove_redundancy)}
    write_checkpoint(path, {name: each for name, each in entries.items() if each is not None}, crc_check, **notes)


def _entry(value: Any, is_whole: bool) -> Stored | str | None:
    """None for a weight of another pipeline stage."""
    if isinstance(value, str):
        return value
    if is_whole or not (slicing := listed_slicing(value)):
        return as_stored(value)
    return own_slice(value, slicing, as_stored(value).shape) if slicing.is_held_by(own_rank()) else None


def _read_together(values: Mapping[str, Any], chosen: set[str], is_collective: bool) -> dict[str, Stored]:
    """A split tensor is read by all its ranks at once. If they have chosen different ones, that is done beforehand."""
    split = {name: current(x) for name, x in values.items() if isinstance(x, torch.Tensor) and is_split(current(x))}
    meshes: list[Any] = [x.device_mesh for x in split.values() if is_distributed(x)]
    mesh = next((each for each in meshes if each.get_coordinate() is not None), None)
    if not (split if is_collective else mesh is not None and chosen & split.keys()):
        return {}
    choices, found = choices_on(None if is_collective else mesh, chosen & split.keys()), {}
    for name in split if len(choices) > 1 else ():
        if any(name in each for each in choices) and isinstance(entry := _entry(values[name], False), Stored):
            data = entry.read()
            if name in chosen:
                found[name] = Stored(entry.dtype, entry.shape, data.clone().detach)
    return found


def async_ckpt_thread_status() -> bool:
    """A save is complete when `save_checkpoint` returns, so none is ever under way."""
    return False


def _named_values(source: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(source, Mapping):
        yield from source.items()
        return
    if not isinstance(source, torch.nn.Module | list | tuple):
        raise TypeError(f"save_checkpoint takes a cell, a list or a dict, not {type(source).__name__}")
    for item in get_parameters(source) if isinstance(source, torch.nn.Module) else source:
        yield (item["name"], item["data"]) if isinstance(item, Mapping) else (name_of(item), item)


def as_stored(value: Any) -> Stored:
    data = current(value) if isinstance(value, torch.Tensor) else tensor(value, device="cpu")
    shape = list(data.shape)
    record = marked(data)
    if record and len(shape) == 3 and isinstance(record.module(), torch.nn.Conv1d | torch.nn.ConvTranspose1d):
        shape.insert(2, 1)  # MindSpore's 1-D kernels have a unit height
    return Stored(data.dtype, tuple(shape), lambda: whole(value_of(data)).cpu().reshape(shape))


def load_checkpoint(
    ckpt_file_name: PathLike,
    net: torch.nn.Module | None = None,
    strict_load: bool = False,
    filter_prefix: Prefixes = None,
    dec_key: bytes | None = None,
    dec_mode: str = "AES-GCM",
    specify_prefix: Prefixes = None,
    choice_func: Filter | None = None,
    crc_check: bool = False,
    remove_redundancy: bool = False,
    format: str = "ckpt",
) -> dict[str, Any]:
    """The file's parameters by name, on the default device. Strings come back as strings."""
    if dec_key is not None:
        reject("load_checkpoint with `dec_key`")
    check_format(format)

    def is_wanted(name: str) -> bool:
        is_listed = name.startswith(_as_tuple(specify_prefix) or "") and not name.startswith(_as_tuple(filter_prefix))
        return is_listed and (choice_func is None or choice_func(name))

    with open_source(ckpt_file_name) as source:
        found = read_parameters(read_contents(source, is_wanted, crc_check))
    if not found:
        raise CheckpointError(f"{ckpt_file_name} has no parameter that passes the given filters")
    if net is not None:
        is_partial = source.notes.get(_WITHOUT_REDUNDANCY, str(remove_redundancy)) == "True"  # the file knows best
        load_param_into_net(net, found, strict_load, is_partial)
    return found


def load_checkpoint_async(*args: Any, **kwargs: Any) -> Future[dict[str, Any]]:
    """`load_checkpoint`, finished by the time that it returns."""
    future: Future[dict[str, Any]] = Future()
    future.set_result(load_checkpoint(*args, **kwargs))
    return future


def _as_tuple(prefixes: Prefixes) -> tuple[str, ...]:
    return (prefixes,) if isinstance(prefixes, str) else tuple(prefixes or ())


def read_parameters(contents: Contents) -> dict[str, Any]:
    return {name: value if isinstance(value, str) else read_parameter(name, value) for name, value in contents.items()}


def read_parameter(name: str, value: Stored) -> torch.nn.Parameter:
    device = current_device()
    if is_worth_deferring(value.shape, value.dtype, device):
        formula = Formula(value.read, value.part, value.origin).each_element(lambda x: x.to(device), "")
        data: torch.Tensor = deferred(formula, value.shape, value.dtype, device)
    else:
        data = value.read().to(device)
    result = torch.nn.Parameter(data, requires_grad=value.dtype.is_floating_point)
    mark(result, Record(name))
    return result


def _converter(source_format: str, target_format: str) -> Any:
    def convert(
        file_path: PathLike,
        save_path: PathLike | None = None,
        name_map: Mapping[str, str] | None = None,
        file_name_regex: str | None = None,
        processes_num: int = 1,
    ) -> None:
        """Write one file, or those of a folder's `rank*` folders, in the other format."""
        root = Path(file_path)
        paths = sorted(root.glob(f"rank*/*.{source_format}")) if root.is_dir() else [root]
        paths = [path for path in paths if re.search(file_name_regex or "", path.name if root.is_dir() else str(path))]
        if not paths:
            raise CheckpointError(f"{root} has no .{source_format} file that passes the given filters")
        base = root if root.is_dir() else root.parent
        for path in paths:
            target = Path(save_path or base, path.relative_to(base)).with_suffix(f".{target_format}")
            with open_checkpoint(path) as contents:
                target.parent.mkdir(parents=True, exist_ok=True)
                write_checkpoint(target, {(name_map or {}).get(name, name): value for name, value in contents.items()})

    convert.__name__ = f"{source_format}_to_{target_format}"
    return convert


ckpt_to_safetensors = _converter("ckpt", "safetensors")
safetensors_to_ckpt = _converter("safetensors", "ckpt")

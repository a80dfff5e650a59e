"""Give a checkpoint's tensors the keys, shapes and dtypes of a converted model's `state_dict`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import torch

from .._cell.cells import named_parameters
from .._state.parameters import name_of
from .files import as_stored
from .loading import MismatchError, check_fit, match_names
from .stored import Contents, Stored


@dataclass
class StateDict:
    contents: Contents
    missing: list[str]  # MindSpore names that the checkpoint lacks
    unused: list[str]


def state_dict_for(build: Callable[[], torch.nn.Module], contents: Contents, keep_missing: bool) -> StateDict:
    """The model is built without memory, unless its constructor or the result needs its own values."""
    try:
        with torch.device("meta"):
            result = _matched(build(), contents, keep_missing)
    except MismatchError:
        raise
    except Exception:  # a real fault shows again below
        result = None
    result = result or _matched(build(), contents, keep_missing)
    assert result is not None
    return result


def _matched(model: torch.nn.Module, contents: Contents, keep_missing: bool) -> StateDict | None:
    tensors = {key: value for key, value in contents.items() if isinstance(value, Stored)}
    paths = dict(named_parameters(model))
    names = {id(param): name_of(param) for param in paths.values()}
    if len(set(names.values())) < len(names) and paths.keys() <= tensors.keys():
        names = {id(param): path for path, param in paths.items()}  # as they are once the model has been called
    sources, missing = match_names(list(names.values()), list(tensors), strict=False)
    state: Contents = {}
    for key, param in model.state_dict(keep_vars=True).items():
        name = names.get(id(param))
        if name in sources:
            state[key] = _like(param, name, tensors[sources[name]])
        elif name in missing and not keep_missing:
            continue
        elif key.endswith("num_batches_tracked"):
            state[key] = as_stored(torch.zeros_like(param, device="cpu"))
        elif param.is_meta:
            return None
        else:
            state[key] = as_stored(param.detach())
    used = set(sources.values())
    return StateDict(state, missing, [key for key in contents if key not in used])


def _like(param: torch.Tensor, name: str, value: Stored) -> Stored:
    check_fit(name, param, value.shape, value.dtype, strict=False)
    dtype, shape = param.dtype, tuple(param.shape)
    return Stored(dtype, shape, lambda: value.read().reshape(shape).to(dtype))

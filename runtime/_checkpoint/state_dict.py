"""Give a checkpoint's tensors the keys, shapes and dtypes of a converted model's `state_dict`, or MindSpore's."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import torch

from .._cell.cells import named_parameters
from .._state.keys import Keys
from .._state.parameters import name_of
from .files import as_stored
from .loading import MismatchError, check_fit, match_names
from .stored import Contents, Stored


@dataclass
class StateDict:
    contents: Contents
    missing: list[str]  # MindSpore names that the checkpoint lacks
    unused: list[str]


Build = Callable[[], torch.nn.Module]


def state_dict_for(build: Build, contents: Contents, keep_missing: bool) -> StateDict:
    return _with_model(build, lambda model: _matched(model, contents, keep_missing))


def checkpoint_for(build: Build, contents: Contents) -> StateDict:
    """The way back: what MindSpore would have saved of the model, had it these weights."""
    return _with_model(build, lambda model: _under_mindspore_names(model, contents))


def _with_model(build: Build, match: Callable[[torch.nn.Module], StateDict | None]) -> StateDict:
    """The model is built without memory, unless its constructor or the result needs its own values."""
    try:
        with torch.device("meta"):
            result = match(build())
    except MismatchError:
        raise
    except Exception:  # a real fault shows again below
        result = None
    result = result or match(build())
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
            state[key] = _like(param, name, tensors[sources[name]], tuple(param.shape))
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


def _under_mindspore_names(model: torch.nn.Module, contents: Contents) -> StateDict:
    tensors = {key: value for key, value in contents.items() if isinstance(value, Stored)}
    paths, keys = dict(named_parameters(model)), Keys(model)
    try:
        sources = keys.sources(tensors)
    except RuntimeError as error:
        raise MismatchError(error) from None
    if strangers := [name for key, name in sources.items() if key not in keys.tensors]:
        raise MismatchError(f"it has no place for {', '.join(strangers)}; rename or drop them with --key-map")
    given: defaultdict[int, list[str]] = defaultdict(list)
    for key, name in sources.items():
        given[id(keys.tensors[key])].append(name)
    are_unique = len(set(map(name_of, paths.values()))) == len(paths)
    state: Contents = {}
    missing = []
    for path, param in paths.items():
        name = name_of(param) if are_unique else path  # as they are once the model has been called
        if id(param) not in given:
            missing.append(name)
            continue
        first, *others = given.pop(id(param))
        if differing := [key for key in others if tensors[key].content() != tensors[first].content()]:
            raise MismatchError(f"{first} and {differing[0]} differ, but both mean the shared weight {name}")
        state[name] = _like(param, first, tensors[first], as_stored(param).shape)
    unused = [name for names in given.values() for name in names if not name.endswith("num_batches_tracked")]
    return StateDict(state, missing, [*unused, *(key for key in contents if key not in tensors)])


def _like(param: torch.Tensor, name: str, value: Stored, shape: tuple[int, ...]) -> Stored:
    check_fit(name, param, value.shape, value.dtype, strict=False)
    dtype = param.dtype
    return Stored(dtype, shape, lambda: value.read().reshape(shape).to(dtype))

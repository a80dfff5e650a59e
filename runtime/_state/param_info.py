"""`Parameter.param_info`, and the attributes that mirror it."""

from __future__ import annotations

import types
import weakref
from collections.abc import Callable
from typing import Any

import torch

from .parameters import is_trainable, name_of, set_name
from .records import Record, record_of
from .slicing import originals, slicing_of

# What MindSpore's compiler is told about a parameter. None of it changes a value.
_HINTS = {
    "cache_enable": False, "comm_fusion": 0, "is_in_pynative_shard": False, "is_pipeline_shared_param": False,
    "parallel_optimizer": True, "parallel_optimizer_comm_recompute": False, "requires_aggr": True,
}  # fmt: skip
_infos: weakref.WeakKeyDictionary[Record, ParamInfo] = weakref.WeakKeyDictionary()


class ParamInfo(types.SimpleNamespace):
    """Programs keep attributes of their own here. A clone is what a new parameter takes its name and slicing from."""

    def clone(self) -> ParamInfo:
        return ParamInfo(**{name: value for name, value in vars(self).items() if name != "cloned_obj"})


def _record(param: torch.Tensor) -> Record:
    if (record := record_of(param)) is None:
        raise AttributeError("Only a parameter has `param_info`")
    return record


def info_of(param: torch.Tensor) -> ParamInfo:
    record = _record(param)
    info = _infos.setdefault(record, ParamInfo(**_HINTS, _of=weakref.ref(record)))
    vars(info).update(name=name_of(param), requires_grad=is_trainable(param))
    vars(info).update({name: vars(param)[name] for name in _HINTS.keys() & vars(param).keys()})
    info.layerwise_parallel = record.layerwise_parallel
    return info


def take_info(param: torch.Tensor, info: ParamInfo) -> None:
    record, original = _record(param), info._of()
    set_name(param, info.name)
    param.requires_grad_(info.requires_grad and param.is_floating_point())
    record.layerwise_parallel, info._of, _infos[record] = info.layerwise_parallel, weakref.ref(record), info
    if original not in (None, record):
        originals[record] = original


def _hint(name: str) -> Callable[[torch.Tensor], Any]:
    return lambda param: getattr(info_of(param), name)


READERS: dict[str, Callable[[torch.Tensor], Any]] = {
    **{name: _hint(name) for name in (*_HINTS, "layerwise_parallel")},
    "param_info": info_of,
    "sliced": lambda param: vars(param).get("sliced", slicing_of(param) is not None),
    "is_init": lambda param: vars(param).get("is_init", False),
    "has_init": lambda param: False,  # values come when they are read, so there is never an `init_data` left to call
    "inited_param": lambda param: None,
}

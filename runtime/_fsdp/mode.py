"""The torch function mode through which a program sees whole weights, whichever object it holds for one."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from .._base import functions
from .._base.autograd import function_modes
from .._state import mixing
from .._state.compiling import eagerly
from .._state.replay import Reentry, carry_into_backward
from .._state.shards import IDLE, Splitting, is_part
from .._state.tensors import map_tensors, tensors_in
from . import between, half, joining
from .passes import Now, Pass
from .weights import Weight, memory_note, shares_memory, split_weight_of, weight_of

Function = Callable[..., Any]
Found = list[tuple[torch.Tensor, Any]]


def _find(values: Iterable[Any], found: Found) -> None:
    for x in values:
        if isinstance(x, torch.Tensor):
            if (note := memory_note(x)) is not None or is_part(x):
                found.append((x, note))
        elif isinstance(x, tuple | list):
            _find(x, found)


class WholeWeights(TorchFunctionMode):
    def __torch_function__(
        self, func: Function, types: Any, args: Sequence[Any] = (), kwargs: Mapping[str, Any] | None = None
    ) -> Any:
        if torch.compiler.is_compiling():
            if any(hasattr(x, IDLE) or hasattr(x, half.ROUNDED) for x in tensors_in((args, kwargs))):
                return eagerly(_call, func, args, kwargs or {})
            return func(*args, **(kwargs or {}))
        return func(*args) if func in functions.COMMON_DESCRIPTIONS and not kwargs else _call(func, args, kwargs or {})


def _call(func: Function, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    found: Found = []
    with torch._C.DisableTorchFunction():
        _find(args, found)
        if kwargs:
            _find(kwargs.values(), found)
    if not found:
        return func(*args, **kwargs)
    name, running = _name_of(func), Now.running
    is_usual = running and name not in _SPECIAL and all(type(y) is Weight and running.has_ready(x, y) for x, y in found)
    if is_usual:
        return func(*args, **kwargs)
    if name in _OF_THE_OBJECT and found[0][0] is args[0] and (weight := weight_of(args[0])):
        return _OF_THE_OBJECT[name](weight, func, *args, **kwargs)
    if name in ("detach", "__get__data"):
        return between.detached(args[0])
    if name in functions.DESCRIBING or name.startswith(("__get__", "__set__")):
        return func(*args, **kwargs)
    if name in functions.SHAPED_LIKE and is_part(args[0]):
        return _call(func, (between.blank(args[0]), *args[1:]), kwargs)
    if name in functions.SHAPED_LIKE and len(found) == 1 and found[0][0] is args[0]:
        return func(*args, **kwargs)
    weights = [(x, note) for x, note in found if isinstance(note, Weight)]
    if stale := {id(x): _after_joining(x, weight) for x, weight in weights if not weight.is_split}:
        return _call(func, *between.replaced(args, kwargs, stale))
    if Now.running is None:
        return between.call(func, name, args, kwargs, found)
    weights += [(x, weight) for x, note in found if (weight := between.copied_weight(note))]
    return _in_pass(Now.running, func, name, args, kwargs, weights, len(weights) < len(found))


def _name_of(func: Function) -> str:
    name = functions.name_of(func)
    return name + functions.property_of(func) if name in ("__get__", "__set__") else name


def _after_joining(x: torch.Tensor, weight: Weight) -> torch.Tensor:
    if isinstance(x, torch.nn.Parameter):
        return weight.original
    whole = weight.original.detach()
    return whole if weight_of(x) else whole.as_strided(x.shape, x.stride(), x.storage_offset())


def _in_pass(
    running: Pass,
    func: Function,
    name: str,
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
    weights: list[tuple[torch.Tensor, Weight]],
    has_others: bool,
) -> Any:
    cast_to = half.cast_dtype(name, args, kwargs)
    if running.is_forward and len(units := dict.fromkeys(weight.unit for _, weight in weights)) > 1:
        holding: Any = running.using(units)
    else:
        holding = contextlib.nullcontext()
    with holding:
        swaps = {}
        for x, weight in weights:
            if not (running.is_forward or isinstance(x, torch.nn.Parameter)) and _is_gathered_view(x, weight):
                continue  # FSDP2's own work, or a replay's of a view that the forward pass has used
            gathered = running.gathered(weight, cast_to)
            if x is not gathered and not shares_memory(x, gathered):
                swaps[id(x)] = gathered if isinstance(x, torch.nn.Parameter) else between.seen_as(x, gathered.detach())
        if name in functions.KEEPS_MEMORY:
            swaps |= {id(x): swaps.get(id(x), x).detach().clone() for x, _ in weights}
        if swaps:
            args, kwargs = between.replaced(args, kwargs, swaps)
        if not has_others:
            result = func(*args, **kwargs)
            if cast_to and result is not args[0] and args[0] is weights[0][1].gathered and result.is_contiguous():
                half.note_cast(result, weights[0][1])
            return result
        found: Found = []
        _find([args, list(kwargs.values())], found)
        others = [(x, note) for x, note in found if not isinstance(note, Weight)]
        return between.on_wholes(func, name, args, kwargs, others)


def _is_gathered_view(x: torch.Tensor, weight: Weight) -> bool:
    return weight.gathered is not None and shares_memory(x, weight.gathered) and x.untyped_storage().nbytes() > 0


def _on_all(weight: Weight, func: Function, x: torch.Tensor, *args: Any, **kwargs: Any) -> Any:
    if not isinstance(x, torch.nn.Parameter):
        return func(x, *args, **kwargs)
    now = split_weight_of(x)
    results = [func(each, *args, **kwargs) for each in (x, *(now.stand_ins() if now else [weight.original]))]
    return results[0]


def _register_hook(weight: Weight, func: Function, x: torch.Tensor, *args: Any, **kwargs: Any) -> Any:
    weight.is_hooked = True
    return func(weight.original if isinstance(x, torch.nn.Parameter) else x, *args, **kwargs)


def _set_data(weight: Weight, func: Function, x: torch.Tensor, value: torch.Tensor) -> None:
    if x is weight.gathered and Now.running and not Now.running.is_forward:  # a replay borrows the old value
        func(x, value)
    elif weight.is_split and (value.shape, value.dtype, value.device) == (x.shape, x.dtype, x.device):
        with torch.no_grad():
            _call(torch.Tensor.copy_, (x, value), {})
    else:
        value = map_tensors(lambda each: _call(torch.Tensor.clone, (each,), {}), value)
        joining.make_whole(weight.unit.network)
        _call(func, (weight.original, value), {})


# What changes the parameter object, and not its values.
_OF_THE_OBJECT: dict[str, Function] = {
    "requires_grad_": _on_all,
    "__set__requires_grad": _on_all,
    "register_hook": _register_hook,
    "__set__data": _set_data,
}
_SPECIAL = {*_OF_THE_OBJECT, *functions.KEEPS_MEMORY, "__get__data"}


@carry_into_backward
def _also_in_replays() -> Reentry | None:
    return mixing.resumed if Splitting.access and any(isinstance(x, WholeWeights) for x in function_modes()) else None


@contextlib.contextmanager
def running_pass(running: Pass) -> Iterator[Pass]:
    Now.running = running
    try:
        with mixing.resumed():
            yield running
    finally:
        Now.running = None
        running.end()
    if running.ranks_differ:
        _keep_own_writes(running)


def _keep_own_writes(running: Pass) -> None:
    for network in dict.fromkeys(unit.network for unit in running.opened):
        joining.make_whole(network, "the ranks assign different values to them")
    with torch.no_grad():
        for weight, value in running.written.items():
            weight.original.copy_(value)

"""Read and write split tensors as whole ones: weights, reduced gradients and an optimizer's state."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch

from .._state.records import all_current, marked
from .._state.shards import PLAIN_TYPES, Splitting, is_part, sliced_like
from . import joining
from .agreement import ADVICE, History, Want, checksums, digest, fingerprint
from .passes import Now, all_agree, gather, meet, read
from .weights import as_part, memory_note, split_weight_of

_SERIAL = "_mstorch_serial"


def serial_of(part: torch.Tensor) -> int:
    """The same on all ranks for parts of one tensor, and otherwise different as far as its making shows."""
    if weight := split_weight_of(part):
        return weight.number
    record = marked(part)
    return digest(getattr(part, _SERIAL, 0), tuple(part.shape), part.dtype, record and record.name)


def set_serial(part: torch.Tensor, serial: int) -> None:
    setattr(part, _SERIAL, serial)


def derived(values: torch.Tensor, like: torch.Tensor) -> torch.Tensor:
    """The split tensor of which this rank has worked out `values`."""
    part = as_part(values, like)
    set_serial(part, serial_of(like))
    return part


def own_part(value: torch.Tensor, like: torch.Tensor) -> torch.Tensor:
    """For a `value` that is known to be the same on all ranks."""
    return derived(sliced_like(value, like).clone(), like)


def usable(x: torch.Tensor) -> torch.Tensor:
    """Inside a pass, the gathered weight that `x` stands for. Anything else is returned as it is."""
    weight = split_weight_of(x) if Now.running else None
    if weight is None or Now.running is None:
        return x
    gathered = Now.running.gathered(weight)
    return gathered if isinstance(x, torch.nn.Parameter) else gathered.detach()


def is_at_rest(x: torch.Tensor) -> bool:
    """Whether `x` stands for a split weight, between passes."""
    return Now.running is None and split_weight_of(x) is not None


def to_update(params: Sequence[torch.Tensor]) -> Sequence[torch.Tensor]:
    """The objects that an update rule is to write to."""
    if Now.running:
        return list(map(usable, params))
    return all_current(params)


def whole(part: torch.Tensor) -> torch.Tensor:
    """Outside a pass this is a copy."""
    if weight := split_weight_of(part):
        return usable(part) if Now.running else read(weight)
    with torch._C.DisableTorchFunction(), torch.inference_mode(False), torch.no_grad():
        meet(Want.GATHER, serial_of(part))
        return gather(part)


def operand(x: torch.Tensor) -> torch.Tensor:
    """`x` for a collective that the program calls."""
    with torch._C.DisableTorchFunction():
        is_split = is_part(x) or memory_note(x) is not None
    return whole(x).clone() if is_part(x) else x.clone() if is_split else x


def leave_readers_behind(x: torch.Tensor) -> bool:
    """For `set_data`. False unless `x` is a split weight, whose memory must stay."""
    if weight := split_weight_of(x):
        weight.replacements += 1
    return weight is not None


def lined_up(value: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
    """This rank's part of a plain `value`. The ranks find out when they next meet whether theirs were the same."""
    with torch._C.DisableTorchFunction():
        History.values += checksums([value])
        return sliced_like(value, target)


def store(target: Any, value: Any) -> None:
    """Copy `value` into a split tensor, outside a pass if that is a weight."""
    weight = split_weight_of(target)
    if is_part(value) and (value.shape, value.placements) != (target.shape, target.placements):
        value = whole(value)
    elif not is_part(value):
        value = value.clone()  # it may stand for a weight
    with torch._C.DisableTorchFunction(), torch.no_grad():
        if is_part(value):
            History.add("copy", serial_of(target), serial_of(value))
            target.to_local().copy_(value.to_local())
        elif all_agree(Want.COMPARE, serial_of(target), fingerprint([value])):
            target.to_local().copy_(sliced_like(value, target))
        elif weight:
            joining.make_whole(weight.unit.network, "the ranks assign different values to them")
            weight.original.copy_(value)
        else:
            raise RuntimeError(f"The ranks assign different values to a reduced gradient or optimizer state. {ADVICE}")


def before_update(params: Sequence[torch.Tensor], grads: Sequence[Any]) -> bool:
    """An optimizer is about to apply `grads`. Ranks that apply their own must hold whole weights: True if so now."""
    first = next(filter(None, map(split_weight_of, params)), None)
    if first is None:
        return False
    History.add("update", first.number, [getattr(grad, _SERIAL, 0) for grad in grads])
    plain = {x: grad for x, grad in zip(params, grads, strict=False) if type(grad) in PLAIN_TYPES and is_part(x)}
    if not plain:
        return False
    with torch._C.DisableTorchFunction():
        if all_agree(Want.COMPARE, first.number, fingerprint(plain.values())):
            return False
    for network in dict.fromkeys(weight.unit.network for x in plain if (weight := split_weight_of(x))):
        joining.make_whole(network, "the ranks update them with their own gradients")
    return True


def note_settings(*settings: Any) -> None:
    """Numbers and scalar tensors with which this rank changes its parts."""
    History.add([each for each in settings if isinstance(each, int | float | str | torch.dtype)])
    with torch._C.DisableTorchFunction():
        tensors = (each for each in settings if isinstance(each, torch.Tensor) and each.numel() == 1)
        History.values += [each.detach().reshape(()).clone() for each in tensors]


def announce_reduction(grads: Sequence[torch.Tensor]) -> None:
    if Splitting.access:
        meet(Want.REDUCE, digest([tuple(grad.shape) for grad in grads]))


def announce_collective() -> None:
    """Before a collective of all ranks, since one of them may still be waiting for a weight."""
    if not (Now.running and not Now.running.is_forward):
        meet(Want.COLLECTIVE)

"""Keep an optimizer's state beside its parameters, which may be moved or sharded after it is built."""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Iterator, Sequence

import torch

from ..._base.deferred import take_values
from ..._base.internals import is_faking
from ..._state.parameters import ParameterTuple
from ..._state.records import all_current, mark, record_of
from ..._state.shards import is_distributed, is_part, local_like, sliced_like, whole
from ...ops._control._layout import same_layout, spread_like


@contextlib.contextmanager
def plain_tensors_replicated() -> Iterator[None]:
    """Take each plain tensor that meets a sharded one to be the same on all ranks."""
    from torch.distributed.tensor.experimental import implicit_replication

    with implicit_replication(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Found a non-scalar tensor with numel=1")
        yield


def follow_parameters(optimizer: torch.nn.Module, params: Sequence[torch.Tensor]) -> None:
    """Give every slot its parameter's layout. Slots are the parameter tuples that mirror `params`."""
    for slots in list(vars(optimizer).values()):
        if isinstance(slots, ParameterTuple) and len(slots) == len(params):
            for slot, param in zip(all_current(slots), params, strict=True):
                if slot.shape == param.shape:
                    lay_out(optimizer, slot, param)


def lay_out(optimizer: torch.nn.Module, slot: torch.Tensor, param: torch.Tensor) -> None:
    record = record_of(slot)
    if same_layout(slot, param) or record is None or record.module() is not optimizer:
        return
    value = (whole(slot) if is_part(slot) else slot).detach().to(param.device)
    part = (sliced_like if is_part(param) else local_like)(value, param).clone()
    replacement = torch.nn.Parameter(spread_like(part, param), slot.requires_grad)
    mark(replacement, record)
    optimizer._parameters[record.key] = replacement
    if not (is_distributed(slot) or is_faking()):  # tuples still hold the old object, but need not hold its memory
        take_values(slot, torch.empty(0, dtype=slot.dtype, device=slot.device))

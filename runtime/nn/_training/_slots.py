"""Keep an optimizer's state beside its parameters, which may be moved or sharded after it is built."""

from __future__ import annotations

from collections.abc import Sequence

import torch

from ..._parameters import ParameterTuple
from ..._records import mark, record_of
from ..._shards import local_like
from ...ops._control._layout import same_layout, spread_like


def follow_parameters(optimizer: torch.nn.Module, params: Sequence[torch.Tensor]) -> None:
    """Give every slot its parameter's layout. Slots are the parameter tuples that mirror `params`."""
    for slots in list(vars(optimizer).values()):
        if isinstance(slots, ParameterTuple) and len(slots) == len(params):
            for slot, param in zip(slots, params, strict=True):
                if slot.shape == param.shape and not same_layout(slot, param):
                    _lay_out(slot, param)


def _lay_out(slot: torch.Tensor, param: torch.Tensor) -> None:
    record = record_of(slot)
    owner = record.module() if record else None
    assert record is not None and owner is not None, "a module stores every member of its parameter tuples"
    part = local_like(slot.detach().to(param.device), param).clone()
    replacement = torch.nn.Parameter(spread_like(part, param), slot.requires_grad)
    mark(replacement, record)
    owner._parameters[record.key] = replacement
    if type(slot) is torch.nn.Parameter:
        slot.data = slot.new_empty(()).expand(slot.shape)  # tuples still hold the old object, but not its memory

"""Writes into distributed tensors, and into the tensors that they are views of."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch.distributed.tensor import DTensor

from .._base.functions import VIEWS
from .._state.shards import local
from .._state.tensors import leaves
from .signatures import Call
from .spreading import gathered, laid_out_like

_VIEW_OF = "_mstorch_view_of"


def noting_views(call: Call, base: torch.Tensor, result: Any) -> Any:
    """A view that was made on moved parts shares nothing with its base, so it keeps the way to make it again."""
    if call.name in VIEWS and len(call.operands) == 1:
        for index, view in enumerate(leaves(result)):
            setattr(view, _VIEW_OF, (base, lambda x, index=index: leaves(call.with_tensors([x]))[index]))
    return result


def commit(target: DTensor, value: torch.Tensor) -> None:
    value = laid_out_like(value, target)
    view_of: tuple[DTensor, Callable[[torch.Tensor], torch.Tensor]] | None = getattr(target, _VIEW_OF, None)
    if view_of:
        base, again = view_of
        updated = gathered(base).clone()
        again(updated).copy_(gathered(value))
        commit(base, updated)
    is_recorded = torch.is_grad_enabled() and (target.requires_grad or value.requires_grad)
    if is_recorded:
        target.copy_(value)
    with torch.no_grad():  # this also tells the operators that saved the part that it has changed
        local(target).copy_(local(value))

"""Ascend's overflow flag. Other devices have none, so the results of every gradient function are checked instead."""

from __future__ import annotations

import weakref
from typing import Any, ClassVar

import torch

from ..._base.origin import warn_at_caller
from ..._base.steps import step_device
from ..._grad.gradients import observers
from ..._state.parameters import write
from ..._state.tensors import leaves
from .._primitive import Primitive
from ._debug import any_overflow

__all__ = ["NPUAllocFloatStatus", "NPUClearFloatStatus", "NPUGetFloatStatus"]

_STATUS_LENGTH = 8


class _Flag:
    """Raised by an overflow, and kept until it is cleared. None while no gradient has been checked."""

    overflowed: ClassVar[torch.Tensor | None] = None
    # The check costs a pass over the gradients, so it runs only while one of these primitives or a status exists.
    readers: ClassVar[weakref.WeakValueDictionary[int, Any]] = weakref.WeakValueDictionary()


def _check(results: Any) -> None:
    if not _Flag.readers:
        _Flag.overflowed = None
    elif floats := [x for x in leaves(results) if isinstance(x, torch.Tensor) and x.is_floating_point()]:
        _Flag.overflowed = any_overflow(floats) | (False if _Flag.overflowed is None else _Flag.overflowed)


observers.append(_check)


class _FloatStatus(Primitive):
    def __init__(self) -> None:
        _Flag.readers[id(self)] = self


class NPUAllocFloatStatus(_FloatStatus):
    def forward(self) -> torch.Tensor:
        status = torch.zeros(_STATUS_LENGTH, dtype=torch.float32, device=step_device())
        _Flag.readers[id(status)] = status
        return status


class NPUClearFloatStatus(_FloatStatus):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        _Flag.overflowed = None
        return torch.zeros_like(x)


class NPUGetFloatStatus(_FloatStatus):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """The flag is written into `x`. The result is always zeros."""
        if _Flag.overflowed is None:
            warn_at_caller(
                "NPUGetFloatStatus sees overflow only in the results of gradient functions, and none has run since "
                "the status was cleared. Check these values with mst.amp.all_finite."
            )
        write(x, False if _Flag.overflowed is None else _Flag.overflowed)
        return torch.zeros_like(x)

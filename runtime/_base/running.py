"""Which global program, if any, this thread is in. Everything that must stay cheap to import asks here."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from .._state.replay import carry_attributes

if TYPE_CHECKING:
    from .._sharded.guard import Guard


class _Running(threading.local):
    in_program = False
    guard: Guard | None = None  # None also inside a program, if one process runs it whole
    loss_scale: Any = None  # that of the innermost gradient function, which a pipeline needs before it ends
    instead_of_programs: Callable[[Any], Any] | None = None  # set by `mstorch plan`, in every mode
    accumulations: int = 0  # how many times micro-batches have been summed


running = _Running()
carry_attributes(running, "in_program")


def is_tracing() -> bool:
    """Whether the program is running on fake tensors, only to show its operators."""
    return running.guard is not None and running.guard.is_tracing

"""Which global program, if any, this thread is in. The layers below `_sharded/` reach it only through here."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

import torch

if TYPE_CHECKING:
    from torch.distributed.tensor import DTensor

Tensors = Sequence[torch.Tensor]
# Takes roots, seeds and inputs. Gives the gradients of the inputs, and those of the weights.
Backward = Callable[[Tensors, Tensors, Tensors], tuple[Tensors, Tensors]]


class Programs(Protocol):
    """`_sharded/entry.py`."""

    def run(
        self, owner: Any, variant: Hashable, function: Callable[..., Any], args: Any, kwargs: Any, is_whole: bool
    ) -> Any: ...

    def backward_pass(self, weights: Tensors, is_final: bool, sens: Any) -> AbstractContextManager[Backward]: ...

    def call_compiled(
        self, function: Callable[..., Any], backend: Any, options: Any, args: Any, kwargs: Any
    ) -> Any: ...

    def rehearse(self, cell: torch.nn.Module, inputs: Sequence[Any]) -> None: ...

    def run_pipeline(self, cell: torch.nn.Module, inputs: tuple[Any, ...]) -> Any: ...


class Guard(Protocol):
    """`_sharded/guard.py`."""

    is_tracing: bool

    def is_global(self, x: torch.Tensor) -> bool: ...

    def call_sharded(self, op: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any: ...

    def place_as(self, subject: str, x: torch.Tensor, entry: Any) -> torch.Tensor: ...

    def with_bprop(self, cell: Any, args: tuple[Any, ...], forward: Callable[[], Any]) -> tuple[Any, Any]: ...


class Stage(Protocol):
    """`_sharded/pipeline/stages.py`."""

    index: int
    is_running: bool

    @property
    def is_mine(self) -> bool: ...

    def absent(self, shape: Any, dtype: torch.dtype, placements: Any = None) -> DTensor: ...

    def whole(self, x: Any) -> torch.Tensor: ...


class Running(threading.local):
    # The runtime's `__init__` gives a loader, since importing DTensor takes most of a second.
    programs: ClassVar[Callable[[], Programs]]
    in_program = False
    gradient_depth = 0  # how many gradient functions are running
    loss_scale: Any = None  # that of the innermost gradient function, which a pipeline needs before it ends
    instead_of_programs: Callable[[Any], Any] | None = None  # set by `mstorch plan`, in every mode
    accumulations: int = 0  # how many times micro-batches have been summed

    def __init__(self) -> None:
        # None also inside a program, if one process runs it whole. torch 2.11's compiler would read a class's default.
        self.guard: Guard | None = None
        self.is_vectorised = False  # inside `torch.vmap`


running = Running()


def is_tracing() -> bool:
    """Whether the program is running on fake tensors, only to show its operators."""
    return running.guard is not None and running.guard.is_tracing


def may_need_gradient(x: torch.Tensor) -> bool:
    """Inside `torch.vmap` a tensor does not show that it requires one."""
    return x.requires_grad or (running.is_vectorised and torch.is_grad_enabled())

"""Differentiate the pass that `loss = net(x)` has just run, so that `grad(net)(x)` need not run it again.

A graph costs memory, so a call records one only if it is the first after `set_grad`, or if the call before it was
followed by such a gradient.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import torch

from .._base.autograd import has_global_module_hooks, replace_next_call, version_of
from .._base.context import is_graph_mode
from .._base.programs import begins_program
from .._base.running import running
from .._state.journal import Journal, is_watching, journal
from .._state.shards import Splitting, local
from .._state.tensors import map_tensors, tensors_in
from .recompute.calls import releasing_outputs
from .rewind import latest_pass

Recorder = Callable[[], AbstractContextManager[Journal]]


@dataclass
class Recorded:
    output: Any
    writes: Journal
    read: list[torch.Tensor]
    stamps: list[tuple[int, bool]]

    def serves(self, weights: Sequence[torch.Tensor]) -> bool:
        """False if the program has changed anything since that a new pass would see."""
        return set(map(id, weights)) <= set(map(id, self.read)) and _stamps(self.read) == self.stamps


def _stamps(tensors: Sequence[torch.Tensor]) -> list[tuple[int, bool]]:
    return [(version_of(local(x)), x.requires_grad) for x in tensors]


def record_next_call(cell: torch.nn.Module, weights: Sequence[torch.Tensor], recorder: Recorder) -> None:
    if type(cell).__call__ is torch.nn.Module.__call__:  # one of its own could change the output afterwards
        replace_next_call(cell, _RecordingCall(cell, cell.training, weights, recorder))


def record_first_call(cell: torch.nn.Module) -> None:
    """Before any gradient has been asked for. Running the pass again could not restore every state of Python's."""
    if type(cell).__call__ is torch.nn.Module.__call__ and not is_graph_mode():
        replace_next_call(cell, _RecordingCall(cell, None, (), _recording))


@contextlib.contextmanager
def _recording() -> Iterator[Journal]:
    with torch.enable_grad(), journal() as writes, releasing_outputs(False):
        running.gradient_depth += 1
        try:
            yield writes
        finally:
            running.gradient_depth -= 1


@dataclass
class _RecordingCall:
    cell: torch.nn.Module
    training: bool | None  # the mode of the calls that are differentiated, once that is known
    weights: Sequence[torch.Tensor]
    recorder: Recorder

    def __call__(self, call: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        cell = self.cell
        if self.training not in (None, cell.training) or torch.is_inference_mode_enabled():
            replace_next_call(cell, self)  # a rank that evaluates alone must go on to run as many passes as the others
            return call(*args, **kwargs)
        is_unusual = kwargs or torch.is_grad_enabled() or is_watching() or has_global_module_hooks()
        is_spread = running.in_program or begins_program() or Splitting.access
        if is_unusual or is_spread or not cell.requires_grad or not all(map(_is_watchable, args)):
            return call(*args, **kwargs)
        earlier = latest_pass(cell)
        with self.recorder() as writes:
            output = call(*args)
        if (known := latest_pass(cell)) and known is not earlier:
            state = (x for part in cell.modules() for x in (*part._parameters.values(), *part._buffers.values()))
            read = [*self.weights, *tensors_in([args, output]), *(x for x in state if x is not None)]
            known.recorded = Recorded(output, writes, read, _stamps(read))
        return map_tensors(torch.Tensor.detach, output)


def _is_watchable(value: object) -> bool:
    """Whether a change to this argument could not go unnoticed."""
    if isinstance(value, tuple):
        return all(map(_is_watchable, value))
    if isinstance(value, torch.Tensor):
        return not value.is_inference()
    return value is None or isinstance(value, int | float | str)

"""Make `loss = net(x)` followed by `grad(net)(x)` count as one forward pass, as it does in MindSpore.

After `net.set_grad()`, MindSpore differentiates the pass that it has just run. Where that pass left no graph (see
`_reuse.py`), it runs again from the state that it started in: moving statistics and assignments apply once, and
dropout draws the same mask.
"""

from __future__ import annotations

import contextlib
import weakref
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import torch

from .._base.devices import current_device
from .._state.compiling import eagerly, is_compiling_for_us
from .._state.journal import note_write
from .._state.shards import local

if TYPE_CHECKING:
    from .reuse import Recorded

_HOOKED = "_mstorch_rewinds"


@dataclass
class _Snapshot:
    random: list[torch.Tensor] = field(default_factory=lambda: [each.get_rng_state() for each in _generators()])
    values: dict[int, tuple[torch.Tensor, torch.Tensor]] = field(default_factory=dict)

    def keep(self, x: torch.Tensor) -> None:
        if id(x) not in self.values:
            self.values[id(x)] = x, local(x.detach()).clone()

    def restore(self) -> None:
        for generator, state in zip(_generators(), self.random, strict=False):
            generator.set_rng_state(state)
        for x, value in self.values.values():
            local(x.detach()).copy_(value)


def _generators() -> list[Any]:
    return [torch, torch.cuda] if current_device().type == "cuda" else [torch]


class _State:
    running: tuple[torch.nn.Module, _Snapshot] | None = None
    differentiating = 0


@dataclass
class Pass:
    args: Sequence[Any]
    before: _Snapshot
    recorded: Recorded | None = None

    def take_graph(self, weights: Sequence[torch.Tensor] | None) -> Recorded | None:
        """What was recorded, if it serves these weights. Otherwise it is freed before the pass runs again."""
        recorded, self.recorded = self.recorded, None
        return recorded if recorded and weights is not None and recorded.serves(weights) else None


_passes: weakref.WeakKeyDictionary[Any, Pass] = weakref.WeakKeyDictionary()


def watch(cell: torch.nn.Module) -> None:
    if not cell.__dict__.get(_HOOKED):
        cell.__dict__[_HOOKED] = True
        cell.register_forward_pre_hook(_begin)
        cell.register_forward_hook(_end, always_call=True)


def _begin(cell: torch.nn.Module, args: Sequence[Any]) -> None:
    if torch.compiler.is_compiling():
        if is_compiling_for_us():
            eagerly(_begin, cell, args)
        return
    if _State.differentiating or _State.running or not cell.__dict__["requires_grad"]:
        return
    before = _Snapshot()
    _State.running, _passes[cell] = (cell, before), Pass(args, before)
    for module in cell.modules():
        if getattr(module, "track_running_stats", False):
            for statistic in module.buffers(recurse=False):
                before.keep(statistic)


def _end(cell: torch.nn.Module, args: Sequence[Any], output: Any) -> None:
    if torch.compiler.is_compiling():
        if is_compiling_for_us():
            eagerly(_end, cell, args, output)
    elif _State.running and _State.running[0] is cell:
        _State.running = None


def is_watching() -> bool:
    return _State.running is not None


def before_write(target: torch.Tensor) -> None:
    """Call before changing a parameter or a buffer in place."""
    note_write(target)
    if _State.running:
        _State.running[1].keep(target)


def latest_pass(cell: torch.nn.Module) -> Pass | None:
    return _passes.get(cell)


def repeated_pass(function: object, args: Sequence[Any]) -> Pass | None:
    """The pass that a gradient of `function(*args)` repeats, if any. It is given out once."""
    known = _passes.pop(function, None) if isinstance(function, torch.nn.Module) and not _State.running else None
    return known if known and len(args) == len(known.args) and all(map(_is_same, args, known.args)) else None


@contextlib.contextmanager
def rewound(known: Pass | None) -> Iterator[None]:
    """Around a gradient call. One that runs a pass again starts where that did, and leaves no trace."""
    now = None
    if known:
        now = _Snapshot()
        for x, _ in known.before.values.values():
            now.keep(x)
        known.before.restore()
    _State.differentiating += 1
    try:
        yield
    finally:
        _State.differentiating -= 1
        if now:
            now.restore()


def _is_same(first: object, second: object) -> bool:
    return first is second or (isinstance(first, int | float | str) and type(first) is type(second) and first == second)

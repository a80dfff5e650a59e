"""Make `loss = net(x)` followed by `grad(net)(x)` count as one forward pass, as it does in MindSpore.

After `net.set_grad()`, MindSpore differentiates the pass that it has just run. Here the pass runs again, so the first
one's effects are undone beforehand: moving statistics and assignments apply once, and dropout draws the same mask.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch

from ._devices import current_device
from ._shards import local

_HOOKED = "_mstorch_rewinds"


@dataclass
class _Pass:
    cell: weakref.ref[torch.nn.Module]
    args: Sequence[Any]
    random_states: list[tuple[Callable[[torch.Tensor], None], torch.Tensor]]
    overwritten: dict[int, tuple[torch.Tensor, torch.Tensor]] = field(default_factory=dict)
    running: bool = True


class _State:
    last: _Pass | None = None
    paused = 0


def watch(cell: torch.nn.Module) -> None:
    if not cell.__dict__.get(_HOOKED):
        cell.__dict__[_HOOKED] = True
        cell.register_forward_pre_hook(_begin)
        cell.register_forward_hook(_end, always_call=True)


def _begin(cell: torch.nn.Module, args: Sequence[Any]) -> None:
    if torch.compiler.is_compiling() or _State.paused or not cell.__dict__["requires_grad"]:
        return
    if _State.last and _State.last.running:
        return
    states: list[tuple[Callable[[torch.Tensor], None], torch.Tensor]] = [(torch.set_rng_state, torch.get_rng_state())]
    if current_device().type == "cuda":
        states.append((torch.cuda.set_rng_state, torch.cuda.get_rng_state()))
    _State.last = _Pass(weakref.ref(cell), args, states)
    for module in cell.modules():
        if getattr(module, "track_running_stats", False):
            for statistic in module.buffers(recurse=False):
                before_write(statistic)


def _end(cell: torch.nn.Module, args: Sequence[Any], output: Any) -> None:
    if not torch.compiler.is_compiling() and _State.last and _State.last.cell() is cell:
        _State.last.running = False


def before_write(target: torch.Tensor) -> None:
    last = _State.last
    if last and last.running and id(target) not in last.overwritten:
        last.overwritten[id(target)] = target, local(target.detach()).clone()


class rewound:
    """Undo the last pass if `function(*args)` repeats it, and watch no pass until the block ends."""

    def __init__(self, function: object, args: Sequence[Any]) -> None:
        last = _State.last
        if last is None or last.running:
            return
        _State.last = None
        if last.cell() is function and len(args) == len(last.args) and all(map(_is_same, args, last.args)):
            for restore, state in last.random_states:
                restore(state)
            for target, old in last.overwritten.values():
                local(target.detach()).copy_(old)

    def __enter__(self) -> None:
        _State.paused += 1

    def __exit__(self, *error: object) -> None:
        _State.paused -= 1


def _is_same(first: object, second: object) -> bool:
    return first is second or (isinstance(first, int | float | str) and type(first) is type(second) and first == second)

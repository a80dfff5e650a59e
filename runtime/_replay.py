"""The conditions that recomputed code first ran under, which hold again when the backward pass replays it."""

from __future__ import annotations

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any, TypeVar

import torch

from ._devices import current_device

Reentry = Callable[[], AbstractContextManager[Any]]
_Capture = TypeVar("_Capture", bound=Callable[[], Reentry | None])

_captures: list[Callable[[], Reentry | None]] = []


class _Replays(threading.local):
    depth = 0


_replays = _Replays()


def is_replaying() -> bool:
    """Whether recomputed code is running for the second time, when its effects must not repeat."""
    return _replays.depth > 0


def carry_into_replays(capture: _Capture) -> _Capture:
    """Register state that a replay must share with the first pass, such as a torch function mode.

    `capture` is called before each recomputed cell or primitive. It returns None if there is nothing to carry, or a
    function that makes a context manager. That is entered around every replay, perhaps on another thread.
    """
    _captures.append(capture)
    return capture


class Conditions:
    def __init__(self) -> None:
        self._reentries = [reentry for capture in _captures if (reentry := capture())]

    @contextlib.contextmanager
    def restored(self) -> Iterator[None]:
        _replays.depth += 1
        try:
            with contextlib.ExitStack() as stack:
                for reentry in self._reentries:
                    stack.enter_context(reentry())
                yield
        finally:
            _replays.depth -= 1


@carry_into_replays
def _default_device() -> Reentry | None:
    device = current_device()
    return None if device.type == "cpu" else functools.partial(torch.device, device)


def _autocast(device_type: str) -> Reentry | None:
    if device_type == "cuda" and not torch.cuda.is_initialized():
        return None
    dtype, enabled = torch.get_autocast_dtype(device_type), torch.is_autocast_enabled(device_type)
    return functools.partial(torch.autocast, device_type, dtype, enabled, torch.is_autocast_cache_enabled())


for _device_type in ("cpu", "cuda"):
    carry_into_replays(functools.partial(_autocast, _device_type))


class RandomState:
    """Where torch's own generators stand."""

    def __init__(self) -> None:
        generators = (torch.default_generator, *torch.cuda.default_generators)
        self._states = [(generator, generator.get_state()) for generator in generators]

    def forget_unused(self) -> None:
        """The CPU generator's state takes 5 KB, which most operators need not hold."""
        self._states = [(each, state) for each, state in self._states if not torch.equal(state, each.get_state())]

    def restore(self) -> None:
        for generator, state in self._states:
            generator.set_state(state)

    @contextlib.contextmanager
    def restored(self) -> Iterator[None]:
        now = RandomState()
        self.restore()
        try:
            yield
        finally:
            now.restore()

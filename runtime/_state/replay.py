"""The conditions of a forward pass, which hold again when its backward pass runs the program's code.

They travel with the graph, since on CUDA `backward()` runs that code on another thread.
"""

from __future__ import annotations

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any, TypeVar

import torch

from .._base.autograd import is_checkpoint_hook, saved_tensor_hooks
from .._base.devices import current_device
from .._base.running import running

Reentry = Callable[[], AbstractContextManager[Any]]
_Capture = TypeVar("_Capture", bound=Callable[[], Reentry | None])

_for_backward: list[Callable[[], Reentry | None]] = []
_for_replays: list[Callable[[], Reentry | None]] = []


class _Replays(threading.local):
    is_replaying = False
    region: object = None


_replays = _Replays()


def is_replaying() -> bool:
    """Whether recomputed code is running for the second time, when its effects must not repeat."""
    return _replays.is_replaying


def recomputed_region() -> object:
    """The outermost call of recomputed code that is running, if any."""
    pack, _ = saved_tensor_hooks() or (None, None)
    return _replays.region or (pack if is_checkpoint_hook(pack) else None)


def in_region(region: object) -> AbstractContextManager[None]:
    return _holding(_replays, {"region": recomputed_region() or region})


def carry_into_backward(capture: _Capture) -> _Capture:
    """Register state that a replay or a `bprop` must share with the forward pass, such as a torch function mode.

    `capture` is called during the forward pass. It returns None if there is nothing to carry, or a function that makes
    a context manager. That is entered around every replay or `bprop`, perhaps on another thread.
    """
    _for_backward.append(capture)
    return capture


def carry_into_replays(capture: _Capture) -> _Capture:
    """Likewise for state that a `bprop` does not share."""
    _for_replays.append(capture)
    return capture


def carry_attributes(state: threading.local, *names: str) -> None:
    """A replay or a `bprop` sees these attributes as the forward pass did."""
    carry_into_backward(lambda: functools.partial(_holding, state, {name: getattr(state, name) for name in names}))


@contextlib.contextmanager
def _holding(state: threading.local, values: dict[str, Any]) -> Iterator[None]:
    outer = {name: getattr(state, name) for name in values}
    vars(state).update(values)
    try:
        yield
    finally:
        vars(state).update(outer)


class Conditions:
    def __init__(self, *, for_replay: bool) -> None:
        captures = [*_for_backward, *_for_replays] if for_replay else _for_backward
        self._reentries = [reentry for capture in captures if (reentry := capture())]

    @contextlib.contextmanager
    def restored(self) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            for reentry in self._reentries:
                stack.enter_context(reentry())
            yield


carry_attributes(running, "in_program", "gradient_depth")


@carry_into_replays
def _replaying() -> Reentry:
    return functools.partial(_holding, _replays, {"is_replaying": True})


@carry_into_backward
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

"""The callback protocol of `Model`."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable
from typing import Any

import torch

from .._state.tensors import to_numpy

__all__ = ["Callback", "LambdaCallback", "RunContext", "_CallbackManager", "_InternalCallbackParam"]

_EVENTS = ("epoch_begin", "epoch_end", "step_begin", "step_end", "begin", "end")
_HOOKS = tuple(f"on_{phase}_{event}" for phase in ("train", "eval") for event in _EVENTS)


class _InternalCallbackParam(dict[str, Any]):
    """The state of a run. Keys work as attributes."""

    def __getattr__(self, key: str) -> Any:
        if key not in self:
            raise AttributeError(f"The run has no {key!r} at this point; it has {', '.join(self)}")
        return self[key]

    def __setattr__(self, key: str, value: Any) -> None:
        self[key] = value


class RunContext:
    def __init__(self, original_args: dict[str, Any]) -> None:
        self._original_args = original_args
        self._stop_requested = False

    def original_args(self) -> Any:
        return self._original_args

    def request_stop(self) -> None:
        self._stop_requested = True

    def get_stop_requested(self) -> bool:
        return self._stop_requested


def _calling(event: str) -> Callable[[Any, RunContext], None]:
    def hook(self: Any, run_context: RunContext) -> None:
        getattr(self, event)(run_context)

    return hook


class Callback:
    """Override an `on_train_*` or `on_eval_*` hook, or the plain event that both phases share."""

    def __enter__(self) -> Any:
        return self

    def __exit__(self, *err: Any) -> Any: ...

    def begin(self, run_context: RunContext) -> None: ...

    def epoch_begin(self, run_context: RunContext) -> None: ...

    def step_begin(self, run_context: RunContext) -> None: ...

    def step_end(self, run_context: RunContext) -> None: ...

    def epoch_end(self, run_context: RunContext) -> None: ...

    def end(self, run_context: RunContext) -> None: ...

    on_train_begin = on_eval_begin = _calling("begin")
    on_train_epoch_begin = on_eval_epoch_begin = _calling("epoch_begin")
    on_train_step_begin = on_eval_step_begin = _calling("step_begin")
    on_train_step_end = on_eval_step_end = _calling("step_end")
    on_train_epoch_end = on_eval_epoch_end = _calling("epoch_end")
    on_train_end = on_eval_end = _calling("end")


class LambdaCallback(Callback):
    """Takes a function for any of the `on_train_*` and `on_eval_*` hooks."""

    def __init__(self, *in_order: Callable[[RunContext], Any] | None, **hooks: Callable[[RunContext], Any]) -> None:
        if unknown := hooks.keys() - set(_HOOKS):
            raise TypeError(f"LambdaCallback has no hook {min(unknown)!r}")
        given = {**dict(zip(_HOOKS, in_order, strict=False)), **hooks}
        vars(self).update({name: hook for name, hook in given.items() if hook})


def as_callbacks(callbacks: Callback | Iterable[Callback] | None) -> list[Callback]:
    found = [] if callbacks is None else list(callbacks) if isinstance(callbacks, Iterable) else [callbacks]
    for callback in found:
        if not isinstance(callback, Callback):
            raise TypeError(f"A callback must be an instance of Callback, not {callback!r}")
    return found


class _CallbackManager(Callback):
    """Enters several callbacks, and hands each event to them in order."""

    def __init__(self, callbacks: Callback | Iterable[Callback] | None) -> None:
        self._callbacks = as_callbacks(callbacks)
        self._stack = contextlib.ExitStack()

    def __enter__(self) -> _CallbackManager:
        with contextlib.ExitStack() as stack:
            entered = [(stack.enter_context(callback), callback) for callback in self._callbacks]
            self._stack = stack.pop_all()
        self._callbacks = [target if isinstance(target, Callback) else callback for target, callback in entered]
        return self

    def __exit__(self, *err: Any) -> Any:
        return self._stack.__exit__(*err)


def _calling_each(name: str) -> Callable[[_CallbackManager, RunContext], None]:
    def hook(self: _CallbackManager, run_context: RunContext) -> None:
        for callback in self._callbacks:
            getattr(callback, name)(run_context)

    return hook


for _name in (*_EVENTS, *_HOOKS):
    setattr(_CallbackManager, _name, _calling_each(_name))


def step_in_epoch(state: _InternalCallbackParam) -> int:
    return int((state.cur_step_num - 1) % state.batch_num + 1)


def loss_of(outputs: Any) -> Any:
    """The mean of a step's first output, on the host."""
    first = outputs[0] if isinstance(outputs, tuple | list) else outputs
    return to_numpy(first).mean() if isinstance(first, torch.Tensor) else outputs

"""Let the weights and gradients of a global program meet plain tensors between steps, as in a moving average.

DTensor refuses such an operation, and its `implicit_replication` would be silently wrong for a tensor that differs
between ranks. So the operation is tried first, and repeated on gathered operands if it was refused.
"""

from __future__ import annotations

import contextlib
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, ClassVar

import torch
from torch.overrides import TorchFunctionMode, _get_current_function_mode_stack, _pop_mode, _push_mode
from torch.utils._device import DeviceContext

from .._base.functions import ELEMENTWISE, HOST_READS, needs_values
from .records import current
from .shards import is_distributed, is_part, local, local_like, part_meshes, whole
from .tensors import leaves, map_tensors

# The objects that FSDP2 replaced, which a program's own lists still hold.
_retired: weakref.WeakValueDictionary[int, torch.Tensor] = weakref.WeakValueDictionary()


_NOTHING = contextlib.nullcontext()


class _State:
    modes: ClassVar[list[type[TorchFunctionMode]]] = []  # on from the time that they were added, unless suspended


def _is_mixed(values: Any) -> bool:
    return len({is_distributed(x) for x in leaves(values) if isinstance(x, torch.Tensor)}) == 2


class _GatherWhenMixed(TorchFunctionMode):
    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: Mapping[str, Any] | None = None
    ) -> Any:
        if torch.compiler.is_compiling():
            return func(*args, **(kwargs or {}))
        kwargs = dict(kwargs or {})
        if any(id(x) in _retired for x in leaves([args, kwargs])) and needs_values(func):
            args, kwargs = map_tensors(lambda x: current(x).detach() if id(x) in _retired else x, (tuple(args), kwargs))
        if part_meshes and any(map(is_part, leaves([args, kwargs]))):  # data parallelism has a mode of its own
            return func(*args, **kwargs)
        name = getattr(func, "__name__", "")
        if name in HOST_READS and name != "equal" and is_distributed(args[0]):  # DTensor would answer for its part
            return func(whole(args[0]), *args[1:], **kwargs)
        try:
            return _settled(func(*args, **kwargs))
        except (RuntimeError, AssertionError):
            writes_elsewhere = "out" in kwargs or name.startswith("_foreach")
            if writes_elsewhere or not _is_mixed([args, kwargs]) or _needs_gradient([args, kwargs]):
                raise
        writes = name.startswith("__i") or name == "__setitem__" or (name.endswith("_") and name[-2:] != "__")
        if not (writes and is_distributed(target := args[0])):
            return func(*map_tensors(whole, tuple(args)), **map_tensors(whole, kwargs))
        if name in ELEMENTWISE:
            parts = map_tensors(lambda x: local_like(x, target) if x.ndim else whole(x), (tuple(args[1:]), kwargs))
            func(local(target), *parts[0], **parts[1])
        else:
            func(changed := whole(target), *map_tensors(whole, tuple(args[1:])), **map_tensors(whole, kwargs))
            local(target).copy_(local_like(changed, target))
        return target


def _settled(result: Any) -> Any:
    """A scalar, such as a norm, becomes a plain one: DTensor would take any scalar that it meets to be replicated."""
    is_scalar = is_distributed(result) and result.ndim == 0
    return whole(result) if is_scalar and not _needs_gradient(result) else result


def _needs_gradient(values: Any) -> bool:
    """A gathered copy would get its gradient reduced wrongly, so the refusal stands."""
    return torch.is_grad_enabled() and any(is_distributed(x) and x.requires_grad for x in leaves(values))


def allow(replaced: Sequence[torch.Tensor]) -> None:
    """From now on."""
    _retired.update({id(weight): weight for weight in replaced})
    keep_on(_GatherWhenMixed)


def keep_on(mode: type[TorchFunctionMode]) -> None:
    if mode not in _State.modes:
        _State.modes.append(mode)
    _switch(True)


def suspended() -> AbstractContextManager[None]:
    """Inside, nothing is gathered or swapped, and torch calls cost no more than usual."""
    return _switched(False) if not torch.compiler.is_compiling() and _State.modes else _NOTHING


def switch_off() -> None:
    _switch(False)


def resumed() -> AbstractContextManager[None]:
    """Also in a thread that has not had the modes."""
    return _switched(True)


@contextlib.contextmanager
def _switched(on: bool) -> Iterator[None]:
    was_on, known = _switch(on), len(_State.modes)
    try:
        yield
    finally:
        _switch(was_on or len(_State.modes) > known)


def _switch(on: bool) -> bool:
    """Returns whether the modes were on. They go beneath those of open `with` blocks, which each remove the top one."""
    stack: list[Any] = _get_current_function_mode_stack()
    popped = [_pop_mode() for mode in stack if not isinstance(mode, DeviceContext)]
    others = [mode for mode in reversed(popped) if type(mode) not in _State.modes]
    for mode in [kind() for kind in _State.modes if on] + others:
        _push_mode(mode)
    return len(others) < len(popped)

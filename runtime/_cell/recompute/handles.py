"""What autograd holds in place of a saved tensor: a function that gives the tensor back."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch

from ..._base.autograd import never_compiled, saved_tensor_hooks, version_of
from ..._state.journal import open_journal
from ..._state.views import storage_of

Handle = Callable[[], torch.Tensor]


class Kept:
    """The tensor itself. Under hooks torch no longer notices a change in place, so this does."""

    def __init__(self, x: torch.Tensor) -> None:
        self._tensor, self._version, self._journal = x.detach(), version_of(x), open_journal()

    def is_intact(self) -> bool:
        """False after a change in place, or once FSDP2 has taken the memory away."""
        storage = storage_of(self._tensor)
        is_freed = storage is not None and storage.nbytes() == 0 and self._tensor.numel() > 0
        return version_of(self._tensor) == self._version and not is_freed

    def __call__(self) -> torch.Tensor:
        if version_of(self._tensor) == self._version:
            return self._tensor
        old = self._journal.value_at(self._tensor, self._version) if self._journal else None
        if old is None:
            raise RuntimeError(
                f"A {self._tensor.dtype} tensor of shape {tuple(self._tensor.shape)} was modified by an inplace "
                "operation, but the backward pass needs its old value, perhaps as an input of recomputed code"
            )
        return old


class Hooks:
    """Saved-tensor hooks. Inside `with hooks.installed()`, autograd holds `hooks.save(x)` instead of `x`."""

    def save(self, x: torch.Tensor) -> Handle:
        return Kept(x)

    @contextlib.contextmanager
    def installed(self) -> Iterator[None]:
        pack = _Pack(self)
        try:
            with torch.autograd.graph.saved_tensors_hooks(pack, _load):
                yield
        finally:
            del pack.hooks  # the graph holds on to `pack`, which must keep nothing alive


@dataclass(eq=False)
class _Pack:
    hooks: Hooks

    @never_compiled
    def __call__(self, x: torch.Tensor) -> Handle:
        return self.hooks.save(x)


@never_compiled
def _load(handle: Handle) -> torch.Tensor:
    return handle()


class Saving(Hooks):
    def __init__(self, save: Callable[[torch.Tensor], Handle]) -> None:
        self._save = save

    def save(self, x: torch.Tensor) -> Handle:
        return self._save(x)


def innermost_hooks() -> object:
    """One of these `Hooks`, someone else's pack function, or None."""
    pack, _ = saved_tensor_hooks() or (None, None)
    return pack.hooks if isinstance(pack, _Pack) else pack


def current_saver() -> Callable[[torch.Tensor], Handle]:
    """A function that saves a tensor as autograd would now, through anyone's hooks."""
    hooks = saved_tensor_hooks()
    if hooks is None:
        return Kept
    pack, unpack = hooks
    if isinstance(pack, _Pack):
        return pack.hooks.save

    def save(x: torch.Tensor) -> Handle:
        packed: Any = pack(x)
        return functools.partial(unpack, packed)

    return save

"""Undo what a trace or a dry run does to modules."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Iterable, Iterator
from typing import Any

import torch
from torch.nn.modules.module import register_module_forward_pre_hook

from .._state.records import claim, owners
from .fakes import forget_fsdp


class _Saved:
    def __init__(self, module: torch.nn.Module) -> None:
        self.module, self.cls, self.attributes = module, type(module), dict(vars(module))
        containers = [each for each in self.attributes.values() if isinstance(each, dict | list | set)]
        self.contents = [(each, dict(each) if isinstance(each, dict) else copy.copy(each)) for each in containers]

    def restore(self) -> None:
        if type(self.module) is not self.cls:
            self.module.__class__ = self.cls
            forget_fsdp(self.module)
        vars(self.module).clear()
        vars(self.module).update(self.attributes)
        for container, content in self.contents:
            container.clear()
            container.extend(content) if isinstance(container, list) else container.update(content)


@contextlib.contextmanager
def modules_restored(roots: Iterable[torch.nn.Module]) -> Iterator[None]:
    """Covers the roots, each module that holds parameters, and each that is called."""
    saved: dict[int, _Saved] = {}

    def save(module: torch.nn.Module, args: Any = ()) -> None:
        if id(module) not in saved:
            claim(module)
            saved[id(module)] = _Saved(module)
            for child in module.children():
                save(child)

    for owner in (*roots, *owners()):
        save(owner)
    hook = register_module_forward_pre_hook(save)
    try:
        yield
    finally:
        hook.remove()
        for each in saved.values():
            each.restore()

"""Defer the weights of stock layers, which make them with `torch.empty`, register them, and then fill them."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import torch

from . import settings
from .deferred import defer
from .deferring import Deferring, is_worth_deferring


@contextlib.contextmanager
def deferring() -> Iterator[None]:
    Deferring.blocks += 1
    _follow_mode()
    try:
        yield
    finally:
        Deferring.blocks -= 1
        _follow_mode()


class _Watch:
    handle: Any = None


def _at_registration(module: torch.nn.Module, name: str, parameter: torch.nn.Parameter) -> None:
    """FSDP2 registers its own under names in use."""
    is_new = module._parameters.get(name) is None and type(parameter) is torch.nn.Parameter
    if is_new and is_worth_deferring(parameter.shape, parameter.dtype, parameter.device):
        if Deferring.before_values:
            Deferring.before_values()
        if defer(parameter) and Deferring.on_values:
            Deferring.on_values(parameter)


def _follow_mode() -> None:
    is_wanted = Deferring.blocks > 0 or settings._get_parallel_mode() != settings.ParallelMode.STAND_ALONE
    if is_wanted and _Watch.handle is None:
        _Watch.handle = torch.nn.modules.module.register_module_parameter_registration_hook(_at_registration)
    elif not is_wanted and _Watch.handle is not None:
        _Watch.handle.remove()
        _Watch.handle = None


settings.followers.append(_follow_mode)

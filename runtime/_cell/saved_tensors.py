"""Hooks on the tensors that a forward pass keeps for its backward pass."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch

Pack = Callable[[torch.Tensor], Any]
Unpack = Callable[[Any], torch.Tensor]


class saved_tensors_hooks(torch.autograd.graph.saved_tensors_hooks):
    def __init__(self, pack_hook: Pack, unpack_hook: Unpack) -> None:
        # A hook that kept an output itself would tie it to its own node, and neither would be freed.
        super().__init__(lambda x: pack_hook(x.detach()), unpack_hook)


def register_saved_tensors_hooks(pack_hook: Pack, unpack_hook: Unpack) -> Callable[[Any], Any]:
    """A decorator for compiled code."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def hooked(*args: Any, **kwargs: Any) -> Any:
            with saved_tensors_hooks(pack_hook, unpack_hook):
                return function(*args, **kwargs)

        return hooked

    return decorate

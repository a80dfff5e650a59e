"""A copy of a parameter that survives a later assignment to it, also under `torch.compile`."""

from __future__ import annotations

from typing import Any, TypeVar

import torch

from .shards import is_distributed

__all__ = ["snapshot"]

_T = TypeVar("_T")
_PACKAGE = __name__.partition(".")[0]  # a standalone copy in the same process must not replace our operator


# The compiler sees through `clone`, and would compute it again in the backward pass, from the new value.
@torch.library.custom_op(f"{_PACKAGE}::snapshot", mutates_args=())
def _opaque_copy(x: torch.Tensor) -> torch.Tensor:
    return x.clone()


def _pass_through(context: Any, gradient: torch.Tensor) -> torch.Tensor:
    return gradient


_opaque_copy.register_fake(torch.empty_like)
_opaque_copy.register_autograd(_pass_through)
SNAPSHOT_OPERATOR = getattr(torch.ops, _PACKAGE).snapshot.default


def snapshot(value: _T) -> _T:
    """The value that a tensor has now. Gradients flow back to it. Anything but a tensor is returned as it is."""
    if not isinstance(value, torch.Tensor):
        return value
    copy: Any = _opaque_copy(value) if torch.compiler.is_compiling() and not is_distributed(value) else value.clone()
    result: _T = copy
    return result

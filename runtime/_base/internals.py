"""The private torch names that deferred tensors need."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import torch
from torch._C import DisableTorchFunctionSubclass as without_subclasses
from torch.utils._python_dispatch import _disable_current_modes
from torch.utils._pytree import tree_map_only as map_only

from .autograd import hooks_of

__all__ = ["map_only", "without_subclasses"]


def is_faking() -> bool:
    """Whether new tensors get shapes but no values, as in a trace."""
    return torch._C._get_dispatch_mode(torch._C._TorchDispatchModeKey.FAKE) is not None


@contextlib.contextmanager
def outside_modes() -> Iterator[None]:
    """Make real tensors, whatever the caller is tracing, casting or recording."""
    with (
        torch._C.DisableTorchFunction(),
        _disable_current_modes(),
        torch._C._DisableAutocast(),
        torch.inference_mode(False),
        torch.no_grad(),
    ):
        yield


def as_subclass(cls: type, x: torch.Tensor) -> Any:
    return torch.Tensor._make_subclass(cls, x)


def is_only_reference(x: torch.Tensor) -> bool:
    """Whether no graph and no running operator refers to `x`."""
    count: int = x._use_count()  # type: ignore[attr-defined]
    return count == 1


def is_unshared(x: torch.Tensor) -> bool:
    """Whether nothing but the object `x` would notice if it got other memory."""
    own_references = 2  # `x`, and the storage object made here
    storage = x.untyped_storage()
    has_views = torch._C._storage_Use_Count(storage._cdata) > own_references or not storage.resizable()
    return is_only_reference(x) and not (has_views or x.grad is not None or hooks_of(x))


def exchange(x: torch.Tensor, other: torch.Tensor, cls: type) -> None:
    """Make the object `x` what `other` is, but keep its attributes."""
    torch._C._swap_tensor_impl(x, other)
    other.__class__, x.__class__ = x.__class__, cls

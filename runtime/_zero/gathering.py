"""Show code that uses a split weight directly the whole of it, as a parent's `forward` may."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from .._base.functions import needs_values
from .._state.shards import is_distributed
from .._state.tensors import leaves, map_tensors

# On a plain parameter that was split: what took its place.
SUCCESSOR = "_mstorch_successor"


def is_split_weight(x: object) -> bool:
    return isinstance(x, torch.nn.Parameter) and is_distributed(successor(x))


def successor(x: Any) -> Any:
    return getattr(x, SUCCESSOR, x)


class OnWholeWeights(TorchFunctionMode):
    def __init__(self, gather: Callable[[Any], torch.Tensor]) -> None:
        self._gather = gather

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: Mapping[str, Any] | None = None
    ) -> Any:
        values: list[Any] = [tuple(args), dict(kwargs or {})]
        if any(map(is_split_weight, leaves(values))) and needs_values(func):
            values = map_tensors(lambda x: self._gather(successor(x)) if is_split_weight(x) else x, values)
        return func(*values[0], **values[1])


def _for_forward(weight: Any) -> torch.Tensor:
    """Its gradient is averaged over the ranks, as FSDP2 does it."""
    from torch.distributed.tensor import Partial

    whole: torch.Tensor = weight.full_tensor(grad_placements=[Partial()])
    if whole.requires_grad:
        whole.register_hook(lambda grad: grad / weight.device_mesh.size())
    return whole


class _Running:
    outermost: tuple[torch.nn.Module, OnWholeWeights] | None = None


def gather_in_forward(module: torch.nn.Module) -> None:
    """For the weights that FSDP2 has not gathered: tied ones, and a child's, as `MultiheadAttention` reads them."""
    module.register_forward_pre_hook(_enter)
    module.register_forward_hook(_leave, prepend=True, always_call=True)


def _enter(module: torch.nn.Module, args: Any) -> None:
    if _Running.outermost is None:
        _Running.outermost = module, OnWholeWeights(_for_forward)
        _Running.outermost[1].__enter__()  # type: ignore[no-untyped-call]


def _leave(module: torch.nn.Module, args: Any, output: Any) -> None:
    if _Running.outermost and _Running.outermost[0] is module:
        _Running.outermost[1].__exit__(None, None, None)  # type: ignore[no-untyped-call]
        _Running.outermost = None

"""Let the backward pass go from part to part, past the DTensors between operators that move nothing.

A result remembers the part that it was joined from, and the next operator takes that part itself. So some of the
result's gradient bypasses it, and whatever asks for that gradient is sent to the part, where all of it arrives.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import Any

import torch
from torch.autograd.graph import GradientEdge
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.tensor import DTensor

from .._base.autograd import version_of
from .._state.tensors import leaves
from .cuts import Spread
from .fakes import stored_part
from .spreading import joined_parts, part_of, placements, spread_on, taken

_PART = "_mstorch_part"


def joined(part: torch.Tensor, mesh: DeviceMesh, spread: Spread) -> DTensor:
    x = joined_parts(part, mesh, spread)
    if x.requires_grad:
        setattr(x, _PART, (part, version_of(part)))
    return x


class _JoinReshaped(torch.autograd.Function):
    """Hands a pending sum on to the base, where those of all its views are reduced at once."""

    @staticmethod
    def forward(ctx: Any, part: torch.Tensor, base: Any, spread: Spread) -> DTensor:
        mesh = base.device_mesh
        ctx.layout, ctx.of_base = (mesh, spread), (stored_part(base).shape, spread_on(mesh, base))
        ctx.is_watched = False
        ctx.set_materialize_grads(False)
        return joined_parts(part, mesh, spread)

    @staticmethod
    def backward(ctx: Any, grad: DTensor | None) -> tuple[torch.Tensor | None, ...]:
        if grad is None:
            return None, None, None
        (mesh, spread), (shape, base_spread) = ctx.layout, ctx.of_base
        pending = tuple(place.is_partial() and dim is None for place, dim in zip(grad.placements, spread, strict=True))
        is_only_pending = any(pending) and (grad.device_mesh, grad.placements) == (mesh, placements(spread, pending))
        if is_only_pending and not (ctx.is_watched or torch.is_grad_enabled()):
            return None, joined_parts(stored_part(grad).reshape(shape), mesh, base_spread, pending), None
        return part_of(grad, mesh, spread), None, None


def joined_reshape(part: torch.Tensor, base: torch.Tensor, spread: Spread) -> DTensor:
    """For a `part` that is that of `base` in another shape."""
    x: DTensor = _JoinReshaped.apply(part, base, spread)  # type: ignore[no-untyped-call]
    setattr(x, _PART, (part, version_of(part)))
    return x


def part_of_settled(x: Any, spread: Spread) -> torch.Tensor:
    """For an `x` that has this spread already. A write gives it a history that its part lacks."""
    part, version = getattr(x, _PART, (None, 0))
    is_unchanged = part is not None and version_of(part) == version and not version_of(x)
    return part if is_unchanged and torch.is_grad_enabled() else taken(x, spread, ())  # type: ignore[return-value]


def _edge(x: Any) -> GradientEdge | None:
    if not (hasattr(x, _PART) and x.grad_fn) or version_of(x):
        return None
    x.grad_fn.is_watched = True
    return GradientEdge(*x.grad_fn.next_functions[0])


def _joiner(x: Any) -> Callable[[torch.Tensor], torch.Tensor]:
    mesh, spread = x.device_mesh, spread_on(x.device_mesh, x)
    return lambda grad: joined_parts(grad, mesh, spread)


def _register_hook(x: Any, hook: Callable[[torch.Tensor], torch.Tensor | None]) -> Any:
    if (edge := _edge(x)) is None:
        return x.register_hook(hook)
    mesh, spread, index = x.device_mesh, spread_on(x.device_mesh, x), edge.output_nr

    def on_part(grads: tuple[torch.Tensor | None, ...]) -> tuple[torch.Tensor | None, ...] | None:
        changed = None if (grad := grads[index]) is None else hook(joined_parts(grad, mesh, spread))
        return None if changed is None else (*grads[:index], part_of(changed, mesh, spread), *grads[index + 1 :])

    return edge.node.register_prehook(on_part)


def _retain_grad(x: Any) -> None:
    if _edge(x) is None:
        x.retain_grad()
    else:
        reference = weakref.ref(x)
        _register_hook(x, lambda grad: None if (kept := reference()) is None else setattr(kept, "grad", grad))


def _grad(outputs: Any, inputs: Any, *args: Any, **kwargs: Any) -> tuple[torch.Tensor | None, ...]:
    edges = [(x, _edge(x)) for x in leaves(inputs)]
    found = torch.autograd.grad(outputs, [edge or x for x, edge in edges], *args, **kwargs)
    pairs = zip(edges, found, strict=True)
    return tuple(_joiner(x)(grad) if edge and grad is not None else grad for (x, edge), grad in pairs)


REDIRECTED: dict[Any, Callable[..., Any]] = {
    torch.Tensor.register_hook: _register_hook,
    torch.Tensor.retain_grad: _retain_grad,
    torch.autograd.grad: _grad,
}

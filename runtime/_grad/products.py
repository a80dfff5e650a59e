"""Products of a Jacobian with a vector: `vjp` and `jvp`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

from .._base.autograd import gradients, gradients_under_modes, or_zeros
from .._base.unsupported import reject
from .._state.records import current
from .._state.shards import Splitting, is_distributed, usable
from .._state.tensors import map_tensors
from .gradients import Weights, as_list, observers, recording, seeds_for


def _forward(fn: Callable[..., Any], inputs: list[torch.Tensor], has_aux: bool) -> tuple[list[torch.Tensor], Any, Any]:
    sources = [x if x.requires_grad or not x.is_floating_point() else x.detach().requires_grad_() for x in inputs]
    sources = [x.view_as(x) for x in sources]  # one tensor passed twice has two derivatives
    output = fn(*sources)
    if not has_aux:
        return sources, output, ()
    return sources, output[0], (output[1] if len(output) == 2 else output[1:],)


def _pulled(roots: Any, seeds: Any, targets: Any) -> list[torch.Tensor | None]:
    return (gradients_under_modes if Splitting.access else gradients)(roots, seeds, targets, keep_graph=True)


def _released(value: Any) -> Any:
    return value if torch.is_grad_enabled() else map_tensors(torch.Tensor.detach, value)


def vjp(
    fn: Callable[..., Any], *inputs: torch.Tensor, weights: Weights = None, has_aux: bool = False
) -> tuple[Any, ...]:
    targets = [usable(current(weight)) for weight in as_list(weights)]
    if any(map(is_distributed, targets)):
        reject("vjp with respect to sharded weights")
    with recording(targets):
        sources, output, aux = _forward(fn, list(inputs), has_aux)

    def pull_back(*cotangents: torch.Tensor) -> Any:
        everything = [*sources, *targets]
        with recording(targets):
            grads = or_zeros(_pulled(*seeds_for(output, cotangents), everything), everything)
        for observe in observers:
            observe((output, grads))
        of_inputs, of_weights = tuple(grads[: len(sources)]), tuple(grads[len(sources) :])
        if weights is None:
            return _released(of_inputs)
        return _released((of_inputs, of_weights[0] if isinstance(weights, torch.Tensor) else of_weights))

    return _released(output), pull_back, *_released(aux)


def jvp(fn: Callable[..., Any], inputs: Any, v: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """The backward pass is linear in its seed, so differentiating it gives the forward product."""
    with recording([]), recording([]):  # one for each of the two passes
        sources, output, aux = _forward(fn, as_list(inputs), has_aux)
        seeds = map_tensors(lambda y: torch.zeros_like(y, requires_grad=True), output)
        pulled = or_zeros(_pulled(*seeds_for(output, seeds), sources), sources)
        found = iter(or_zeros(_pulled(*seeds_for(pulled, as_list(v)), as_list(seeds)), as_list(seeds)))
    return tuple(_released((output, map_tensors(lambda _: next(found), seeds), *aux)))

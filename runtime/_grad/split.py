"""Gradient functions, while any network is split."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator

import torch

from .._base.autograd import gradients_under_modes, or_zeros, running_backward
from .._base.running import Backward, Tensors
from .._cell.recompute.handles import Saving, current_saver
from .._fsdp import access, half
from .._fsdp.agreement import History, Scope, digest
from .._fsdp.mode import running_pass
from .._fsdp.passes import Now, Pass
from .._fsdp.weights import Weight, as_part, split_weight_of
from .._state.parameters import name_of
from .._state.shards import local
from .reducing import Reduction


@contextlib.contextmanager
def backward_pass(weights: Tensors, is_final: bool, reduction: Reduction | None) -> Iterator[Backward]:
    split = {index: weight for index, x in enumerate(weights) if (weight := split_weight_of(x))}
    if Now.running is None and is_final:
        with running_pass(Pass(Scope.GRADIENTS, set(split.values()))) as running:
            saving = Saving(functools.partial(half.save, running.is_open, current_saver()))
            with saving.installed() if half.Seen.digest else contextlib.nullcontext():
                yield functools.partial(_outermost, running, weights, split, reduction)
        return
    if Now.running is None and split:
        raise RuntimeError("These weights are split, so `vjp` and `jvp` cannot hold a function of their gradients")
    if Now.running and split and Now.running.is_forward:
        for unit in list(Now.running.opened):  # the backward pass may go on into values that are older than the call
            Now.running.holds_all = True
            Now.running.need(unit)
    yield functools.partial(_inner, weights, not is_final)


def _inner(
    weights: Tensors, keep_graph: bool, roots: Tensors, seeds: Tensors, sources: Tensors
) -> tuple[Tensors, Tensors]:
    targets = [*sources, *map(access.usable, weights)]
    grads = or_zeros(gradients_under_modes(roots, seeds, targets, keep_graph), targets)
    return grads[: len(sources)], grads[len(sources) :]


def _outermost(
    running: Pass,
    weights: Tensors,
    split: dict[int, Weight],
    reduction: Reduction | None,
    roots: Tensors,
    seeds: Tensors,
    sources: Tensors,
) -> tuple[Tensors, Tensors]:
    numbers = [weight.number for weight in split.values()]
    running.finish_forward(digest(numbers, reduction.scale) + 1 if reduction and split else 0)
    plain = [*sources, *(x for index, x in enumerate(weights) if index not in split)]
    found = iter(or_zeros(_run(running, roots, seeds, plain), plain))
    of_sources = [next(found) for _ in sources]
    with torch._C.DisableTorchFunction(), torch.no_grad():
        of_split = _reduced(split, reduction.scale) if running.reduces and reduction else _own(running, split)
    grads = [of_split[index] if index in split else next(found) for index in range(len(weights))]
    return of_sources, reduction.completed(grads, list(split)) if running.reduces and reduction else grads


def _run(running: Pass, roots: Tensors, seeds: Tensors, plain: Tensors) -> list[torch.Tensor | None]:
    """The gradients of `plain`. Hooks give those of the split weights to the pass."""
    gathered: list[torch.Tensor] = []
    if running.token is not None and running.first_token is not None:
        running.token.register_hook(lambda _: setattr(running, "task", running_backward()))
        roots, seeds = [*roots, running.token], [*seeds, torch.zeros_like(running.token)]
        gathered = [running.first_token, *(x.gathered for x in running.wanted if x.gathered is not None)]
    idle = [x for weight in running.wanted for x in (weight.original, weight.sharded)]
    found = gradients_under_modes(roots, seeds, [*idle, *plain, *gathered], keep_graph=False)
    for x, grad in zip(idle, found, strict=False):
        if grad is not None:
            raise RuntimeError(
                f"{name_of(x)} is split, and a torch.autograd.Function took it from outside its cell. Pass it "
                "`weight.clone()`, or keep that weight whole in parallelize.py."
            )
    return found[len(idle) : len(idle) + len(plain)]


def _own(running: Pass, split: dict[int, Weight]) -> dict[int, torch.Tensor]:
    originals = [weight.original for weight in split.values()]
    grads = or_zeros([running.own_gradients.get(weight) for weight in split.values()], originals)
    running.own_gradients.clear()
    return {index: grad.to(x.dtype) for index, grad, x in zip(split, grads, originals, strict=True)}


def _reduced(split: dict[int, Weight], scale: float) -> dict[int, torch.Tensor]:
    """Take the sums that FSDP2 has left in `.grad`. A unit that no rank has used has none."""
    grads, serial = {}, History.add("reduced")
    for index, weight in split.items():
        sharded = weight.sharded
        grad, sharded.grad = sharded.grad, None
        grads[index] = as_part(torch.zeros_like(sharded.to_local()), sharded) if grad is None else grad
        access.set_serial(grads[index], serial + weight.number)
    if scale != 1:
        torch._foreach_mul_([local(grad) for grad in grads.values()], scale)
    return grads

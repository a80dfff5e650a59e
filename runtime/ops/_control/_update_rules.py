"""The arithmetic of the optimizers, in place on lists of plain tensors.

Each rule takes the parameters, their gradients and their slots, and leaves the gradients as they are. A `Scalar` that
is a tensor has no dimensions, and is never read on the host.
"""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch

from ..._state.shards import PLAIN_TYPES, Splitting, is_part, local
from ._assign import fitted
from ._layout import aligned, widen

Tensors = list[torch.Tensor]
Scalar = Any

_DTYPE = operator.attrgetter("dtype")


def run_rule(
    rule: Callable[..., None],
    params: Tensors,
    grads: Tensors,
    slots: Sequence[Tensors],
    /,
    **settings: Any,
) -> None:
    """Run a rule on this rank's parts of the tensors, with gradients off. Half precision is computed in float32."""
    scalars = {name: scalar(value) for name, value in settings.items()}
    if Splitting.access:
        params = Splitting.access.to_update(params)
    if are_ready(params, grads, slots):
        rule(params, grads, *slots, **scalars)
        return
    if any(map(is_part, params)):
        Splitting.access.note_settings(*scalars.values())
    stored = [list(map(local, column)) for column in (params, *slots)]
    weights, *state = working = [list(map(widen, column)) for column in stored]
    parts = [
        aligned(fitted(grad, param), param).to(weight.dtype)
        for grad, param, weight in zip(grads, params, weights, strict=True)
    ]
    rule(weights, parts, *state, **scalars)
    for column, results in zip(stored, working, strict=True):
        for x, result in zip(column, results, strict=True):
            if result is not x:
                x.copy_(result)


def are_ready(params: Tensors, grads: Tensors, slots: Sequence[Tensors]) -> bool:
    """The usual case, found without a Python call for each tensor."""
    tensors = [*params, *grads, *itertools.chain(*slots)]
    return (
        set(map(type, tensors)).issubset(PLAIN_TYPES)
        and set(map(_DTYPE, tensors)) == {torch.float32}
        and all(map(torch.Tensor.is_same_size, params, grads))
    )


def scalar(value: Any) -> Any:
    if not isinstance(value, torch.Tensor):
        return value
    value = local(value)
    return value.reshape(()) if value.ndim else value


def _add(xs: Sequence[torch.Tensor], amount: Scalar) -> None:
    # Given a lone tensor, torch would read it on the host.
    torch._foreach_add_(list(xs), [amount] * len(xs) if isinstance(amount, torch.Tensor) else amount)


def _add_scaled(xs: Tensors, ys: Sequence[torch.Tensor], scale: Scalar, sign: int = 1) -> None:
    if not isinstance(scale, torch.Tensor):
        torch._foreach_add_(xs, list(ys), alpha=sign * scale)
    elif xs[0].is_cpu:  # this form needs no temporaries, but an accelerator would not fuse it
        torch._foreach_addcmul_(xs, list(ys), [scale] * len(xs), sign)
    else:
        torch._foreach_add_(xs, torch._foreach_mul(list(ys), scale), alpha=sign)


def _average(averages: Tensors, values: Sequence[torch.Tensor], decay: Scalar) -> None:
    if isinstance(decay, torch.Tensor):
        torch._foreach_mul_(averages, decay)
        _add_scaled(averages, values, 1 - decay)
    else:
        torch._foreach_lerp_(averages, list(values), 1 - decay)


def _average_squares(averages: Tensors, values: Tensors, decay: Scalar) -> None:
    if isinstance(decay, torch.Tensor):
        _average(averages, torch._foreach_mul(values, values), decay)
    else:
        torch._foreach_mul_(averages, decay)
        torch._foreach_addcmul_(averages, values, values, 1 - decay)


def _over_root(xs: Sequence[torch.Tensor], squares: Sequence[torch.Tensor], eps: Scalar) -> Tensors:
    """`x / (sqrt(square) + eps)`."""
    results = list(torch._foreach_sqrt(list(squares)))
    _add(results, eps)
    torch._foreach_reciprocal_(results)
    torch._foreach_mul_(results, list(xs))
    return results


def _descend(params: Tensors, steps: Tensors, lr: Scalar) -> None:
    """Subtract `lr * steps`, using up `steps`."""
    torch._foreach_mul_(steps, lr)
    torch._foreach_sub_(params, steps)


def momentum(
    params: Tensors,
    grads: Tensors,
    moments: Tensors,
    *,
    lr: Scalar,
    decay: Scalar,
    nesterov: bool,
    share: Scalar = None,
) -> None:
    """`share` is that of the gradients which enters the moments."""
    torch._foreach_mul_(moments, decay)
    torch._foreach_add_(moments, grads if share is None else torch._foreach_mul(grads, share))
    if nesterov:
        _add_scaled(params, grads, lr, -1)
        lr = lr * decay
    _add_scaled(params, moments, lr, -1)


def descent(params: Tensors, grads: Tensors, *, lr: Scalar) -> None:
    _add_scaled(params, grads, lr, -1)


def sgd(
    params: Tensors, grads: Tensors, moments: Tensors, is_first: Tensors, *,
    lr: Scalar, decay: torch.Tensor, dampening: float, nesterov: bool,
) -> None:  # fmt: skip
    """While `decay` is 0 the slots rest. Dampening spares the first step in which it is not."""
    is_on = (decay > 0).to(decay.dtype)
    damped = grads
    if dampening:
        shares = torch._foreach_mul(is_first, dampening)
        _add(shares, 1 - dampening)
        damped = list(torch._foreach_mul(grads, shares))
    torch._foreach_mul_(is_first, 1 - is_on)
    torch._foreach_mul_(moments, decay + (1 - is_on))
    _add_scaled(moments, damped, is_on)
    _add_scaled(params, grads, lr if nesterov else lr * (1 - is_on), -1)
    _add_scaled(params, moments, lr * (decay if nesterov else is_on), -1)


def adam(
    params: Tensors, grads: Tensors, means: Tensors, squares: Tensors, peaks: Tensors | None = None, *,
    lr: Scalar, beta1: Scalar, beta2: Scalar, beta1_power: Scalar, beta2_power: Scalar, eps: Scalar, nesterov: bool,
) -> None:  # fmt: skip
    _average(means, grads, beta1)
    _average_squares(squares, grads, beta2)
    if peaks is not None:
        torch._foreach_maximum_(peaks, squares)
    if nesterov:
        means = [mean.clone() for mean in means]
        _average(means, grads, beta1)
    _descend(params, _over_root(means, peaks or squares, eps), lr * (1 - beta2_power) ** 0.5 / (1 - beta1_power))


def adam_weight_decay(
    params: Tensors, grads: Tensors, means: Tensors, squares: Tensors, *,
    lr: Scalar, beta1: Scalar, beta2: Scalar, eps: Scalar, weight_decay: Scalar,
) -> None:  # fmt: skip
    _average(means, grads, beta1)
    _average_squares(squares, grads, beta2)
    steps = _over_root(means, squares, eps)
    if weight_decay is not None:
        _add_scaled(steps, params, weight_decay)
    _descend(params, steps, lr)


def adamw(
    params: Tensors, grads: Tensors, means: Tensors, squares: Tensors, peaks: Tensors | None = None, *,
    lr: Scalar, beta1: Scalar, beta2: Scalar, eps: Scalar, step: Scalar, weight_decay: Scalar = None,
) -> None:  # fmt: skip
    """As torch's, `eps` is added after the bias correction."""
    if weight_decay is not None:
        torch._foreach_mul_(params, 1 - lr * weight_decay)
    powers = {"beta1_power": beta1**step, "beta2_power": beta2**step}
    eps = eps * (1 - powers["beta2_power"]) ** 0.5
    adam(params, grads, means, squares, peaks, lr=lr, beta1=beta1, beta2=beta2, eps=eps, nesterov=False, **powers)


def lamb(
    params: Tensors, grads: Tensors, means: Tensors, squares: Tensors, *,
    lr: Scalar, beta1: float, beta2: float, eps: float, weight_decay: Scalar, step: Scalar,
    norms: Callable[[Tensors], torch.Tensor],
) -> None:  # fmt: skip
    _average(means, grads, beta1)
    _average_squares(squares, grads, beta2)
    steps = _over_root(torch._foreach_div(means, 1 - beta1**step), torch._foreach_div(squares, 1 - beta2**step), eps)
    if weight_decay is not None:
        _add_scaled(steps, params, weight_decay)
    param_norms, step_norms = norms(params), norms(steps)
    trust = torch.where((param_norms > 0) & (step_norms > 0), param_norms / step_norms, 1)
    _descend(params, steps, list((lr * trust).unbind()))


def adamax(
    params: Tensors, grads: Tensors, means: Tensors, peaks: Tensors, *,
    lr: Scalar, beta1: float, beta2: float, beta1_power: Scalar, eps: float,
) -> None:  # fmt: skip
    _average(means, grads, beta1)
    torch._foreach_mul_(peaks, beta2)
    torch._foreach_maximum_(peaks, torch._foreach_abs(grads))
    spreads = torch._foreach_add(peaks, eps)
    torch._foreach_mul_(spreads, (1 - beta1_power) / lr)
    torch._foreach_addcdiv_(params, means, spreads, -1)


def rmsprop(
    params: Tensors, grads: Tensors, squares: Tensors, moments: Tensors, means: Tensors | None = None, *,
    lr: Scalar, decay: float, moment_decay: float, eps: float,
) -> None:  # fmt: skip
    _average_squares(squares, grads, decay)
    spreads = torch._foreach_add(squares, eps)
    if means is not None:
        _average(means, grads, decay)
        torch._foreach_addcmul_(spreads, means, means, -1)
    torch._foreach_rsqrt_(spreads)
    torch._foreach_mul_(spreads, lr)
    if moment_decay:
        torch._foreach_mul_(moments, moment_decay)
    else:
        torch._foreach_zero_(moments)
    torch._foreach_addcmul_(moments, grads, spreads)
    torch._foreach_sub_(params, moments)


def adagrad(params: Tensors, grads: Tensors, sums: Tensors, *, lr: Scalar, update_slots: bool) -> None:
    if update_slots:
        torch._foreach_addcmul_(sums, grads, grads)
    # The tiny term keeps 0 / 0 at 0 where an accumulator that starts from zero has seen no gradient.
    _descend(params, _over_root(grads, sums, 1e-30), lr)


def adadelta(
    params: Tensors, grads: Tensors, squares: Tensors, step_squares: Tensors, *, lr: Scalar, rho: float, eps: float
) -> None:
    _average_squares(squares, grads, rho)
    steps = list(torch._foreach_div(torch._foreach_add(step_squares, eps), torch._foreach_add(squares, eps)))
    torch._foreach_sqrt_(steps)
    torch._foreach_mul_(steps, grads)
    _average_squares(step_squares, steps, rho)
    _descend(params, steps, lr)


def proximal_adagrad(params: Tensors, grads: Tensors, sums: Tensors, *, lr: Scalar, l1: float, l2: float) -> None:
    torch._foreach_addcmul_(sums, grads, grads)
    for param, grad, total in zip(params, grads, sums, strict=True):
        rate = lr * total.rsqrt()
        moved = param - rate * grad
        param.copy_(moved.sign() * (moved.abs() - rate * l1).clamp(min=0) / (1 + rate * l2))


def ftrl(
    params: Tensors, grads: Tensors, sums: Tensors, linears: Tensors, *, lr: Scalar, l1: float, l2: float, power: float
) -> None:
    for param, grad, total, linear in zip(params, grads, sums, linears, strict=True):
        before = total**-power
        after = total.addcmul_(grad, grad) ** -power
        linear.add_(grad - (after - before) / lr * param)
        param.copy_(torch.where(linear.abs() > l1, (linear.sign() * l1 - linear) / (after / lr + 2 * l2), 0))


def rprop(
    params: Tensors, grads: Tensors, previous: Tensors, sizes: Tensors, *,
    lr: Scalar, step: Scalar, etas: tuple[float, float], limits: tuple[float, float],
) -> None:  # fmt: skip
    for param, grad, last, size in zip(params, grads, previous, sizes, strict=True):
        agreement = grad * last
        growth = torch.where(agreement > 0, etas[1], torch.where(agreement < 0, etas[0], 1.0))
        size.copy_((torch.where(step == 1, lr, size) * growth).clamp(*limits))
        last.copy_(grad.masked_fill(agreement < 0, 0))
        param.sub_(last.sign() * size)


def asgd(
    params: Tensors, grads: Tensors, averages: Tensors, shares: Tensors, rates: Tensors, *,
    lr: Scalar, step: Scalar, lambd: float, alpha: float, t0: float,
) -> None:  # fmt: skip
    sizes = torch.where(step == 1, lr, torch.stack(rates))
    torch._foreach_mul_(params, (1 - lambd * sizes).unbind())
    torch._foreach_addcmul_(params, grads, sizes.unbind(), -1)
    torch._foreach_addcmul_(averages, torch._foreach_sub(params, averages), shares)
    torch._foreach_copy_(rates, [lr / (1 + lambd * lr * step) ** alpha] * len(rates))
    torch._foreach_copy_(shares, [1 / (step - t0).clamp(min=1)] * len(shares))

"""The primitives behind the rarer optimizers."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from .._control import _update_rules as rules
from .._control._update_rules import Scalar, Tensors
from .._control._updates import _update
from ._configured import configured

__all__ = [
    "SGD", "AdamNoUpdateParam", "ApplyAdaMax", "ApplyAdadelta", "ApplyAdagrad", "ApplyAdagradDA", "ApplyAdagradV2",
    "ApplyAdamWithAmsgrad", "ApplyAdamWithAmsgradV2", "ApplyAddSign", "ApplyCenteredRMSProp", "ApplyFtrl",
    "ApplyGradientDescent", "ApplyKerasMomentum", "ApplyPowerSign", "ApplyProximalAdagrad",
    "ApplyProximalGradientDescent", "ApplyRMSProp", "LARSUpdate",
]  # fmt: skip


def _signed(
    params: Tensors, grads: Tensors, means: Tensors, *,
    lr: Scalar, base: Scalar, sign_decay: Scalar, beta: Scalar, is_power: bool,
) -> None:  # fmt: skip
    for param, grad, mean in zip(params, grads, means, strict=True):
        agreement = sign_decay * grad.sign() * mean.mul_(beta).add_((1 - beta) * grad).sign()
        param.sub_(lr * ((base * agreement).exp() if is_power else base + agreement) * grad)


def _shrunk(x: Tensor, amount: Scalar) -> Tensor:
    return x.sign() * x.abs().sub(amount).clamp(min=0)


def _proximal_descent(params: Tensors, grads: Tensors, *, lr: Scalar, l1: Scalar, l2: Scalar) -> None:
    for param, grad in zip(params, grads, strict=True):
        param.copy_(_shrunk(param - lr * grad, lr * l1) / (1 + lr * l2))


def _dual_averaging(
    params: Tensors,
    grads: Tensors,
    sums: Tensors,
    squares: Tensors,
    *,
    lr: Scalar,
    l1: Scalar,
    l2: Scalar,
    step: Scalar,
) -> None:
    for param, grad, total, square in zip(params, grads, sums, squares, strict=True):
        param.copy_(-lr * _shrunk(total.add_(grad), l1 * step) / (l2 * step * lr + square.addcmul_(grad, grad).sqrt()))


def _keras_momentum(
    params: Tensors, grads: Tensors, moments: Tensors, *, lr: Scalar, decay: Scalar, nesterov: bool
) -> None:
    for param, grad, moment in zip(params, grads, moments, strict=True):
        moment.mul_(decay).sub_(lr * grad)
        param.add_(moment * decay - lr * grad if nesterov else moment)


def _padded_adagrad(
    params: Tensors, grads: Tensors, sums: Tensors, *, lr: Scalar, eps: Scalar, update_slots: bool
) -> None:
    for param, grad, total in zip(params, grads, sums, strict=True):
        param.sub_(lr * grad / ((total.addcmul_(grad, grad) if update_slots else total).sqrt() + eps))


@configured
def ApplyGradientDescent(var: Tensor, alpha: Scalar, delta: Tensor) -> Any:
    return _update(rules.descent, delta, var, lr=alpha)[0]


@configured
def ApplyProximalGradientDescent(var: Tensor, alpha: Scalar, l1: Scalar, l2: Scalar, delta: Tensor) -> Any:
    return _update(_proximal_descent, delta, var, lr=alpha, l1=l1, l2=l2)[0]


@configured
def SGD(
    parameters: Tensor, gradient: Tensor, learning_rate: Scalar, accum: Tensor, momentum: Scalar, stat: Tensor, *,
    dampening: float = 0.0, weight_decay: float = 0.0, nesterov: bool = False,
) -> Any:  # fmt: skip
    def rule(params: Tensors, grads: Tensors, *slots: Tensors, lr: Scalar, decay: Scalar) -> None:
        (param,), (grad,), ((moment,), (is_first,)) = params, grads, slots
        grad, is_on = grad + weight_decay * param, torch.as_tensor(decay > 0, device=param.device)
        moment.copy_(torch.where(is_first > 0, grad, moment * decay + (1 - dampening) * grad).where(is_on, moment))
        is_first.masked_fill_(is_on & (is_first > 0), 0)
        param.sub_(lr * (grad + decay * moment if nesterov else moment.where(is_on, grad)))

    return _update(rule, gradient, parameters, accum, stat, lr=learning_rate, decay=momentum)[0]


@configured
def ApplyKerasMomentum(
    var: Tensor, accum: Tensor, lr: Scalar, grad: Tensor, momentum: Scalar, *,
    use_locking: bool = False, use_nesterov: bool = False,
) -> Any:  # fmt: skip
    return _update(_keras_momentum, grad, var, accum, lr=lr, decay=momentum, nesterov=use_nesterov)


@configured
def ApplyAdagrad(var: Tensor, accum: Tensor, lr: Scalar, grad: Tensor, *, update_slots: bool = True) -> Any:
    return _update(rules.adagrad, grad, var, accum, lr=lr, update_slots=update_slots)


@configured
def ApplyAdagradV2(
    var: Tensor, accum: Tensor, lr: Scalar, grad: Tensor, *, epsilon: float, update_slots: bool = True
) -> Any:
    return _update(_padded_adagrad, grad, var, accum, lr=lr, eps=epsilon, update_slots=update_slots)


@configured
def ApplyAdagradDA(
    var: Tensor, gradient_accumulator: Tensor, gradient_squared_accumulator: Tensor, grad: Tensor, lr: Scalar,
    l1: Scalar, l2: Scalar, global_step: Scalar, *, use_locking: bool = False,
) -> Any:  # fmt: skip
    held = var, gradient_accumulator, gradient_squared_accumulator
    return _update(_dual_averaging, grad, *held, lr=lr, l1=l1, l2=l2, step=global_step)[0]


@configured
def ApplyProximalAdagrad(
    var: Tensor, accum: Tensor, lr: Scalar, l1: Scalar, l2: Scalar, grad: Tensor, *, use_locking: bool = False
) -> Any:
    return _update(rules.proximal_adagrad, grad, var, accum, lr=lr, l1=l1, l2=l2)


@configured
def ApplyAdadelta(
    var: Tensor, accum: Tensor, accum_update: Tensor, lr: Scalar, rho: Scalar, epsilon: Scalar, grad: Tensor
) -> Any:
    return _update(rules.adadelta, grad, var, accum, accum_update, lr=lr, rho=rho, eps=float(epsilon))


@configured
def ApplyAdaMax(
    var: Tensor, m: Tensor, v: Tensor, beta1_power: Scalar, lr: Scalar, beta1: Scalar, beta2: Scalar, epsilon: Scalar,
    grad: Tensor,
) -> Any:  # fmt: skip
    settings = {"lr": lr, "beta1": beta1, "beta2": beta2, "beta1_power": beta1_power, "eps": float(epsilon)}
    return _update(rules.adamax, grad, var, m, v, **settings)


@configured
def ApplyAdamWithAmsgradV2(
    var: Tensor, m: Tensor, v: Tensor, vhat: Tensor, beta1_power: Scalar, beta2_power: Scalar, lr: Scalar,
    beta1: Scalar, beta2: Scalar, epsilon: Scalar, grad: Tensor, *, use_locking: bool = False,
) -> Any:  # fmt: skip
    settings = {"lr": lr, "beta1": beta1, "beta2": beta2, "eps": epsilon, "nesterov": False}
    return _update(rules.adam, grad, var, m, v, vhat, beta1_power=beta1_power, beta2_power=beta2_power, **settings)


@configured
def ApplyAdamWithAmsgrad(
    var: Tensor, m: Tensor, v: Tensor, vhat: Tensor, beta1_power: Scalar, beta2_power: Scalar, lr: Scalar, grad: Tensor,
    *, beta1: float = 0.9, beta2: float = 0.999, epsilon: float = 1e-8, use_locking: bool = False,
) -> Any:  # fmt: skip
    return ApplyAdamWithAmsgradV2()(var, m, v, vhat, beta1_power, beta2_power, lr, beta1, beta2, epsilon, grad)


@configured
def AdamNoUpdateParam(
    m: Tensor, v: Tensor, beta1_power: Scalar, beta2_power: Scalar, lr: Scalar, beta1: Scalar, beta2: Scalar,
    epsilon: Scalar, gradient: Tensor, *, use_locking: bool = False, use_nesterov: bool = False,
) -> Any:  # fmt: skip
    """The step that Adam would add."""
    settings = {"lr": lr, "beta1": beta1, "beta2": beta2, "eps": epsilon, "nesterov": use_nesterov}
    step = torch.zeros_like(gradient)
    return _update(rules.adam, gradient, step, m, v, beta1_power=beta1_power, beta2_power=beta2_power, **settings)[0]


@configured
def ApplyRMSProp(
    var: Tensor, mean_square: Tensor, moment: Tensor, learning_rate: Scalar, grad: Tensor, decay: Scalar,
    momentum: Scalar, epsilon: Scalar, *, use_locking: bool = False,
) -> Any:  # fmt: skip
    settings = {"lr": learning_rate, "decay": decay, "moment_decay": float(momentum), "eps": float(epsilon)}
    return _update(rules.rmsprop, grad, var, mean_square, moment, **settings)[0]


@configured
def ApplyCenteredRMSProp(
    var: Tensor, mean_gradient: Tensor, mean_square: Tensor, moment: Tensor, grad: Tensor, learning_rate: Scalar,
    decay: Scalar, momentum: Scalar, epsilon: Scalar, *, use_locking: bool = False,
) -> Any:  # fmt: skip
    settings = {"lr": learning_rate, "decay": decay, "moment_decay": float(momentum), "eps": float(epsilon)}
    return _update(rules.rmsprop, grad, var, mean_square, moment, mean_gradient, **settings)[0]


@configured
def ApplyFtrl(
    var: Tensor, accum: Tensor, linear: Tensor, grad: Tensor, lr: Scalar, l1: Scalar, l2: Scalar, lr_power: Scalar, *,
    use_locking: bool = False,
) -> Any:  # fmt: skip
    return _update(rules.ftrl, grad, var, accum, linear, lr=lr, l1=l1, l2=l2, power=lr_power)[0]


@configured
def ApplyAddSign(
    var: Tensor, m: Tensor, lr: Scalar, alpha: Scalar, sign_decay: Scalar, beta: Scalar, grad: Tensor
) -> Any:
    return _update(_signed, grad, var, m, lr=lr, base=alpha, sign_decay=sign_decay, beta=beta, is_power=False)


@configured
def ApplyPowerSign(
    var: Tensor, m: Tensor, lr: Scalar, logbase: Scalar, sign_decay: Scalar, beta: Scalar, grad: Tensor
) -> Any:
    return _update(_signed, grad, var, m, lr=lr, base=logbase, sign_decay=sign_decay, beta=beta, is_power=True)


@configured
def LARSUpdate(
    weight: Tensor, gradient: Tensor, norm_weight: Tensor, norm_gradient: Tensor, weight_decay: Scalar,
    learning_rate: Scalar, *, epsilon: float = 1e-5, hyperpara: float = 0.001, use_clip: bool = False,
) -> Any:  # fmt: skip
    """The scaled gradient. The norms come squared."""
    length, slope = norm_weight.sqrt(), norm_gradient.sqrt()
    trust = hyperpara * length / (slope + weight_decay * length + epsilon)
    trust = (trust / learning_rate).clamp(max=1) if use_clip else trust
    return torch.where((length > 0) & (slope > 0), trust, 1) * (gradient + weight_decay * weight)

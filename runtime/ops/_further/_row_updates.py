"""Optimizer primitives that take the gradients of some rows. A row out of range is passed over."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ..._state.parameters import write
from ..._state.records import current
from ..._state.shards import whole
from .._control import Adam
from .._control import _update_rules as rules
from .._control._update_rules import Scalar, Tensors
from ._configured import configured

__all__ = [
    "FusedSparseAdam", "FusedSparseFtrl", "FusedSparseLazyAdam", "FusedSparseProximalAdagrad", "SparseApplyAdadelta",
    "SparseApplyAdagradV2", "SparseApplyFtrl", "SparseApplyProximalAdagrad", "SparseApplyRMSProp",
]  # fmt: skip


def _dense(like: Tensor, rows: Tensor, indices: Tensor) -> Tensor:
    """The gradients of a repeated row are summed."""
    is_inside = (indices >= 0) & (indices < len(like))
    return rows.new_zeros(like.shape).index_add(0, indices[is_inside], rows.detach()[is_inside])


def _update_rows(rule: Callable[..., None], grad: Tensor, indices: Tensor, *held: Tensor, **settings: Any) -> Any:
    is_inside = (indices >= 0) & (indices < len(held[0]))
    grad, (rows, places) = grad[is_inside], indices[is_inside].long().unique(return_inverse=True)
    with torch.no_grad():
        olds = [whole(current(x)).detach() for x in held]
        param, *slots = parts = [x[rows] for x in olds]
        rules.run_rule(rule, [param], [_dense(param, grad, places)], [[slot] for slot in slots], **settings)
        updated = [old.index_copy(0, rows, part) for old, part in zip(olds, parts, strict=True)]
    return tuple(map(write, held, updated))


@configured
def FusedSparseAdam(
    var: Tensor, m: Tensor, v: Tensor, beta1_power: Scalar, beta2_power: Scalar, lr: Scalar, beta1: Scalar,
    beta2: Scalar, epsilon: Scalar, gradient: Tensor, indices: Tensor, *,
    use_locking: bool = False, use_nesterov: bool = False,
) -> Any:  # fmt: skip
    """The other rows move too, as with a gradient of zero."""
    settings = beta1_power, beta2_power, lr, beta1, beta2, epsilon
    return Adam(use_locking, use_nesterov)(var, m, v, *settings, _dense(var, gradient, indices))


@configured
def FusedSparseLazyAdam(
    var: Tensor, m: Tensor, v: Tensor, beta1_power: Scalar, beta2_power: Scalar, lr: Scalar, beta1: Scalar,
    beta2: Scalar, epsilon: Scalar, gradient: Tensor, indices: Tensor, *,
    use_locking: bool = False, use_nesterov: bool = False,
) -> Any:  # fmt: skip
    settings = {"lr": lr, "beta1": beta1, "beta2": beta2, "eps": epsilon, "nesterov": use_nesterov}
    settings |= {"beta1_power": beta1_power, "beta2_power": beta2_power}
    return _update_rows(rules.adam, gradient, indices, var, m, v, **settings)


def _ftrl(
    var: Tensor, accum: Tensor, linear: Tensor, grad: Tensor, indices: Tensor, *,
    lr: float, l1: float, l2: float, lr_power: float, use_locking: bool = False,
) -> Any:  # fmt: skip
    return _update_rows(rules.ftrl, grad, indices, var, accum, linear, lr=lr, l1=l1, l2=l2, power=lr_power)


def _proximal_adagrad(
    var: Tensor, accum: Tensor, lr: Scalar, l1: Scalar, l2: Scalar, grad: Tensor, indices: Tensor, *,
    use_locking: bool = False,
) -> Any:  # fmt: skip
    return _update_rows(rules.proximal_adagrad, grad, indices, var, accum, lr=lr, l1=l1, l2=l2)


FusedSparseFtrl, SparseApplyFtrl = configured(_ftrl, "FusedSparseFtrl"), configured(_ftrl, "SparseApplyFtrl")
FusedSparseProximalAdagrad = configured(_proximal_adagrad, "FusedSparseProximalAdagrad")
SparseApplyProximalAdagrad = configured(_proximal_adagrad, "SparseApplyProximalAdagrad")


@configured
def SparseApplyAdagradV2(
    var: Tensor, accum: Tensor, grad: Tensor, indices: Tensor, *,
    lr: float, epsilon: float, use_locking: bool = False, update_slots: bool = True,
) -> Any:  # fmt: skip
    def rule(params: Tensors, grads: Tensors, sums: Tensors) -> None:
        total = sums[0].addcmul_(grads[0], grads[0]) if update_slots else sums[0]
        params[0].sub_(lr * grads[0] * (total + epsilon).rsqrt())  # unlike in ApplyAdagradV2, under the root

    return _update_rows(rule, grad, indices, var, accum)


@configured
def SparseApplyAdadelta(
    var: Tensor, accum: Tensor, accum_update: Tensor, lr: Scalar, rho: Scalar, grad: Tensor, indices: Tensor, *,
    epsilon: float, use_locking: bool = False,
) -> Any:  # fmt: skip
    return _update_rows(rules.adadelta, grad, indices, var, accum, accum_update, lr=lr, rho=rho, eps=epsilon)


@configured
def SparseApplyRMSProp(
    var: Tensor, ms: Tensor, mom: Tensor, lr: Scalar, grad: Tensor, indices: Tensor, *,
    rho: float, momentum: float, epsilon: float, use_locking: bool = False,
) -> Any:  # fmt: skip
    return _update_rows(
        rules.rmsprop, grad, indices, var, ms, mom, lr=lr, decay=rho, moment_decay=momentum, eps=epsilon
    )

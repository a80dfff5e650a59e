"""The update rules that one of torch's fused kernels computes. Each leaves everything as it is if `skip` is 1."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import torch
from torch.utils.weak import WeakTensorKeyDictionary

from ..._base.autograd import assert_on_device, version_of
from ._update_rules import Scalar, Tensors, are_ready

Skip = torch.Tensor | None

_given: Any = WeakTensorKeyDictionary()


def can_fuse(params: Tensors, grads: Tensors, slots: Sequence[Tensors]) -> bool:
    """The kernels walk through memory, whatever the strides."""
    return (
        (params[0].is_cpu or params[0].is_cuda)
        and are_ready(params, grads, slots)
        and all(map(torch.Tensor.is_contiguous, itertools.chain(params, *slots)))
    )


def given_as(x: torch.Tensor, value: float) -> None:
    """Note the number that a setting was made from, since the kernels want it on the host."""
    if x.is_cuda and not x.ndim:
        _given[x] = x.data_ptr(), version_of(x), torch.tensor(value, dtype=x.dtype, device="cpu").item()


def on_host(setting: Scalar) -> float | None:
    """Its value, if that is known without waiting for the device."""
    if not isinstance(setting, torch.Tensor):
        return float(setting)
    if setting.is_cpu:
        return setting.item()
    *stamp, value = _given.get(setting, (None,))
    if stamp != [setting.data_ptr(), version_of(setting)]:
        return None
    assert_on_device(setting == value, "An optimizer's setting was changed through `.data`; use ops.assign")
    return float(value)


def sgd(
    params: Tensors, grads: Tensors, moments: Sequence[torch.Tensor] = (), *,
    lr: Scalar, momentum: float, nesterov: bool = False, skip: Skip = None, **_: Scalar,
) -> None:  # fmt: skip
    if not moments and skip is None and params[0].is_cpu:  # one pass too, and a faster one
        torch._foreach_add_(params, grads, alpha=-float(lr))
        return
    torch._fused_sgd_(
        params, _dense(grads), list(moments), weight_decay=0.0, momentum=momentum, lr=_rate(lr), dampening=0.0,
        nesterov=nesterov, maximize=False, is_first_step=False, found_inf=skip,
    )  # fmt: skip
    torch.autograd.graph.increment_version([*params, *moments])


def adam(
    params: Tensors, grads: Tensors, means: Tensors, squares: Tensors, *,
    lr: Scalar, beta1: float, beta2: float, eps: float, skip: Skip = None, weight_decay: Scalar = None,
    beta1_power: Scalar = None, beta2_power: Scalar = None, **_: Scalar,
) -> None:  # fmt: skip
    """After endless steps the kernel corrects no bias, so `eps` stands where MindSpore has it."""
    if beta1_power is not None:
        lr = lr * (1 - beta2_power) ** 0.5 / (1 - beta1_power)
    decay = 0.0 if weight_decay is None else on_host(weight_decay)
    assert decay is not None
    torch._fused_adamw_(
        params, _dense(grads), means, squares, [], [_endless(params[0].device)] * len(params), lr=_rate(lr),
        beta1=beta1, beta2=beta2, weight_decay=decay, eps=eps, amsgrad=False, maximize=False, found_inf=skip,
    )  # fmt: skip
    torch.autograd.graph.increment_version([*params, *means, *squares])


def _dense(grads: Tensors) -> Tensors:
    return list(map(torch.Tensor.contiguous, grads))


def _rate(lr: Scalar) -> Scalar:
    return lr.float() if isinstance(lr, torch.Tensor) and lr.dtype != torch.float32 else lr


@functools.cache
def _endless(device: torch.device) -> torch.Tensor:
    return torch.full((), 1e30, dtype=torch.float32, device=device)

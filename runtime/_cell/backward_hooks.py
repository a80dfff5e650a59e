"""A cell's backward hooks. torch's own list arguments that are no tensors, and forbid a write to the output."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.utils.hooks import RemovableHandle

from .._base.running import may_need_gradient
from .._state.tensors import map_tensors, tensors_in

Gradients = tuple[torch.Tensor | None, ...]
Hook = Callable[..., Any]


class _Passing(torch.autograd.Function):
    """Hands the tensors' gradients to a function, all at once."""

    @staticmethod
    def forward(ctx: Any, see: Hook, copies: bool, *tensors: torch.Tensor) -> tuple[torch.Tensor, ...]:
        ctx.see = see
        ctx.set_materialize_grads(False)
        results = tuple(x.clone() if copies else x.view_as(x) for x in tensors)
        ctx.mark_non_differentiable(*(y for x, y in zip(tensors, results, strict=True) if not x.requires_grad))
        return results

    @staticmethod
    def backward(ctx: Any, *grads: torch.Tensor | None) -> Gradients:
        changed = ctx.see(grads)
        changed = grads if changed is None else changed if isinstance(changed, Sequence) else (changed,)
        if len(changed) != len(grads):
            raise TypeError(f"A backward hook returned {len(changed)} gradients in place of {len(grads)}")
        return None, None, *changed


def _needs_gradient(value: Any) -> bool:
    return torch.is_grad_enabled() and any(map(may_need_gradient, tensors_in(value)))


def _passed(value: Any, see: Hook, *, copies: bool) -> Any:
    if not _needs_gradient(value):
        return value
    results = iter(_Passing.apply(see, copies, *tensors_in(value)))  # type: ignore[no-untyped-call]
    return map_tensors(lambda _: next(results), value)


class _BackwardHook:
    def __init__(self, hook: Hook) -> None:
        self._hook = hook
        self._calls: list[Hook] = []  # for each call under way, what sees the gradients of its outputs

    def before(self, cell: torch.nn.Module, args: tuple[Any, ...]) -> Any:
        of_outputs: list[Gradients] = [()]
        count, is_last = len(tensors_in(args)), not _needs_gradient(args)

        def keep(grads: Gradients) -> None:
            if is_last:
                self._hook(cell, (None,) * count, grads)
            else:
                of_outputs[0] = grads

        self._calls.append(keep)
        return _passed(args, lambda grads: self._hook(cell, grads, of_outputs[0]), copies=False)

    def after(self, cell: torch.nn.Module, args: tuple[Any, ...], output: Any) -> Any:
        return _passed(output, self._calls.pop(), copies=True)


def _before_gradients(hook: Hook, cell: torch.nn.Module, args: tuple[Any, ...], output: Any) -> Any:
    return _passed(output, functools.partial(hook, cell), copies=True)


class _Handles(list[RemovableHandle]):
    def remove(self) -> None:  # type: ignore[override]
        for handle in self:
            handle.remove()


def register_backward_hook(cell: torch.nn.Module, hook_fn: Hook) -> Any:
    hook = _BackwardHook(hook_fn)
    return _Handles([cell.register_forward_pre_hook(hook.before), cell.register_forward_hook(hook.after)])


def register_backward_pre_hook(cell: torch.nn.Module, hook_fn: Hook) -> RemovableHandle:
    return cell.register_forward_hook(functools.partial(_before_gradients, hook_fn))

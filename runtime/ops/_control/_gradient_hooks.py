"""Primitives that hand on their inputs, and show the gradients to a function on the way back."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

from ..._base.autograd import or_zeros
from ..._cell.backward_hooks import Gradients, _passed
from ..._state.attributes import _beside_gradient
from ..._state.tensors import leaves, map_tensors, tensors_in
from .._primitive import Primitive

__all__ = ["HookBackward", "InsertGradientOf"]


def _hooked(value: Any, hook: Callable[[Any], Any]) -> Any:
    """`hook` gets the gradients in the form of `value`. They stay as they are if it returns None."""
    # Empty stand-ins, so that the graph does not keep the values.
    forms = map_tensors(lambda x: x.detach().new_empty(()).expand(x.shape), value)

    def see(grads: Gradients) -> list[torch.Tensor] | None:
        whole = or_zeros(grads, tensors_in(forms))
        pending = iter(whole)
        changed = _beside_gradient(lambda _: hook(map_tensors(lambda _: next(pending), forms)), whole[0])
        return None if changed is None else leaves(changed)

    return _passed(value, see, copies=True)


class HookBackward(Primitive):
    def __init__(self, hook_fn: Callable[[Any], Any], cell_id: str = "") -> None:
        self.hook_fn, self.cell_id = hook_fn, cell_id

    def forward(self, *inputs: torch.Tensor) -> Any:
        outputs = inputs if self.cell_id else _hooked(inputs, self.hook_fn)  # a name turns the hook off
        return outputs[0] if len(outputs) == 1 else outputs


class InsertGradientOf(Primitive):
    def __init__(self, f: Callable[[Any], Any]) -> None:
        self.f = f

    def forward(self, x: Any) -> Any:
        return _hooked(x, self.f)

"""The parameters named `accu_grads.<weight>`, into which MindSpore's compiler sums the micro-batches' gradients.

Hand-written pipeline steps read those instead of the gradients that they are given.
"""

from __future__ import annotations

from collections.abc import Sequence

import torch

from .._state.records import marked, own_parameters, owners
from ..nn._training._slots import lay_out
from ..ops import assign_add

_PREFIX = "accu_grads."


def add(weights: Sequence[torch.Tensor], grads: Sequence[torch.Tensor]) -> None:
    names = [_PREFIX + str(getattr(marked(weight), "name", "")) for weight in weights]
    gradient_for = dict(zip(names, grads, strict=True))
    # In one order on all ranks, since an accumulator of another layout needs a collective.
    found = [
        (record.name, owner, x)
        for owner in owners()
        for _, x, record in own_parameters(owner)
        if record.name in gradient_for
    ]
    for name, owner, x in sorted(found, key=lambda entry: str(entry[0])):
        if x.shape == (grad := gradient_for[str(name)]).shape:
            lay_out(owner, x, grad)
            assign_add(x, grad.detach())

"""`Depend`, and the gradient functions that `mindspore.ops` exports."""

from __future__ import annotations

from typing import TypeVar

from .._grad.gradients import GradOperation, grad, value_and_grad
from .._grad.products import jvp, vjp
from ._primitive import primitive

__all__ = [
    "Depend",
    "GradOperation",
    "_VirtualDataset",
    "depend",
    "grad",
    "grad_all",
    "grad_all_with_sens",
    "grad_by_list",
    "grad_by_list_with_sens",
    "jvp",
    "value_and_grad",
    "vjp",
]

_T = TypeVar("_T")


def depend(value: _T, expr: object) -> _T:
    """Python has evaluated both arguments by now, which is all the ordering that eager code needs."""
    return value


Depend = primitive("Depend", depend)
# The outermost call of a cell already joins the ranks' batches.
_VirtualDataset = primitive("_VirtualDataset", lambda *inputs: inputs[0] if len(inputs) == 1 else inputs)

# Ready-made instances, which MindSpore had before 1.0.
grad_all, grad_all_with_sens = GradOperation(get_all=True), GradOperation(get_all=True, sens_param=True)
grad_by_list, grad_by_list_with_sens = GradOperation(get_by_list=True), GradOperation(get_by_list=True, sens_param=True)

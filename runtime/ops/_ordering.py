"""`Depend`, and the gradient functions that `mindspore.ops` exports."""

from __future__ import annotations

from typing import TypeVar

from .._gradients import GradOperation, grad, value_and_grad
from .._products import jvp, vjp
from ._primitive import primitive

__all__ = ["Depend", "GradOperation", "depend", "grad", "jvp", "value_and_grad", "vjp"]

_T = TypeVar("_T")


def depend(value: _T, expr: object) -> _T:
    """Python has evaluated both arguments by now, which is all the ordering that eager code needs."""
    return value


Depend = primitive("Depend", depend)

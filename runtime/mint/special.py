"""The functions of `mindspore.mint.special`, which are torch's."""

import torch

from .._base.unsupported import missing_names
from ..ops._math._operands import from_torch
from .nn.functional import log_softmax

_FUNCTIONS = from_torch(__name__, "erfc exp2 expm1 log1p round sinc", torch.special)
globals().update(_FUNCTIONS)

__all__ = ["log_softmax"]
__all__ += [*_FUNCTIONS]
__getattr__ = missing_names("mindspore.mint.special")

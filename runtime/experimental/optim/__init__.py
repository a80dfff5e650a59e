"""Optimizers with the signatures of `mindspore.experimental.optim`."""

from ..._base.unsupported import missing_names as _missing_names
from . import lr_scheduler
from ._adam import *
from ._descent import *
from ._on_torch import *
from ._optimizer import *

__getattr__ = _missing_names("mindspore.experimental.optim")

"""Layers, losses, optimizers and wrappers with the signatures of `mindspore.nn`."""

from .._base.unsupported import missing_names as _missing_names
from . import _inner
from ._containers import *
from ._extras import *
from ._layers import *
from ._micro_batches import *
from ._steps import *
from ._training import *

__getattr__ = _missing_names("mindspore.nn")

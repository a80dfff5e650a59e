"""Layers, losses, optimizers and wrappers with the signatures of `mindspore.nn`."""

from typing import TYPE_CHECKING

from .._base.lazy import further as _further_names
from .._base.unsupported import missing_names as _missing_names
from . import _inner
from ._containers import *
from ._extras import *
from ._layers import *
from ._layers._bases import *
from ._micro_batches import *
from ._steps import *
from ._training import *

if TYPE_CHECKING:
    from ._further import *

__getattr__ = _further_names(__name__, _missing_names("mindspore.nn"))

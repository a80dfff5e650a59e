"""Layers with the signatures of `mindspore.mint.nn`, which follow torch's."""

from ..._base.unsupported import missing_names as _missing_names
from . import functional
from ._losses import *
from ._stateless import *
from ._synchronized import *
from ._weighted import *

__getattr__ = _missing_names("mindspore.mint.nn")

"""Functions with the signatures of `mindspore.mint`."""

from .._base.unsupported import missing_names as _missing_names
from . import distributed, nn
from ._creation import *
from ._functions import *

__getattr__ = _missing_names("mindspore.mint")

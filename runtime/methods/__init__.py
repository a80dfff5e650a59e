"""The methods of `mindspore.Tensor` as functions. A receiver that is no tensor gets its own method."""

from ._arrays import *
from ._dispatch import unsupported_method as _unsupported_method
from ._math import *
from ._parameters import *

__getattr__ = _unsupported_method

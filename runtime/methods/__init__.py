"""The methods of `mindspore.Tensor` as functions. A receiver that is no tensor gets its own method."""

from typing import TYPE_CHECKING

from .._base.lazy import further as _further_names
from ._arrays import *
from ._dispatch import unsupported_method as _unsupported_method
from ._math import *
from ._parameters import *

if TYPE_CHECKING:
    from ._further import *

__getattr__ = _further_names(__name__, _unsupported_method)

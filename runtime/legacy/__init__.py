"""APIs with the meaning that they had in older MindSpore versions, or still have in graph mode."""

from .._base.lazy import name_classes_publicly as _name_classes_publicly
from ._arrays import *
from ._cells import *
from ._layers import *
from ._math import *
from ._model import *
from ._training import *

_name_classes_publicly(__name__)

"""Losses, parameter updates, gradient clipping, and the operators that stand in for plain Python."""

from ._assign import *
from ._clipping import *
from ._ctc import *
from ._debug import *
from ._float_status import *
from ._functional import *
from ._gradient_hooks import *
from ._loss_primitives import *
from ._losses import *
from ._updates import *

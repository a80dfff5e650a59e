"""Losses, optimizers, learning-rate schedules and the cells that wrap them."""

from ._adafactor import *
from ._adam import *
from ._adaptive import *
from ._class_losses import *
from ._descent import *
from ._image_quality import *
from ._loss_base import *
from ._operator_cells import *
from ._optimizer import *
from ._rate_lists import *
from ._regression_losses import *
from ._schedules import *
from ._wrappers import *

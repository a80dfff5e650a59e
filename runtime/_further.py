"""The top-level names that few programs use. They are imported on first use."""

from ._compat.utilities import *  # noqa: F403
from ._grad.transforms import *  # noqa: F403

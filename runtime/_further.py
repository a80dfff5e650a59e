"""The top-level names that a program needs late or never. They are imported on first use."""

from ._checkpoint import *  # noqa: F403
from ._compat.export import *  # noqa: F403
from ._compat.utilities import *  # noqa: F403
from ._grad.transforms import *  # noqa: F403
from ._zero import *  # noqa: F403

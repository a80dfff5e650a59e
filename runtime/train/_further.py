"""The metrics that few programs use. They are imported on first use."""

from ._curves import *  # noqa: F403
from ._surfaces import *  # noqa: F403

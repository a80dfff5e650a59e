"""The sources that few programs use. They are imported on first use."""

from ._annotated import *  # noqa: F403
from ._collections import *  # noqa: F403
from ._tables import *  # noqa: F403

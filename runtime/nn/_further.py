"""The layers that few programs use. They are imported on first use."""

from ._layers._rare import *  # noqa: F403

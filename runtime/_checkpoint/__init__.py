"""MindSpore's checkpoint files, read and written without MindSpore."""

from .files import load_checkpoint, save_checkpoint
from .loading import load_param_into_net
from .wire import CheckpointError

__all__ = ["CheckpointError", "load_checkpoint", "load_param_into_net", "save_checkpoint"]

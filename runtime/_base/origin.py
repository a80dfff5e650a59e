"""The line of the user's program that the runtime is working for."""

from __future__ import annotations

import contextlib
import os
import sys
import warnings
from types import FrameType
from typing import NamedTuple

import torch

from .devices import local_rank

RUNTIME = __name__.rsplit(".", 2)[0] + "."
_LIBRARIES = (os.path.dirname(os.path.dirname(__file__)) + os.sep, os.path.dirname(torch.__file__) + os.sep)


class Line(NamedTuple):
    file: str
    number: int

    def __str__(self) -> str:
        return f"{self.file}:{self.number}"


class ParallelWarning(UserWarning):
    """A sharded program does something other than its strategies or settings ask."""


def users_line() -> Line:
    frame: FrameType = sys._getframe(1)
    while frame.f_back and frame.f_code.co_filename.startswith((*_LIBRARIES, contextlib.__file__)):
        frame = frame.f_back
    return Line(frame.f_code.co_filename, frame.f_lineno)


_shown: dict[str | tuple[str, type[Warning], int], int] = {}


def warn_at_users_line(message: str) -> None:
    """Once for each line, on the first rank of each machine."""
    if local_rank() == 0:
        warnings.warn_explicit(message, ParallelWarning, *users_line(), registry=_shown)


def warn_at_caller(message: str) -> None:
    """Warn, and name the line of the program that called into the runtime."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith((RUNTIME, "torch.")):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)

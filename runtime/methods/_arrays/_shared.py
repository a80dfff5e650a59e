"""Methods that MindSpore and torch share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any


def as_in_torch(name: str) -> Callable[..., Any]:
    """Every receiver, tensor or not, gets its own method."""
    return lambda receiver, /, *args, **kwargs: getattr(receiver, name)(*args, **kwargs)

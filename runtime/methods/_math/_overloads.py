"""Many methods take both NumPy's keywords and PyTorch's."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .._dispatch import tensor_method


def overloaded(function: Callable[..., Any], name: str | None = None, **spellings: str) -> Callable[..., Any]:
    """A tensor method that also takes each keyword in `spellings`, in place of the one that it maps to."""

    def call(*args: Any, **kwargs: Any) -> Any:
        renamed = {spellings.get(keyword, keyword): value for keyword, value in kwargs.items()}
        if len(renamed) < len(kwargs):
            raise TypeError(f"{call.__name__}() got one argument under two names: {', '.join(kwargs)}")
        return function(*args, **renamed)

    call.__name__ = call.__qualname__ = name or function.__name__
    return tensor_method(call)

"""Primitives whose constructor only keeps its arguments."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

from .._primitive import Primitive


def configured(function: Callable[..., Any], name: str | None = None) -> Callable[..., Primitive]:
    """A primitive whose constructor takes the keyword-only parameters of `function`, and whose call takes the rest."""
    parameters = inspect.signature(function).parameters.values()
    settings = inspect.Signature(
        [each.replace(kind=each.POSITIONAL_OR_KEYWORD) for each in parameters if each.kind is each.KEYWORD_ONLY]
    )
    names = tuple(settings.parameters)

    def keep(self: Primitive, /, *args: Any, **kwargs: Any) -> None:
        given = settings.bind(*args, **kwargs)
        given.apply_defaults()
        for key, value in given.arguments.items():
            setattr(self, key, value)

    def forward(self: Primitive, /, *args: Any, **kwargs: Any) -> Any:
        return function(*args, **kwargs, **{key: getattr(self, key) for key in names})

    members = {"__init__": keep, "forward": forward, "__signature__": settings, "__doc__": function.__doc__}
    return type(name or function.__name__, (Primitive,), members)

"""Turn dropout off, since the two frameworks draw different masks."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from typing import Any
from unittest import mock

_LAYERS = re.compile(r"Drop_?(out|Path|Connect|Block)|StochasticDepth", re.IGNORECASE)
_FUNCTIONS = ("dropout", "dropout1d", "dropout2d", "dropout3d")
_PRIMITIVES = ("Dropout", "Dropout2D", "Dropout3D")


def is_dropout(module: Any) -> bool:
    return any(_LAYERS.search(cls.__name__) for cls in type(module).__mro__)


@contextlib.contextmanager
def dropout_off(*namespaces: Any) -> Iterator[None]:
    """Make dropout functions and primitives pass their input on. Enter this before the user's code imports them."""

    def function(*args: Any, **kwargs: Any) -> Any:
        return args[0] if args else kwargs.get("input", kwargs.get("x"))

    def primitive(self: Any, x: Any) -> tuple[Any, Any]:
        return x, x == x  # the mask of what was kept

    with contextlib.ExitStack() as stack:
        for namespace in namespaces:
            for name in vars(namespace).keys() & _FUNCTIONS:
                stack.enter_context(mock.patch.object(namespace, name, function))
            for name in vars(namespace).keys() & _PRIMITIVES:
                stack.enter_context(mock.patch.object(getattr(namespace, name), "__call__", primitive))
        yield

"""Stand-ins for the MindSpore APIs that have no implementation."""

from __future__ import annotations

import functools
import inspect
import sys
import warnings
from collections.abc import Callable
from types import FrameType
from typing import Any, NoReturn

_COMPREHENSIONS = {"<listcomp>", "<dictcomp>", "<setcomp>", "<genexpr>"}


class UnsupportedError(NotImplementedError):
    """The program reached a MindSpore feature that mstorch does not implement."""


class _UnsupportedAttributeError(UnsupportedError, AttributeError):
    """Also an AttributeError, so that `hasattr(nn, name)` answers False."""


def _message(feature: str) -> str:
    return f"{feature} is not supported by mstorch; port this line by hand"


def reject(feature: str) -> NoReturn:
    """Refuse an argument or a combination of arguments that has no implementation."""
    raise UnsupportedError(_message(feature))


def warn_at_caller(message: str) -> None:
    """Warn, and name the line of the program that called into the runtime."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith((f"{__package__}.", "torch.")):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)


def _is_importing(frame: FrameType) -> bool:
    while frame.f_code.co_name in _COMPREHENSIONS and frame.f_back:
        frame = frame.f_back
    in_function = frame.f_code.co_flags & inspect.CO_OPTIMIZED
    return not in_function and frame.f_globals.get("__name__") != "__main__"


def _is_introspecting(frame: FrameType) -> bool:
    """`typing` and `inspect` compare classes and test them for truth while a module is being imported."""
    return frame.f_globals.get("__name__", "").partition(".")[0] in sys.stdlib_module_names


class _Placeholder(type):
    """A class, so that code can subclass it, annotate with it and test for it. Real use raises."""

    _api: str

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        if not _is_importing(sys._getframe(1)):
            reject(cls._api)
        warnings.warn(f"{_message(cls._api)}. The call was skipped, and using its result fails.", stacklevel=2)
        return unsupported(cls._api)

    def __getattr__(cls, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return unsupported(f"{cls._api}.{name}")

    def __bool__(cls) -> bool:
        return _is_introspecting(sys._getframe(1)) or reject(cls._api)

    def __eq__(cls, other: object) -> bool:
        if not (isinstance(other, type) or _is_introspecting(sys._getframe(1))):
            reject(cls._api)
        return cls is other

    __hash__ = type.__hash__

    def __repr__(cls) -> str:
        return f"<unsupported {cls._api}>"


@functools.cache
def unsupported(api: str) -> Any:
    """Stand in for `api`. Calling it raises `UnsupportedError`; a call made by an import only warns."""
    return _Placeholder(api.rpartition(".")[2], (), {"_api": api})


def missing_names(namespace: str) -> Callable[[str], NoReturn]:
    """Make a module's `__getattr__`, so that `getattr(nn, name)` says what is missing."""

    def fail(name: str) -> NoReturn:
        raise _UnsupportedAttributeError(_message(f"{namespace}.{name}"))

    return fail

"""Stand-ins for the MindSpore APIs that have no implementation."""

from __future__ import annotations

import functools
import inspect
import sys
import warnings
from collections.abc import Callable
from typing import Any, NoReturn


class UnsupportedError(NotImplementedError):
    """The program reached a MindSpore feature that mstorch does not implement."""


class _UnsupportedAttributeError(UnsupportedError, AttributeError):
    """Also an AttributeError, so that `hasattr(nn, name)` answers False."""


def _message(feature: str) -> str:
    return f"{feature} is not supported by mstorch; port this line by hand"


def reject(feature: str) -> NoReturn:
    """Refuse an argument or a combination of arguments that has no implementation."""
    raise UnsupportedError(_message(feature))


def _is_importing() -> bool:
    specs = (inspect.getattr_static(module, "__spec__", None) for module in list(sys.modules.values()))
    return any(getattr(spec, "_initializing", False) for spec in specs)


class _Placeholder(type):
    """A class, so that code can subclass it, annotate with it and test for it. Real use raises."""

    _api: str
    _at_import: bool

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        if not (cls._at_import and _is_importing()):
            reject(cls._api)
        warnings.warn(f"{_message(cls._api)}. The call was skipped, and using its result fails.", stacklevel=2)
        return unsupported(cls._api)

    def __getattr__(cls, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return unsupported(f"{cls._api}.{name}")

    def __bool__(cls) -> bool:
        reject(cls._api)

    def __eq__(cls, other: object) -> bool:
        # `typing` compares a class with its own forms.
        if not (isinstance(other, type) or type(other).__module__ in ("typing", "types")):
            reject(cls._api)
        return cls is other

    __hash__ = type.__hash__

    def __repr__(cls) -> str:
        return f"<unsupported {cls._api}>"


@functools.cache
def unsupported(api: str, at_import: bool = True) -> Any:
    """Stand in for `api`. Calling it raises `UnsupportedError`, but while a module is imported it only warns.

    The converter gives `at_import=False` to a call in the body of a function, which always raises.
    """
    return _Placeholder(api.rpartition(".")[2], (), {"_api": api, "_at_import": at_import})


def missing_names(namespace: str) -> Callable[[str], NoReturn]:
    """Make a module's `__getattr__`, so that `getattr(nn, name)` says what is missing."""

    def fail(name: str) -> NoReturn:
        raise _UnsupportedAttributeError(_message(f"{namespace}.{name}"))

    return fail

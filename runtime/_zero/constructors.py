"""Learn when a module's outermost `__init__` returns. torch has no hook for that, so constructors are wrapped."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

from torch.nn import Module


def _subclasses(cls: type) -> set[type]:
    children: list[type] = type.__subclasses__(cls)
    return {each for child in children for each in (child, *_subclasses(child))}


@contextlib.contextmanager
def after_constructors(notify: Callable[[Module], None]) -> Iterator[None]:
    """Also covers the classes that the block defines or imports. Every class is as before when it ends."""
    originals: dict[Any, Any] = {}
    unfinished: set[int] = set()

    def wrap(cls: Any) -> None:
        provider = next(base for base in cls.__mro__ if "__init__" in vars(base))
        if provider is not cls and provider is not Module and issubclass(provider, Module):
            return
        own = originals[cls] = vars(cls).get("__init__")

        @functools.wraps(cls.__init__)
        def init(self: Module, *args: Any, **kwargs: Any) -> None:
            is_outermost = id(self) not in unfinished
            unfinished.add(id(self))
            try:
                (own.__get__(self, cls) if own else super(cls, self).__init__)(*args, **kwargs)
            finally:
                if is_outermost:
                    unfinished.remove(id(self))
            if is_outermost:
                notify(self)

        cls.__init__ = init

    def on_subclass(cls: Any, /, **kwargs: Any) -> None:
        super(Module, cls).__init_subclass__(**kwargs)
        wrap(cls)

    try:
        for cls in _subclasses(Module):
            wrap(cls)
        Module.__init_subclass__ = classmethod(on_subclass)  # type: ignore[assignment, method-assign]
        yield
    finally:
        if "__init_subclass__" in vars(Module):
            del Module.__init_subclass__
        for cls, own in originals.items():
            if own:
                cls.__init__ = own
            else:
                del cls.__init__

"""What all transforms share. Many image transforms have two implementations, whose pixels differ."""

from __future__ import annotations

import contextlib
import enum
import random
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, cast

import numpy as np

from ..._state.tensors import as_arrays

_row = threading.local()


@contextlib.contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Give the random transforms of this thread a generator of their own, which is made only if one asks."""
    outer = getattr(_row, "source", None)
    _row.source = seed
    try:
        yield
    finally:
        _row.source = outer


def rng() -> random.Random:
    """The generator of the row that `map` is working on, and otherwise Python's global one."""
    source = getattr(_row, "source", None)
    if isinstance(source, int):
        source = _row.source = random.Random(source)
    return source or cast(random.Random, random)


def is_pil(value: Any) -> bool:
    module = sys.modules.get("PIL.Image")
    return module is not None and isinstance(value, module.Image)


def as_array(value: Any) -> np.ndarray[Any, Any]:
    return np.array(value) if is_pil(value) else np.asarray(as_arrays(value))


class Engine(enum.Enum):
    ARRAYS = enum.auto()  # MindSpore's C++ kernels, which use OpenCV
    PILLOW = enum.auto()  # its Python ones


class Transform:
    """A subclass defines `_on_arrays`, `_on_pillow`, or both."""

    _on_arrays: Callable[..., Any]
    _on_pillow: Callable[..., Any]
    # None: either, and in `map` that of the transform before it.
    _engine: Engine | None = Engine.ARRAYS
    _takes_pillow = False
    _is_costly = False
    _is_random = False
    _has_user_code = False

    def __call__(self, *inputs: Any) -> Any:
        if self._engine is Engine.PILLOW or (len(inputs) == 1 and self._takes_pillow and is_pil(inputs[0])):
            return self._on_pillow(*inputs)
        return self._with_arrays(*inputs)

    def _with_arrays(self, *inputs: Any) -> Any:
        return self._on_arrays(*map(as_array, inputs))


def pinned(source: object, names: str, engine: Engine, module: str) -> dict[str, type]:
    """Subclasses of the named transforms that always use one implementation."""
    members = {"_engine": engine, "_takes_pillow": engine is Engine.PILLOW, "__module__": module}
    return {name: type(name, (getattr(source, name),), members) for name in names.split()}


class Chain:
    """Operations applied one after another. `eager` lets each choose its implementation by its input."""

    def __init__(self, operations: Sequence[Any], eager: bool) -> None:
        self.operations = [part for each in operations for part in getattr(each, "_flattened", [each])]
        self.steps: list[Callable[..., Any]] = []
        engine: Engine | None = Engine.ARRAYS
        for each in self.operations:
            if isinstance(each, type) or not callable(each):
                raise TypeError(f"An operation must be a function or an instance of a transform, not {each!r}")
            engine = (each._engine or engine) if _is_built_in(each) else Engine.ARRAYS
            self.steps.append(
                each._with_arrays if _is_built_in(each) and engine is Engine.ARRAYS and not eager else each
            )
        own = [each for each in self.operations if _is_built_in(each)]
        self.has_user_code = len(own) < len(self.operations) or any(each._has_user_code for each in own)
        self.is_random = any(each._is_random for each in own)
        self.is_costly = any(each._is_costly for each in own)

    def __call__(self, *values: Any) -> tuple[Any, ...]:
        return run(self.steps, values)


def run(steps: Sequence[Callable[..., Any]], values: tuple[Any, ...]) -> tuple[Any, ...]:
    for step in steps:
        result = step(*values)
        values = result if isinstance(result, tuple) else (result,)
    return values


def _is_built_in(operation: Any) -> bool:
    """A user's subclass that has its own `__call__` is user code."""
    return isinstance(operation, Transform) and type(operation).__call__.__module__.startswith(_PACKAGE)


_PACKAGE = __name__.rsplit(".", 2)[0]

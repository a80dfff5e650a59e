"""Watch the calls of a model's modules."""

from __future__ import annotations

import contextlib
import functools
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from types import FrameType
from typing import Any
from unittest import mock

from .side import Side

Key = tuple[str, int]  # a module's path, and how often it was called before
Tap = Callable[[str, Any], Any]


@dataclass
class Visit:
    key: Key
    module: Any
    caller: str | None
    frame: FrameType
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    function: Callable[..., Any]

    def run(self) -> Any:
        return self.function(*self.args, **self.kwargs)

    def run_tapped(self, side: Side, tap: Tap) -> Any:
        """Pass each input and output through `tap`, which gets its label and returns what stands in for it."""
        args, kwargs = _tapped(side, tap, "input", (self.args, self.kwargs), copies_lists=False)
        return _tapped(side, tap, "output", self.function(*args, **kwargs), copies_lists=True)


def _tapped(side: Side, tap: Tap, kind: str, value: Any, copies_lists: bool) -> Any:
    """A list that is passed in stays the same object, since the module may append to it."""
    positions: dict[int, int] = {}
    for index, tensor in enumerate(side.tensors(value)):
        positions.setdefault(id(tensor), index)
    replaced: dict[int, Any] = {}

    def visit(item: Any) -> Any:
        if id(item) in positions and side.is_float(item):
            if id(item) not in replaced:
                replaced[id(item)] = tap(f"{kind} {positions[id(item)]}", item)
            return replaced[id(item)]
        if type(item) is tuple or (type(item) is list and copies_lists):
            return type(item)(map(visit, item))
        if type(item) is dict and (copies_lists or item is value[1]):
            return {key: visit(member) for key, member in item.items()}
        return item

    return visit(value)


@contextlib.contextmanager
def tracing(
    side: Side, watch: Callable[[Visit], Any], is_watched: Callable[[Any, FrameType], bool] = lambda *_: True
) -> Iterator[Counter[str]]:
    """Let `watch` make each call during one call of the model. Yields the count of each module's calls.

    Hooks would miss keyword arguments, and MindSpore does not run them on a cell that has a `bprop`.
    """
    paths = {id(module): path for path, module in side.modules.items()}
    counts: Counter[str] = Counter()
    stack: list[str] = []
    original = side.module_class.__call__

    def call(module: Any, /, *args: Any, **kwargs: Any) -> Any:
        path, frame = paths.get(id(module)), sys._getframe(1)
        is_replay = not stack and counts  # a recomputed module runs again during the backward pass
        if path is None or is_replay or (stack and not is_watched(module, frame)):
            return original(module, *args, **kwargs)
        caller = stack[-1] if stack else None
        visit = Visit((path, counts[path]), module, caller, frame, args, kwargs, functools.partial(original, module))
        counts[path] += 1
        stack.append(path)
        try:
            return watch(visit)
        finally:
            stack.pop()

    with mock.patch.object(side.module_class, "__call__", call):
        yield counts

"""A recipe is a call that can be made again, to give back the tensors that it saved or returned."""

from __future__ import annotations

import contextlib
import weakref
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any

import torch

from ..._base.random_state import RandomState
from ..._state.journal import journal
from ..._state.replay import Conditions, in_region
from ..._state.tensors import map_tensors, tensors_in
from ..._state.views import View, storage_of
from .handles import Handle, Hooks, current_saver

Contexts = tuple[AbstractContextManager[Any], AbstractContextManager[Any]]

_HOLE = torch.empty(0, device="meta")


class Packed:
    """A structure whose tensors are held through handles."""

    def __init__(self, value: Any, save: Callable[[torch.Tensor], Handle]) -> None:
        tensors = tensors_in(value)
        self._structure = map_tensors(lambda _: _HOLE, value)
        self._order = list(map(id, tensors))
        distinct = {id(x): x for x in tensors}
        self.handles = {key: save(x) for key, x in distinct.items()}
        self._differentiable = {key for key, x in distinct.items() if x.requires_grad}
        # A parameter comes back as the same object, since its name and its layout hang on it.
        self._parameters = {key: x for key, x in distinct.items() if isinstance(x, torch.nn.Parameter)}

    def unpack(self) -> Any:
        loaded = {key: handle() for key, handle in self.handles.items()}
        fresh = {key: x.detach().requires_grad_(key in self._differentiable) for key, x in loaded.items()}
        tensors = map((fresh | self._parameters).__getitem__, self._order)
        return map_tensors(lambda _: next(tensors), self._structure)


class Released:
    """A handle that holds nothing until its recipe is replayed, and nothing after it has been read."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.value: torch.Tensor | None = None

    def __call__(self) -> torch.Tensor:
        if self.value is None:
            self.recipe.replay()
        value, self.value = self.value, None
        assert value is not None
        return value


class _Enough(Exception):
    """The replay has made every tensor that is wanted."""


class Pass(Hooks):
    """One run of a recipe's function. Both runs save the same tensors in the same order."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe


class FirstPass(Pass):
    def save(self, x: torch.Tensor) -> Handle:
        handle = Released(self.recipe)
        self.recipe.saved.append((weakref.ref(handle), x.shape, x.dtype))
        return handle


class Replay(Pass):
    def __init__(self, recipe: Recipe, stops_early: bool) -> None:
        super().__init__(recipe)
        self.count, self._stops_early = 0, stops_early
        self.notes: Iterator[Any] = iter(recipe.notes)

    def save(self, x: torch.Tensor) -> Handle:
        value, saved = x.detach(), self.recipe.saved
        if self.count < len(saved):
            reference, shape, dtype = saved[self.count]
            if (x.shape, x.dtype) != (shape, dtype):
                raise self.recipe.mismatch(f"{x.dtype} {tuple(x.shape)} in place of {dtype} {tuple(shape)}")
            if handle := reference():
                handle.value = value
        self.count += 1
        if self._stops_early and self.count == len(saved):
            raise _Enough
        return lambda: value


class Recipe:
    def __init__(self, function: Callable[..., Any], name: str, *, early_stop: bool = True, flat: bool = False) -> None:
        self._function, self._name, self._early_stop = function, name, early_stop
        self.flat = flat  # whether recomputed cells inside it count as part of it
        self.saved: list[tuple[weakref.ref[Released], torch.Size, torch.dtype]] = []
        self.notes: list[Any] = []  # left by the first pass for the replay, in order
        self._outputs: list[tuple[weakref.ref[Released], tuple[int, View, View]]] = []

    def run(self, args: Any, kwargs: Any, contexts: Contexts | None = None, hooks: Hooks | None = None) -> Any:
        self._contexts: Contexts = contexts or (contextlib.nullcontext(), contextlib.nullcontext())
        with journal() as self._journal:
            self._start = len(self._journal.entries)
            self.arguments = Packed((args, kwargs), current_saver())
            self._conditions, self._random = Conditions(for_replay=True), RandomState()
            with in_region(object()), (hooks or FirstPass(self)).installed(), self._contexts[0]:
                output = self._function(*args, **kwargs)
        self._random.forget_unused()
        return output

    def output_handle(self, index: int, layout: View, view: View) -> Released:
        """A handle for a view of the memory that the `index`-th output has."""
        handle = Released(self)
        self._outputs.append((weakref.ref(handle), (index, layout, view)))
        return handle

    def replay(self) -> None:
        """Fill every handle that autograd still holds."""
        args, kwargs = self.arguments.unpack()
        wanted = [(handle, place) for reference, place in self._outputs if (handle := reference())]
        hooks, output = Replay(self, stops_early=self._early_stop and not wanted), None
        with (
            self._conditions.restored(),
            self._journal.rewound(self._start),
            journal(fresh=True),
            self._random.restored(),
            torch.enable_grad(),
            hooks.installed(),
            self._contexts[1],
            contextlib.suppress(_Enough),
        ):
            output = self._function(*args, **kwargs)
        if hooks.count != len(self.saved):
            raise self.mismatch(f"{hooks.count} tensors in place of {len(self.saved)}")
        outputs = tensors_in(output)
        for handle, (index, layout, view) in wanted:
            handle.value = view.over(layout.storage_holding(outputs[index]))

    def mismatch(self, detail: str) -> RuntimeError:
        return RuntimeError(
            f"{self._name} is recomputed, but its replay took another path than its forward pass, and saved {detail}. "
            "Something that it reads, such as its training mode, changed before the backward pass."
        )


def storages_in(value: Any) -> list[torch.UntypedStorage | None]:
    return [storage_of(x) for x in tensors_in(value)]

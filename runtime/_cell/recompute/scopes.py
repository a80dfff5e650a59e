"""A scope releases the outputs of marked operators: whoever saves one of them gets a handle to its recipe."""

from __future__ import annotations

import contextlib
import weakref
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import torch

from ..._base.autograd import is_checkpoint_hook, version_of
from ..._state.journal import journal
from ..._state.tensors import tensors_in
from ..._state.views import View, storage_of
from .handles import Handle, Hooks, Kept, Saving, current_saver, innermost_hooks
from .recipes import FirstPass, Recipe, Released, storages_in

# A replay first replays whatever made its inputs. Keeping a value now and then bounds that recursion and its memory.
_LONGEST_CHAIN = 48

# Whatever is marked to release its outputs.
marked: weakref.WeakSet[object] = weakref.WeakSet()


@dataclass(frozen=True)
class _Needs:
    """What a replay starts from, however many other replays lie between."""

    kept: frozenset[Kept]
    depth: int


@dataclass(frozen=True)
class _Output:
    recipe: Recipe
    index: int
    layout: View
    version: int


class Scope(Hooks):
    def __init__(self) -> None:
        self._keep = current_saver()
        self._outputs: weakref.WeakKeyDictionary[torch.UntypedStorage, _Output] = weakref.WeakKeyDictionary()
        self._needs: weakref.WeakKeyDictionary[Recipe, _Needs] = weakref.WeakKeyDictionary()

    def save(self, x: torch.Tensor) -> Handle:
        storage = storage_of(x) if self._outputs else None
        output = None if storage is None else self._outputs.get(storage)
        if output and output.version == version_of(x) and all(map(Kept.is_intact, self._needs[output.recipe].kept)):
            return output.recipe.output_handle(output.index, output.layout, View.of(x))
        return self._keep(x)

    def release(self, recipe: Recipe, inputs: Any, output: Any, weights: Iterable[torch.Tensor] = ()) -> None:
        """From here on, saving `output` keeps only its recipe. `weights` are what that reads beside its inputs."""
        handles = [*recipe.arguments.handles.values(), *map(Kept, weights)]
        earlier = [self._needs[each.recipe] for each in handles if isinstance(each, Released)]
        kept = frozenset(each for each in handles if isinstance(each, Kept)).union(*(each.kept for each in earlier))
        needs = self._needs[recipe] = _Needs(kept, 1 + max((each.depth for each in earlier), default=0))
        given = storages_in(inputs)
        for index, x in enumerate(tensors_in(output) if needs.depth <= _LONGEST_CHAIN else ()):
            storage = storage_of(x)
            if storage is not None and storage not in given:
                self._outputs[storage] = _Output(recipe, index, View.of(x), version_of(x))

    def call(self, function: Callable[..., Any], name: str, args: Any, kwargs: Any) -> Any:
        """Run a marked primitive."""
        recipe, given = Recipe(function, name), storages_in((args, kwargs))
        first_pass = FirstPass(recipe)

        def save(x: torch.Tensor) -> Handle:
            handle, storage = first_pass.save(x), storage_of(x)
            # To get one of its inputs back, the operator need not run.
            return self.save(x) if storage is not None and storage in given else handle

        output = recipe.run(args, kwargs, hooks=Saving(save))
        self.release(recipe, (args, kwargs), output)
        return output


@contextlib.contextmanager
def scope() -> Iterator[None]:
    """Open a scope, unless one is open or everything here is recomputed anyway."""
    hooks = innermost_hooks()
    if isinstance(hooks, Hooks) or is_checkpoint_hook(hooks):
        yield
        return
    with journal(), Scope().installed():
        yield

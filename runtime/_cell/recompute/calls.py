"""How a marked cell or primitive is called, eagerly and under `torch.compile`."""

from __future__ import annotations

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch

from ..._base.autograd import never_compiled
from ..._base.context import is_graph_mode
from ..._base.random_state import HostRandomState
from ..._base.running import running
from ..._state.journal import note_attributes, note_statistics
from . import traced
from .exemptions import call_exempt
from .foreign import call_through, checkpoint_by
from .handles import innermost_hooks
from .recipes import Contexts, Pass, Recipe
from .scopes import Scope, marked, scope

Function = Callable[..., Any]


@dataclass(frozen=True)
class CellOptions:
    output_recompute: bool = False
    early_stop: bool = True
    context_fn: Callable[[], Contexts] | None = None
    through: Function | None = None  # what `parallelize` has chosen
    generator: Function | None = None  # the program's own, which makes of a block what recomputes it


class _Differentiation(threading.local):
    in_graph = False


_differentiation = _Differentiation()


@contextlib.contextmanager
def releasing_outputs(in_graph: bool) -> Iterator[None]:
    """Around the forward pass of a gradient function, for marked primitives that no cell holds."""
    before, _differentiation.in_graph = _differentiation.in_graph, in_graph
    try:
        with scope() if marked else contextlib.nullcontext():
            yield
    finally:
        _differentiation.in_graph = before


def call_primitive(recomputed: bool, function: Function, name: str, args: Any, kwargs: Any) -> Any:
    if not torch.is_grad_enabled():
        return function(*args, **kwargs)
    if torch.compiler.is_compiling():
        return traced.annotated(recomputed, function, *args, **kwargs)
    return _call_primitive(recomputed, function, name, args, kwargs)


@never_compiled
def _call_primitive(recomputed: bool, function: Function, name: str, args: Any, kwargs: Any) -> Any:
    hooks = innermost_hooks()
    if recomputed and isinstance(hooks, Scope):
        return hooks.call(function, name, args, kwargs)
    if not recomputed and isinstance(hooks, Pass):
        return call_exempt(hooks, function, args, kwargs)
    return function(*args, **kwargs)


def call_cell(options: CellOptions, function: Function, cell: object, args: Any, kwargs: Any) -> Any:
    """Call `function`, which runs `cell`, without keeping its activations."""
    if not torch.is_grad_enabled():
        return function(*args, **kwargs)
    annotated = functools.partial(traced.annotated, True, function)
    return traced.region(annotated, functools.partial(_call_cell, options, function, cell), args, kwargs)


@never_compiled
def _call_cell(options: CellOptions, function: Function, cell: object, args: Any, kwargs: Any) -> Any:
    hooks = innermost_hooks()
    # Graph mode runs a cell twice however many of its parents are recomputed. PyNative mode adds a run for each.
    if isinstance(hooks, Pass) and hooks.recipe.flat:
        return function(*args, **kwargs)
    function = _with_attributes_of_now(function, cell)
    if options.generator and not (is_graph_mode() or running.in_program):
        return call_through(checkpoint_by(options.generator, cell), function, args, kwargs)
    # torch's checkpoint knows none of the finer marks.
    if options.through and not (marked or options.output_recompute or options.context_fn) and options.early_stop:
        return call_through(options.through, function, args, kwargs)
    name = getattr(cell, "__name__", type(cell).__name__)
    flat = _differentiation.in_graph and not isinstance(hooks, Pass)
    recipe = Recipe(function, name, early_stop=options.early_stop, flat=flat)
    output = recipe.run(args, kwargs, options.context_fn() if options.context_fn else None)
    if options.output_recompute and isinstance(hooks, Scope):
        hooks.release(recipe, (args, kwargs), output, cell.parameters() if isinstance(cell, torch.nn.Module) else ())
    return output


def _with_attributes_of_now(function: Function, cell: object) -> Function:
    def call(*args: Any, **kwargs: Any) -> Any:
        if not is_noted:
            is_noted.append(True)
            note_attributes(getattr(cell, "__self__", cell))
        return function(*args, **kwargs)

    is_noted: list[bool] = []
    return call


def call_unnoticed(cell: torch.nn.Module, args: Any) -> Any:
    """Recompute a cell that the program has not marked: its replay draws the same numbers, and leaves no trace."""
    if not torch.is_grad_enabled() or torch.compiler.is_compiling():
        return cell(*args)
    generators, is_noted = HostRandomState(cell), False

    def call(*args: Any) -> Any:
        nonlocal is_noted
        if is_noted:
            with generators.restored():
                return cell(*args)
        is_noted = True
        note_attributes(cell)
        note_statistics(cell)
        return cell(*args)

    return Recipe(call, type(cell).__name__).run(args, {})


def call_scope(function: Function, holds_marks: bool, args: Any, kwargs: Any) -> Any:
    """Call a cell that has marked primitives somewhere inside. `holds_marks` if they are its own, or its layers'."""
    if not torch.is_grad_enabled():
        return function(*args, **kwargs)
    if torch.compiler.is_compiling() and not holds_marks:
        return function(*args, **kwargs)
    return traced.region(function, functools.partial(_call_scope, function), args, kwargs)


@never_compiled
def _call_scope(function: Function, args: Any, kwargs: Any) -> Any:
    with scope():
        return function(*args, **kwargs)

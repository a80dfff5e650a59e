"""What runs around a cell's `forward`: `to_float`, `recompute`, `bprop`, phases and compilation.

The wrapper is an instance attribute rather than a parent module, so names and `state_dict` keys do not change.
"""

from __future__ import annotations

import functools
from typing import Any, ClassVar

import torch

from .._base.context import is_graph_mode
from .._base.devices import notice
from .._base.origin import RUNTIME
from .._base.running import Running, running
from .._state.compiling import Backend, call_compiled, with_own_code
from .bprop import call_with_bprop
from .phases import call_in_phase, has_named_phase
from .precision import attributes_cast, cast_floats, operands_cast
from .recompute.calls import CellOptions, call_cell, call_scope


class ForwardOptions:
    _cell_class: ClassVar[type]

    def __init__(self, module: torch.nn.Module) -> None:
        self.module = module
        self.dtype: torch.dtype | None = None
        self.casts_on_entry = False
        self.recompute: CellOptions | None = None
        self.opens_scope = self.holds_marks = False
        self.backend: Backend | None = None

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if has_named_phase(self.module) and is_graph_mode():
            return call_in_phase(self.module, self._call, args, kwargs)
        return self._call(*args, **kwargs)

    def _call(self, *args: Any, **kwargs: Any) -> Any:
        if self.backend is None or running.guard is not None:
            return self._saving_memory(*args, **kwargs)
        return call_compiled(type(self)._saving_memory, self.backend, self, *args, **kwargs)

    def __reduce__(self) -> tuple[Any, ...]:
        return _blank_options, (self._cell_class,), vars(self)

    def _saving_memory(self, *args: Any, **kwargs: Any) -> Any:
        is_compiled_inside = self.backend is not None and not torch.compiler.is_compiling() and running.guard
        run = self._run_compiled if is_compiled_inside else self._run
        if self.recompute is not None:
            return call_cell(self.recompute, run, self.module, args, kwargs)
        if self.opens_scope:
            return call_scope(run, self.holds_marks, args, kwargs)
        return run(*args, **kwargs)

    def _run_compiled(self, *args: Any, **kwargs: Any) -> Any:
        """In a global program. Finer marks need the runtime's own hooks there."""
        if self.opens_scope:
            notice("blocks with recomputed primitives are not compiled in the semi-automatic and automatic modes")
            return self._run(*args, **kwargs)
        return Running.programs().call_compiled(type(self)._run, self.backend, self, args, kwargs)

    def _run(self, *args: Any, **kwargs: Any) -> Any:
        if self.dtype is None:
            return self._forward(*args, **kwargs)
        if self.casts_on_entry:
            with attributes_cast(self.module, self.dtype):
                return self._forward(*cast_floats(args, self.dtype), **cast_floats(kwargs, self.dtype))
        with operands_cast(self.dtype):
            return self._forward(*args, **kwargs)

    def _forward(self, *args: Any, **kwargs: Any) -> Any:
        if hasattr(self.module, "bprop") and torch.is_grad_enabled():
            return call_with_bprop(self.module, args, kwargs)
        return type(self.module).forward(self.module, *args, **kwargs)


@functools.cache
def _options_class(cell_class: type) -> type[ForwardOptions]:
    """Each class of cell enters the compiler through code of its own, as it would through its own `forward`."""
    name = cell_class.__name__
    methods = "__call__", "_call", "_saving_memory", "_run"
    entries = {entry: with_own_code(vars(ForwardOptions)[entry], name) for entry in methods}
    return type("ForwardOptions", (ForwardOptions,), {"_cell_class": cell_class, **entries})


def _blank_options(cell_class: type) -> ForwardOptions:
    return object.__new__(_options_class(cell_class))


def existing_options(module: torch.nn.Module) -> ForwardOptions | None:
    options = getattr(vars(module).get("forward"), "__self__", None)
    return options if isinstance(options, ForwardOptions) else None


def forward_options(module: torch.nn.Module) -> ForwardOptions:
    options = existing_options(module)
    if options is None:
        # Not a class that `fully_shard` made up, which could not be pickled.
        cell_class = next(cls for cls in type(module).__mro__ if "forward" in vars(cls))
        options = _options_class(cell_class)(module)
        # A method, since the compiler knows any other callable by its identity, and no two blocks would share a graph.
        module.__dict__["forward"] = options.__call__
    return options


def can_wrap_forward(module: torch.nn.Module) -> bool:
    """False where the program has put a function of its own on the instance."""
    return "forward" not in vars(module) or existing_options(module) is not None


def has_own_forward(module: torch.nn.Module) -> bool:
    """Whether this is one of the user's cells, not a built-in layer or container."""
    place = f"{getattr(type(module).forward, '__module__', None)}."
    return not place.startswith(("torch.", RUNTIME)) and can_wrap_forward(module)

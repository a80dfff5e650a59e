"""The function mode that a global program runs under. Its subclasses trace the program or run it on parts."""

from __future__ import annotations

import contextlib
import copy
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, cast

import torch
from torch.overrides import TorchFunctionMode

from .._base import functions
from .._base.running import running
from .._state.replay import Reentry, carry_into_backward
from .._state.tensors import map_tensors, tensors_in
from .cuts import Cut
from .fakes import is_fake, read_on_host, unguarded, without_modes
from .operators import BINARY_OPERATORS, rule_for, rule_for_writing
from .signatures import Call
from .spreading import as_weight, resolved, stored_on
from .strategies import Demand, Entry, cut_of, demand_of, positional

Router = Callable[[str, Any, Callable[[], Any], torch.nn.Module | None], Any]

_INSPECTING = functions.DESCRIBING | functions.COPYING | functions.PRINTING | functions.DIFFERENTIATING
_AUGMENTED = frozenset(f"__i{name}__" for name in BINARY_OPERATORS)
# In-place functions whose plain form has another name.
_PLAIN_FORMS = {"normal_": "uniform", "random_": "uniform", "exponential_": "uniform", "__setitem__": "__setitem__"}
# These use only the shape or the dtype of their second operand, which therefore stays where it is.
_BORROWING: dict[str, Callable[..., Any]] = {
    "expand_as": lambda x, other: x.expand(other.shape),
    "reshape_as": lambda x, other: x.reshape(other.shape),
    "type_as": lambda x, other: x.to(other.dtype),
    "view_as": lambda x, other: x.reshape(other.shape),
}


@functools.lru_cache(maxsize=4096)
def passes_through(func: Any) -> bool:
    name = functions.name_of(func)
    return name in _INSPECTING or name.startswith(("is_", "_foreach_"))


def _plain_form(name: str, kwargs: dict[str, Any]) -> str | None:
    """For a call that writes into its first operand, the name of the function whose rule it follows."""
    if name in _AUGMENTED:
        return f"__{name[3:]}"
    if name.endswith("_") and not name.endswith("__"):
        return _PLAIN_FORMS.get(name, name[:-1])
    return name if kwargs.get("inplace") else _PLAIN_FORMS.get(name)


class Guard(TorchFunctionMode):
    """A *global* tensor stands for the whole program's value. Calls that involve none run as they are."""

    is_tracing = False

    def __init__(self, ranks: int) -> None:
        self.ranks = ranks
        self.position = 0  # how many operators have run, which finds the next one in a plan
        self.demand: Demand | None = None  # of the primitive whose strategy is in force
        self.pipelines_run = 0
        self._router: Router | None = None

    def is_global(self, x: torch.Tensor) -> bool:
        raise NotImplementedError

    def operate(self, call: Call) -> Any:
        raise NotImplementedError

    def overwrite(self, call: Call) -> None:
        """Run a call that writes into its first operand."""
        raise NotImplementedError

    def _place(self, x: torch.Tensor, cut: Cut) -> torch.Tensor:
        raise NotImplementedError

    @contextlib.contextmanager
    def in_force(self) -> Iterator[None]:
        outer, running.guard = running.guard, self
        try:
            with self:
                yield
        finally:
            running.guard = outer

    @contextlib.contextmanager
    def routed_by(self, router: Router | None) -> Iterator[None]:
        """Between the cells of a pipeline, the router decides whether this stage runs each step."""
        outer, self._router = self._router, router
        try:
            yield
        finally:
            self._router = outer

    def routed(self, name: str, inputs: Any, run: Callable[[], Any], cell: torch.nn.Module | None = None) -> Any:
        if (router := self._router) is None:
            return run()
        with self.routed_by(None):
            return router(name, inputs, run, cell)

    def __torch_function__(self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        name, kwargs = functions.name_of(func), kwargs or {}
        if passes_through(func):
            return None if _is_fake_assignment(name, args) else func(*args, **kwargs)
        args, kwargs = map_tensors(resolved, (args, kwargs))
        has_global = any(map(self.is_global, tensors_in((args, kwargs))))
        if name in functions.HOST_READS and (not has_global or is_fake(args[0])):
            return read_on_host(func, args, kwargs)
        if not has_global:
            return func(*args, **kwargs)
        if name.startswith("new_"):
            return func(torch.empty(0, dtype=args[0].dtype, device=args[0].device), *args[1:], **kwargs)
        if name in _BORROWING and not (name == "view_as" and args[0] is args[-1]):  # autograd's own alias
            with self:
                return _BORROWING[name](*args, **kwargs)
        if (target := kwargs.get("out")) is not None:
            with self:
                return target.copy_(func(*args, **{**kwargs, "out": None}))
        return self.routed(name, (args, kwargs), lambda: self._call(name, func, args, kwargs))

    def _call(self, name: str, function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        plain_form = _plain_form(name, kwargs)
        if plain_form is None:
            call = Call(name, function, args, kwargs, rule_for(name))
            first, axes = call.operands[0].tensor, stored_axes(call, self.is_global)
            result = self.operate(call)
            for x in tensors_in(result):
                if stored_on(x) is None and x is not first:
                    as_weight(x, axes)
        else:
            rule = rule_for_writing(plain_form) if self.is_global(args[0]) else None
            self.overwrite(Call(name, function, args, kwargs, rule))
            result = None if name == "__setitem__" else args[0]
        self.position += 1
        return result

    def place(self, x: torch.Tensor, cut: Cut) -> torch.Tensor:
        x = resolved(x)
        with unguarded():
            placed = self._place(x, cut)
        return placed if placed is x else as_weight(placed, None if stored_on(x) is None else frozenset())

    def place_as(self, subject: str, x: torch.Tensor, entry: Entry) -> torch.Tensor:
        placed: torch.Tensor = self.routed(
            subject, x, lambda: self.place(x, cut_of(subject, entry, x.shape, self.ranks))
        )
        return placed

    def call_sharded(self, op: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        """Call a primitive with its inputs moved as its strategy says."""
        args = map_tensors(resolved, tuple(positional(op, args, kwargs)))
        call = self._call_on_parts if op.sees_parts else self._call_sharded
        return self.routed(type(op).__name__, args, lambda: call(op, args))

    def with_bprop(self, cell: Any, args: tuple[Any, ...], forward: Callable[[], Any]) -> tuple[Any, Any]:
        """The result of a cell's `forward`, and what to call for its gradients."""
        return forward(), cell.bprop

    def _note_placed(self, given: Any, placed: Any, result: Any) -> None: ...

    def _call_on_parts(self, op: Any, args: tuple[Any, ...]) -> Any:
        raise NotImplementedError

    def _demand_of(self, op: Any, args: tuple[Any, ...]) -> Demand:
        return demand_of(op, args, self.ranks)

    def _call_sharded(self, op: Any, args: tuple[Any, ...]) -> Any:
        def placed(x: torch.Tensor) -> torch.Tensor:
            cut = next(cuts, None) if x.ndim else None
            return x if cut is None or any(x is each for each in args[demand.written]) else self.place(x, cut)

        with unguarded():
            demand = self._demand_of(op, args)
        outer, self.demand, cuts = self.demand, demand, iter(demand.inputs)
        try:
            if demand.form.compute:
                result = demand.form.compute(lambda x, labels: self.place(x, demand.cut_by_labels(labels)), *args)
            else:
                with unguarded():
                    inputs = map_tensors(placed, args)
                result = op.forward(*inputs)
                self._note_placed(args, inputs, result)
        finally:
            self.demand = outer
        if not (op._out_strategy or demand.form.described):
            return result
        wanted = iter(demand.result_cuts([x.shape for x in tensors_in(result) if x.ndim]))
        return map_tensors(lambda x: self.place(x, cut) if x.ndim and (cut := next(wanted, None)) else x, result)


def current_guard() -> Guard | None:
    return cast("Guard | None", running.guard)


@contextlib.contextmanager
def guard_set_aside() -> Iterator[None]:
    """For code that knows DTensors itself. What it runs of the user's program comes with a guard of its own."""
    with without_modes(Guard):
        outer, running.guard = running.guard, None
        try:
            yield
        finally:
            running.guard = outer


def stored_axes(call: Call, is_global: Callable[[torch.Tensor], bool]) -> frozenset[int] | None:
    tensors = [operand.tensor for operand in call.operands if is_global(operand.tensor)]
    found = [stored_on(x) for x in [x for x in tensors if x.ndim] or tensors]
    return None if None in found else found[0]


def _is_fake_assignment(name: str, args: Sequence[Any]) -> bool:
    """`real.data = fake` would outlast a trace."""
    return name == "__set__" and isinstance(args[1], torch.Tensor) and is_fake(args[1]) and not is_fake(args[0])


@carry_into_backward
def _as_it_is_now() -> Reentry | None:
    guard = copy.copy(current_guard())
    return None if guard is None else lambda: copy.copy(guard).in_force()

"""A pass is one forward pass through split networks, with its backward pass if it has one.

All ranks keep the same stack of open units. It changes only when they meet: a unit that any rank wants is opened by
all, and one that no rank needs any more is closed. So a rank may skip a block, or read a weight anywhere. Autograd
runs nodes in the reverse of the order in which they were made, so each finds the same units open as its forward did.
"""

from __future__ import annotations

import contextlib
import functools
import weakref
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

import torch

from .._base.autograd import hooks_of, running_backward, version_of
from .._state.parameters import name_of
from .._state.replay import recomputed_region
from .._state.shards import sliced_like
from . import half
from .agreement import Note, Scope, Want, digest, exchange, fingerprint, has_lone_inference
from .weights import Unit, Weight, numbered


class Now:
    """Not thread-local: a collective belongs to the process."""

    running: Pass | None = None
    is_alone = False  # in a call that reads each weight by itself


class Alone(Exception):
    """The other ranks have not begun this pass."""


@dataclass(eq=False)
class _Opening:
    is_first: bool
    versions: list[int] = field(default_factory=list)
    users: int = 0
    region: object = None  # recomputed code that has used the unit, whose replay needs all such units at once


class Pass:
    def __init__(self, scope: Scope, wanted: Collection[Weight] = ()) -> None:
        self.scope, self.wanted = scope, wanted
        self.token: torch.Tensor | None = None
        self.first_token: torch.Tensor | None = None
        self.is_forward = True
        self.holds_all = False  # once gradients are taken inside it, which may need any unit at any time
        self.reduces = False
        self.task: int | None = None  # that of its backward pass
        self.opened: dict[Unit, None] = {}
        self.own_gradients: dict[Weight, torch.Tensor] = {}
        self.written: dict[Weight, torch.Tensor] = {}  # after the forward pass: those that differ between ranks
        self.ranks_differ = False
        self._prepared: dict[Unit, None] = {}
        self._stack: dict[Unit, _Opening] = {}

    def need(self, unit: Unit) -> _Opening:
        """The unit stays open at least until the ranks next meet."""
        if unit not in self._stack:
            if unit.outermost:
                self.need(unit.outermost)
            meet(Want.OPEN, unit.number)
        opening = self._stack[unit]
        opening.region = recomputed_region()
        return opening

    def gathered(self, weight: Weight, cast_to: torch.dtype | None = None) -> torch.nn.Parameter:
        """For one use, which may be a cast to half precision."""
        if self.is_forward:
            self.need(weight.unit)
        will_do = half.note_use(weight, cast_to)
        if self.is_forward and not will_do:
            meet(Want.EXACT, weight.number)
        elif not self.is_forward and not (will_do and _has_memory(weight.gathered)):
            raise RuntimeError(
                f"A hook or a `bprop` reads {name_of(weight.original)}, which is split, and is not gathered at this "
                "point of the backward pass. Keep that weight whole in parallelize.py."
            )
        assert weight.gathered is not None
        return weight.gathered

    @contextlib.contextmanager
    def using(self, units: Collection[Unit]) -> Iterator[None]:
        openings = []
        try:
            for unit in units:
                openings.append(self.need(unit))
                openings[-1].users += 1
            yield
        finally:
            for opening in openings:
                opening.users -= 1

    def depth(self) -> int:
        if self.holds_all:
            return len(self._stack)
        region = recomputed_region()
        needed = (
            depth
            for depth, (unit, opening) in enumerate(self._stack.items(), 1)
            if opening.users or unit.outermost is None or (region is not None and opening.region is region)
        )
        return max(needed, default=0)

    def serve(self, first: Note, notes: Collection[Note]) -> None:
        known = _known(first.target)
        with self._in_engine():
            if first.want == Want.EXACT:
                half.make_exact(known, gather(known.sharded))
                return
            ranks_agree = len({note.casts for note in notes}) == 1
            self._close_to(max(note.depth for note in notes))
            if known not in self.opened and self.opened:
                latest = next(reversed(self.opened))
                latest.follower = known if latest.network is known.network else None
            self._prepare(known, ranks_agree)
            self._open(known)
            # A wrong guess costs one gather. A right one hides that behind this unit's work and the next meeting.
            if known.follower and self._prepare(known.follower, ranks_agree):
                known.follower.engine.prefetch()

    def _prepare(self, unit: Unit, ranks_agree: bool) -> bool:
        """False if this pass has done so before."""
        if unit in self._prepared:
            return False
        self._prepared[unit] = None
        half.choose_precision(unit, ranks_agree)
        return True

    def has_ready(self, x: torch.Tensor, weight: Weight) -> bool:
        """The usual case, in which a use of `x` needs nothing done."""
        opening = self._stack.get(weight.unit) if x is weight.gathered and weight.needs_exact else None
        return opening is not None and opening.users > 0 and weight.rounded_to is None and not recomputed_region()

    def is_open(self, unit: Unit) -> bool:
        return unit in self._stack

    def finish_forward(self, plan: int = 0) -> None:
        """FSDP2 reduces during the backward pass if all ranks give the same `plan`, other than 0."""
        if self.opened or self.wanted:
            is_written = bool(self.written) or any(any(self._changed(unit)) for unit in self._stack)
            values = {note.value for note in meet(Want.FINISH, value=2 * plan + is_written)}
            with self._in_engine():
                self._close_to(0, frees=False)  # the backward pass begins with these
            if any(value % 2 for value in values):
                self._store_written()
            self.reduces = plan != 0 and {value // 2 for value in values} == {plan} and not self.ranks_differ
        self.is_forward = False

    def end(self) -> None:
        with self._in_engine():
            for unit in self._prepared:
                unit.engine.rest()
        self.token = self.first_token = None  # their hooks lead back here, where the collector cannot see it

    def _store_written(self) -> None:
        with torch._C.DisableTorchFunction():
            weights = sorted(self.written, key=lambda weight: weight.number)
            mine = digest([weight.number for weight in weights], fingerprint(map(self.written.__getitem__, weights)))
        self.ranks_differ = not all_agree(Want.COMPARE, value=mine)
        if not self.ranks_differ:
            with torch._C.DisableTorchFunction(), torch.no_grad():
                for weight in weights:
                    weight.sharded.to_local().copy_(sliced_like(self.written[weight], weight.sharded))

    @contextlib.contextmanager
    def _in_engine(self) -> Iterator[None]:
        records = self.scope is Scope.GRADIENTS
        with torch._C.DisableTorchFunction(), torch.inference_mode(False), torch.set_grad_enabled(records):
            yield

    def _open(self, unit: Unit) -> None:
        if self.token is None:
            device = next(unit.network.weights()).sharded.device
            self.token = self.first_token = torch.empty(0, device=device, requires_grad=True)
        opening = self._stack[unit] = _Opening(unit not in self.opened)
        self.opened[unit] = None
        self.token = unit.engine.enter(self.token)
        if unit.weights and unit.weights[0].gathered is None:
            _claim_gathered(unit)
        for weight in unit.weights if opening.is_first else ():
            weight.gathered.requires_grad_(weight.sharded.requires_grad)  # type: ignore[union-attr]
        self._show_written(unit)
        opening.versions = [version_of(weight.gathered) for weight in unit.weights]  # type: ignore[arg-type]
        if self.scope is Scope.GRADIENTS:
            self.token.register_hook(functools.partial(self._collect, unit, opening.is_first))

    def _close_to(self, depth: int, frees: bool = True) -> None:
        while len(self._stack) > depth:
            unit = next(reversed(self._stack))
            self.written |= {weight: gathered.detach().clone() for weight, gathered in self._changed(unit)}
            del self._stack[unit]
            assert self.token is not None
            self.token = unit.engine.leave(self.token, frees)
            if self.scope is Scope.GRADIENTS:
                self.token.register_hook(functools.partial(self._show_written, unit))

    def _changed(self, unit: Unit) -> Iterator[tuple[Weight, Any]]:
        with torch._C.DisableTorchFunction():
            pairs = zip(unit.weights, self._stack[unit].versions, strict=True)
            return iter([(x, x.gathered) for x, version in pairs if version_of(x.gathered) != version])  # type: ignore[arg-type]

    def _show_written(self, unit: Unit, _: object = None) -> None:
        for weight in unit.weights if self.written else ():
            if weight in self.written and weight.gathered is not None:
                with torch._C.DisableTorchFunction():
                    weight.gathered.data.copy_(self.written[weight])

    def _collect(self, unit: Unit, is_last: bool, _: object) -> None:
        """FSDP2 is about to reduce what it finds in `.grad`, which must be the same weights on every rank, or none."""
        with torch._C.DisableTorchFunction():
            for weight in unit.weights if self.reduces and is_last else ():
                if weight in self.wanted:
                    gathered: Any = weight.gathered
                    own = self.own_gradients.pop(weight, None)
                    gathered.grad = torch.zeros_like(gathered) if own is None else own


def _has_memory(x: torch.Tensor | None) -> bool:
    return x is not None and x.untyped_storage().nbytes() > 0


def _claim_gathered(unit: Unit) -> None:
    for weight, gathered in zip(unit.weights, unit.engine.gathered(), strict=True):
        weight.gathered = gathered
        weight.claim(gathered)
        weight.no_gradient = gathered.new_zeros(()).expand(gathered.shape)
        if gathered.is_floating_point() or gathered.is_complex():
            gathered.requires_grad_().register_hook(functools.partial(_take_gradient, weakref.ref(weight)))


def _take_gradient(reference: weakref.ref[Weight], grad: torch.Tensor | None) -> torch.Tensor | None:
    weight, running = reference(), Now.running
    if weight is None or running is None:
        raise RuntimeError("This graph leads to split weights, and the pass that had gathered them has ended")
    if grad is None:
        return None
    for hook in hooks_of(weight.original) if weight.is_hooked else ():
        grad = grad if (changed := hook(grad)) is None else changed
    if running.task != running_backward():
        return grad
    running.own_gradients[weight] = grad
    return weight.no_gradient  # autograd would hold on to every gradient until its pass ends


def _known(number: int) -> Any:
    if number not in numbered:
        raise RuntimeError("Another rank uses a split network that this rank has dropped")
    return numbered[number]


def meet(want: Want, target: int = 0, value: int = 0, copies: dict[int, torch.Tensor] | None = None) -> list[Note]:
    """Wait until it is this want's turn, and help other ranks meanwhile. Returns the notes of that meeting."""
    running = Now.running if Now.running and Now.running.is_forward else None
    while True:
        scope, depth = (running.scope, running.depth()) if running else (Scope.NONE, 0)
        notes = exchange(Note(want, target, scope, depth, value, half.Seen.digest))
        first = min(notes)
        if first.want != Want.READ and has_lone_inference(notes):
            if scope == Scope.INFERENCE:
                raise Alone
            continue
        if first.want >= Want.FINISH:
            return notes
        if first.want == Want.READ:
            with torch._C.DisableTorchFunction(), torch.inference_mode(False), torch.no_grad():
                ({} if copies is None else copies)[target] = gather(_known(first.target).sharded)
        elif running:
            running.serve(first, notes)
        if first[:2] == (want, target):
            return notes


def all_agree(want: Want, target: int = 0, value: int = 0) -> bool:
    return len({note.value for note in meet(want, target, value)}) == 1


def read(weight: Weight) -> torch.Tensor:
    """A whole copy of a weight, outside any pass. The other ranks help when they next meet."""
    copies: dict[int, torch.Tensor] = {}
    meet(Want.READ, weight.number, copies=copies)
    return copies[weight.number]


def gather(part: Any) -> torch.Tensor:
    """For a collective that the ranks have agreed on."""
    whole: torch.Tensor = part.detach().full_tensor()
    whole = whole.wait() if hasattr(whole, "wait") else whole
    # Padding and a mesh of one both leave a view, whose memory is not the copy's own.
    is_own = whole.untyped_storage().nbytes() == whole.nbytes and part.device_mesh.size() > 1
    return whole if is_own and whole.is_contiguous() else whole.clone(memory_format=torch.contiguous_format)

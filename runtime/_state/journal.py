"""The undo log: what a forward pass overwrites and draws, for its backward pass and for running it again.

torch refuses to differentiate `x * p` once `p` has been assigned to. MindSpore's graph mode uses the old value.
"""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from .._base.autograd import next_node_number, saved_tensors, version_kept, version_of
from .._base.deferred import realized
from .._base.random_state import RandomState
from .shards import Splitting, is_distributed
from .views import View, part_of, storage_of

_TORCH_STATE = frozenset({*vars(torch.nn.Module()), "_compiled_call_impl", "_call_impl", "_flat_weights"}) - {
    "training"
}


@dataclass
class _Write:
    target: torch.Tensor
    view: View
    storage: torch.UntypedStorage
    before: torch.UntypedStorage
    version: int
    next_node: int


@dataclass
class _Statistic:
    """A moving statistic, which a kernel updates, and which no gradient depends on."""

    target: torch.Tensor
    before: torch.Tensor


class _Attributes:
    """What a module's code can read and change besides tensors' values: numbers, flags, lists and kept tensors."""

    def __init__(self, module: torch.nn.Module) -> None:
        self._module, self._buffers = module, dict(module._buffers)
        self._own = {key: _apart(value) for key, value in _own_attributes(module).items()}

    @contextlib.contextmanager
    def restored(self) -> Iterator[None]:
        now, buffers = _own_attributes(self._module), dict(self._module._buffers)
        self._show({key: _apart(value) for key, value in self._own.items()}, self._buffers)
        try:
            yield
        finally:
            self._show(now, buffers)

    def _show(self, own: dict[str, Any], buffers: dict[str, Any]) -> None:
        state = vars(self._module)
        for key in _own_attributes(self._module).keys() - own.keys():
            del state[key]
        state.update(own)
        self._module._buffers.clear()
        self._module._buffers.update(buffers)


def _own_attributes(module: torch.nn.Module) -> dict[str, Any]:
    return {key: x for key, x in vars(module).items() if key not in _TORCH_STATE and not key.startswith("_mstorch")}


def _apart(value: Any) -> Any:
    return value.copy() if type(value) in (list, dict, set) else value


class Journal:
    def __init__(self) -> None:
        self.entries: list[_Write | _Statistic | _Attributes | RandomState] = []

    def _writes_to(self, x: torch.Tensor) -> list[_Write]:
        """A write can move its target to new memory, so it is also found by the object and by the old memory."""
        storage, writes = storage_of(x), (entry for entry in self.entries if isinstance(entry, _Write))
        return [write for write in writes if write.storage is storage or write.before is storage or write.target is x]

    def value_at(self, x: torch.Tensor, version: int) -> torch.Tensor | None:
        """What `x` held at that version, if it was an assignment that changed it."""
        write = next((each for each in self._writes_to(x) if each.version == version), None)
        return View.of(x).over(write.before) if write else None

    def mend_graph(self, roots: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        """Give the old value to each node that saved a tensor which was then overwritten. Returns those tensors."""
        if not any(isinstance(entry, _Write) for entry in self.entries):
            return []
        mended = []
        for node, saved in saved_tensors(roots):
            if write := next((each for each in self._writes_to(saved.data) if each.next_node > node), None):
                old = View.of(saved.data).over(write.before)
                saved.register_hooks(lambda _, old=old: old, lambda old: old)
                mended.append(write.target)
        return mended

    @contextlib.contextmanager
    def rewound(self, position: int) -> Iterator[None]:
        """Undo the entries from `position` on. When the block ends, they hold again, and its own writes do not."""
        entries, outer = self.entries[position:], _state.borrowed
        with contextlib.ExitStack() as undo:
            undo.callback(setattr, _state, "borrowed", outer)
            _state.borrowed = outer | {entry.before for entry in self.entries if isinstance(entry, _Write)}
            for entry in reversed(entries):
                if isinstance(entry, RandomState | _Attributes):
                    undo.enter_context(entry.restored())
                elif isinstance(entry, _Statistic):
                    undo.enter_context(_showing(entry.target, entry.before))
                else:
                    undo.enter_context(_showing(entry.target, entry.view.part_over(entry.before)))
            yield


@contextlib.contextmanager
def _showing(target: torch.Tensor, old: torch.Tensor) -> Iterator[None]:
    now = part_of(target)
    # A part cannot be exchanged, only overwritten.
    is_in_parts = is_distributed(target) or bool(Splitting.access and Splitting.access.is_at_rest(target))
    with version_kept(target):
        if is_in_parts:
            kept = now.clone()
            now.data.copy_(old)
        else:
            target.data = old
        try:
            yield
        finally:
            if is_in_parts:
                now.data.copy_(kept)
            else:
                target.data = now


class _State(threading.local):
    journal: Journal | None = None
    # Old values that a replay has on loan, and must not write into.
    borrowed: frozenset[torch.UntypedStorage] = frozenset()


_state = _State()


class Watched:
    cell: torch.nn.Module | None = None  # whose running call a gradient function may repeat


def is_watching() -> bool:
    return Watched.cell is not None


def open_journal() -> Journal | None:
    return _state.journal


@contextlib.contextmanager
def journal(*, fresh: bool = False) -> Iterator[Journal]:
    """Around a forward pass. One that is part of a larger pass shares its journal."""
    outer = _state.journal
    _state.journal = Journal() if fresh or outer is None else outer
    try:
        yield _state.journal
    finally:
        _state.journal = outer


def note_write(target: torch.Tensor, also_if_computed: bool = False) -> None:
    if torch.compiler.is_compiling() or _state.journal is None or (target.grad_fn and not also_if_computed):
        return
    storage = storage_of(realized(target))
    if storage is None:
        return
    view = View.of(target)
    if storage in _state.borrowed and not is_distributed(target):
        before, storage = storage, storage.clone()
        target.data = view.part_over(storage)
        _state.borrowed |= {storage}
    else:
        before = storage.clone()
    _state.journal.entries.append(_Write(target, view, storage, before, version_of(target), next_node_number()))


def note_draw(generator: torch.Generator) -> None:
    """Call before drawing from a generator other than torch's own."""
    if not torch.compiler.is_compiling() and _state.journal is not None:
        _state.journal.entries.append(RandomState(generator))


def note_start(cell: torch.nn.Module) -> None:
    """Before a call that may be repeated: what it will change without an assignment."""
    if _state.journal is not None:
        layers = (module for module in cell.modules() if getattr(module, "track_running_stats", False))
        statistics = [_Statistic(x, part_of(x).clone()) for layer in layers for x in layer.buffers(recurse=False)]
        _state.journal.entries += [RandomState(), *statistics]
        note_attributes(cell)


def note_statistics(cell: torch.nn.Module) -> None:
    """Before a call whose replay must not count: the vectors that a layer or a primitive may keep up to date."""
    if _state.journal is not None:
        kept = (x for x in (*cell.buffers(), *torch.nn.Module.parameters(cell)) if x.ndim < 2 and not x.requires_grad)
        _state.journal.entries += [_Statistic(x, part_of(x).clone()) for x in kept]


def note_attributes(cell: object) -> None:
    """Before a call that may run again, when the attributes of the cell and its parts are to be as they are now."""
    if _state.journal is not None and isinstance(cell, torch.nn.Module):
        _state.journal.entries += map(_Attributes, cell.modules())

"""Before each collective on split weights, the ranks tell each other what they are about to do.

Collectives that do not match would hang, or join the parts of different tensors. The notes go through gloo, so that no
rank waits for its device.
"""

from __future__ import annotations

import enum
import zlib
from collections.abc import Iterable, Sequence
from typing import ClassVar, NamedTuple

import torch

from .._base.deferred import formula_of, is_deferred, value_of
from ..communication._groups import private_group

ADVICE = (
    "The weights are split, so taking gradients, or changing them, needs all ranks: move that call out of "
    "`if rank == 0:`, or turn optimizer sharding off."
)
_CHUNK = 2**22


class Want(enum.IntEnum):
    """Any rank can help with those before `FINISH`. The rest wait until all ranks want the same."""

    READ = 0
    EXACT = 1
    OPEN = 2
    FINISH = 3
    SET_UP = 4
    REDUCE = 5
    GATHER = 6
    COMPARE = 7
    JOIN = 8
    COLLECTIVE = 9
    END = 10


class Scope(enum.IntEnum):
    NONE = 0
    INFERENCE = 1
    GRADIENTS = 2


_DOING = {
    Want.READ: "reads a weight",
    Want.EXACT: "reads a weight",
    Want.OPEN: "calls a cell",
    Want.FINISH: "ends a forward pass",
    Want.SET_UP: "takes the first gradients of a network",
    Want.REDUCE: "reduces gradients",
    Want.GATHER: "reads a split gradient or optimizer state",
    Want.COMPARE: "changes a split tensor",
    Want.JOIN: "changes a network's weights",
    Want.COLLECTIVE: "calls a collective",
    Want.END: "has ended",
}
_WHERE = {Scope.NONE: "", Scope.INFERENCE: " in inference", Scope.GRADIENTS: " in a gradient function"}


class Note(NamedTuple):
    want: int
    target: int
    scope: int
    depth: int  # how many of the open units this rank still needs
    value: int
    casts: int  # a digest of the weights that this rank only casts


class History:
    """What this rank has done to its own parts. Ranks that did different things hold parts of different tensors."""

    digest = 0
    values: ClassVar[list[torch.Tensor]] = []  # scalars that are still on the device

    @classmethod
    def add(cls, *facts: object) -> int:
        cls.digest = digest(cls.digest, facts)
        return cls.digest

    @classmethod
    def settled(cls) -> int:
        if cls.values:
            cls.add(_on_host(cls.values))
            cls.values.clear()
        return cls.digest


def digest(*facts: object) -> int:
    """Unlike `hash`, the same in every process."""
    return zlib.crc32(repr(facts).encode())


def fingerprint(tensors: Iterable[torch.Tensor]) -> int:
    """A deferred tensor goes by the name of its formula, if that has one."""
    named = [(x, formula.name if (formula := formula_of(x)) else None) for x in tensors]
    unnamed = (value_of(x) if is_deferred(x) else x for x, name in named if not name)
    return digest([name for _, name in named], _on_host(checksums(unnamed)))


def checksums(tensors: Iterable[torch.Tensor]) -> list[torch.Tensor]:
    """Scalars that depend on the values and their places, worked out where they are."""
    return [
        (bits * torch.arange(1, 2 * len(bits), 2, device=bits.device)).sum()
        for x in tensors
        for bits in _as_integers(x.detach().contiguous().view(-1)).split(_CHUNK)
    ]


def _on_host(scalars: Sequence[torch.Tensor]) -> list[object]:
    kinds = dict.fromkeys((x.dtype, x.device) for x in scalars)
    return [torch.stack([x for x in scalars if (x.dtype, x.device) == kind]).tolist() for kind in kinds]


def _as_integers(flat: torch.Tensor) -> torch.Tensor:
    return flat.view({1: torch.int8, 2: torch.int16}.get(flat.element_size(), torch.int32))


def exchange(note: Note) -> list[Note]:
    """Every rank's note. It raises on all of them if they cannot go on together."""
    with torch._C.DisableTorchFunction():
        found = _all_gathered([*note, History.settled()])
    notes = [Note(*row[:-1]) for row in found]
    if len({row[-1] for row in found}) > 1:
        History.digest = 0
        raise RuntimeError(
            "The ranks have changed split weights or reduced gradients in different ways, such as by different "
            f"factors, or by an optimizer step that only some took. {ADVICE}"
        )
    if not has_lone_inference(notes):
        _check(notes)
    return notes


def _all_gathered(row: list[int]) -> list[list[int]]:
    """By doubling, which takes log2(ranks) messages. gloo's own collectives go round a ring, on another thread."""
    group = private_group("notes", "gloo")
    rank, size = group.rank(), group.size()
    rows, have = torch.tensor([row] * size, device="cpu"), 1  # row `i` is that of the rank `i` after this one
    while have < size:
        count = min(have, size - have)
        arrival = group.recv([rows[have : have + count]], (rank + have) % size, 0)
        group.send([rows[:count]], (rank - have) % size, 0).wait()
        arrival.wait()
        have += count
    found: list[list[int]] = rows.tolist()
    return found[size - rank :] + found[: size - rank]


def has_lone_inference(notes: Sequence[Note]) -> bool:
    """Whether some ranks, but not all, are about to run a network in inference. They go on by reading each weight."""
    return len({note.scope == Scope.INFERENCE for note in notes}) > 1


def _check(notes: Sequence[Note]) -> None:
    first = min(notes)
    for note in notes if first.want != Want.READ else ():
        # Units open in step, so only a rank that is in the same kind of pass can help with that.
        if note.scope != first.scope if first.want < Want.FINISH else note[:2] != first[:2]:
            one, other = (_DOING[Want(each.want)] + _WHERE[Scope(each.scope)] for each in (first, note))
            other = "does so with another" if one == other else other
            raise RuntimeError(f"Rank {notes.index(first)} {one}, while rank {notes.index(note)} {other}. {ADVICE}")

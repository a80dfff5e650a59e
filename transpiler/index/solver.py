"""Answer questions that depend on one another, as a loop's variables and recursive functions do."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable

from ...rules.interface.values import Values
from .known import UNKNOWN, merged

_MAX_ROUNDS = 4
_MAX_DEPTH = 400
_NOTHING = Values()


class Solver:
    """A question that comes up inside its own answer gets the answer so far.

    Whatever has read such an open answer is open too, and is worked out again when that changes.
    """

    def __init__(self) -> None:
        self.settled: dict[Hashable, Values] = {}
        self._open: dict[Hashable, Values] = {}  # each after what it reads, but for the reads that close a cycle
        self._computes: dict[Hashable, Callable[[], Values]] = {}  # of the open answers, and of those under way
        self._readers: defaultdict[Hashable, set[Hashable]] = defaultdict(set)
        self._outdated: set[Hashable] = set()
        self._under_way: list[Hashable] = []
        self._open_reads = 0

    def answer(self, key: Hashable, compute: Callable[[], Values]) -> Values:
        known = self.settled.get(key)
        if known is not None:
            return known
        if not self._under_way:
            return self._solve(key, compute)
        if key not in self._computes:
            if len(self._under_way) > _MAX_DEPTH:
                self._open_reads += 1
                return UNKNOWN
            self._evaluate(key, compute)
            if key in self.settled:
                return self.settled[key]
        self._open_reads += 1
        self._readers[key].add(self._under_way[-1])
        return self._open.get(key, _NOTHING)

    def _solve(self, key: Hashable, compute: Callable[[], Values]) -> Values:
        try:
            self._evaluate(key, compute)
            for _ in range(_MAX_ROUNDS):
                if not self._outdated:
                    break
                for each in list(self._open):
                    if each in self._outdated:
                        self._outdated.remove(each)
                        self._evaluate(each, self._computes[each])
            self.settled.update(self._open)
        finally:
            if self._computes:
                for table in (self._open, self._computes, self._readers, self._outdated, self._under_way):
                    table.clear()
        return self.settled[key]

    def _evaluate(self, key: Hashable, compute: Callable[[], Values]) -> None:
        reads_before = self._open_reads
        self._computes[key] = compute
        self._under_way.append(key)
        result = compute()
        self._under_way.pop()
        result = merged(result) if len(result) > 1 else result
        if self._open_reads == reads_before and key not in self._open:
            self.settled[key] = result
            del self._computes[key]
            return
        if result != self._open.get(key, _NOTHING):
            self._outdated.update(self._readers.get(key, ()))
        self._open[key] = result

"""Answer questions that depend on one another, as a loop's variables and recursive functions do."""

from __future__ import annotations

from collections.abc import Callable, Hashable

from ...rules.values import Values
from .known import UNKNOWN, merged

_MAX_ROUNDS = 5
_MAX_DEPTH = 400


class Solver:
    """A question that comes up inside its own answer gets the answer of the round before, until nothing changes."""

    def __init__(self) -> None:
        self._settled: dict[Hashable, Values] = {}
        self._guesses: dict[Hashable, Values] = {}
        self._answers: dict[Hashable, Values] = {}
        self._active: set[Hashable] = set()
        self._guessed: set[Hashable] = set()

    def answer(self, key: Hashable, compute: Callable[[], Values]) -> Values:
        known = self._settled.get(key)
        if known is not None:
            return known
        if self._active:
            return self._evaluate(key, compute)
        self._guesses = {}
        for _ in range(_MAX_ROUNDS):
            self._answers, self._guessed = {}, set()
            result = self._evaluate(key, compute)
            if all(self._answers[each] == self._guesses.get(each) for each in self._guessed):
                break
            self._guesses = self._answers
        self._settled.update(self._answers)
        return result

    def _evaluate(self, key: Hashable, compute: Callable[[], Values]) -> Values:
        if key in self._answers:
            return self._answers[key]
        if key in self._active:
            self._guessed.add(key)
            return self._guesses.get(key, Values())
        if len(self._active) > _MAX_DEPTH:
            return UNKNOWN
        self._active.add(key)
        try:
            result = compute()
        finally:
            self._active.remove(key)
        self._answers[key] = result = merged(result) if len(result) > 1 else result
        return result

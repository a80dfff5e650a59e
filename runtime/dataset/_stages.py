"""How a pipeline runs. Steps that treat rows one by one are fused, so that a worker does all of them at once."""

from __future__ import annotations

import dataclasses
import enum
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from . import _workers
from ._rows import Row

# Each call gives the next pass over the data.
Passes = Callable[[], Iterator[Row]]

# Starting processes for fewer rows than this takes longer than the work.
_FEW_ROWS = 512


class Pool(enum.Enum):
    """Where work may run. User code gets what it would under MindSpore, since it may keep state."""

    ANY = enum.auto()
    THREADS = enum.auto()
    PROCESSES = enum.auto()


@dataclasses.dataclass(frozen=True)
class Stage:
    """Tickets, which are drawn in order and in this process, and the work that turns each into a row."""

    tickets: Callable[[], Iterable[Any]]
    work: Callable[[Any], Row] = tuple
    workers: int = 1
    pool: Pool = Pool.ANY
    # The source's length where tickets are row numbers, and None where they are rows.
    indexed_rows: int | None = None
    is_batched: bool = False

    def then(self, step: Callable[[Any], Row], workers: int = 1, pool: Pool = Pool.ANY) -> Stage:
        """Apply `step` to each row."""
        return self.then_with(lambda _, row: step(row), lambda: None, workers, pool)

    def then_with(
        self, step: Callable[[Any, Any], Row], draw: Callable[[], Any], workers: int, pool: Pool = Pool.ANY
    ) -> Stage:
        """Apply `step(drawn, row)` to each row, where `drawn` is a result of `draw`, which is called in order."""
        base = self.accepting(workers, pool)
        fused = dataclasses.replace(
            base,
            tickets=lambda: ((draw(), ticket) for ticket in base.tickets()),
            work=lambda pair: step(pair[0], base.work(pair[1])),
        )
        return fused.run_by(workers, pool)

    def accepting(self, workers: int, pool: Pool) -> Stage:
        """This stage if work of that kind can join it, and otherwise a new one that starts from its rows."""
        is_compatible = pool is Pool.ANY or (self.pool in (Pool.ANY, pool) and (workers > 1 or self.workers == 1))
        return self if is_compatible else Stage(self.passes())

    def run_by(self, workers: int, pool: Pool) -> Stage:
        """Note who does the work that has just joined. User code with one worker runs here, in order."""
        if pool is not Pool.ANY and workers == 1:
            return Stage(self.passes())
        pool = self.pool if pool is Pool.ANY else pool
        return dataclasses.replace(self, workers=max(self.workers, workers), pool=pool)

    def reordered(self, order: Callable[[Callable[[], Iterable[Any]]], Iterable[Any]]) -> Stage:
        """Drop, repeat or move rows before any work is spent on them. `order` gets the source of tickets."""
        return dataclasses.replace(self, tickets=lambda: order(self.tickets))

    def passes(self) -> Passes:
        pool, workers = self.pool, _workers.affordable(self.workers)
        if pool is Pool.ANY:
            # Sending whole rows to another process would cost more than it saves.
            pool = Pool.THREADS if self.indexed_rows is None else Pool.PROCESSES
            workers = 1 if self.indexed_rows is not None and self.indexed_rows < _FEW_ROWS else workers
        if workers == 1:
            return lambda: _workers.in_order(self.work, self.tickets())
        if pool is Pool.PROCESSES and _workers.can_fork():
            return _workers.Processes(self.work, self.tickets, workers, chunk=1 if self.is_batched else 8)
        return lambda: _workers.in_threads(self.work, self.tickets(), workers)

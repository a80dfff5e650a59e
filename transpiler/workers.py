"""Run tasks in forked processes, which share the parent's index and take their own garbage with them."""

from __future__ import annotations

import itertools
import multiprocessing
import os
import signal
from collections import deque
from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from typing import Generic, TypeVar

_T = TypeVar("_T")
CAN_FORK = "fork" in multiprocessing.get_all_start_methods()
# The parent surveys, indexes large projects and writes by itself, so it cannot keep more workers busy.
_MOST_WORKERS = 8
# How many results for each worker may wait for an earlier, slower task.
_BACKLOG = 4


class WorkerError(Exception):
    """A worker ended without a result."""


@dataclass(frozen=True)
class Task(Generic[_T]):
    run: Callable[[], _T]
    instead: Callable[[Exception], _T]  # the result if the process dies


def default_workers() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _MOST_WORKERS)


class _Worker(Generic[_T]):
    def __init__(self, task: Task[_T]) -> None:
        self._instead = task.instead
        self.result: list[_T] = []
        self.pipe, sender = multiprocessing.Pipe(duplex=False)
        self._process = multiprocessing.get_context("fork").Process(target=self._work, args=(task, sender), daemon=True)
        # Ctrl-C reaches every process of the terminal. A worker inherits this mask, and leaves it to the parent.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            self._process.start()
        finally:
            sender.close()
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def _work(self, task: Task[_T], sender: Connection) -> None:
        self.pipe.close()
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # end quietly if the parent was killed
        sender.send(task.run())

    def collect(self) -> None:
        try:
            self.result = [self.pipe.recv()]
        except (EOFError, OSError):
            self._process.join()
            self.result = [self._instead(WorkerError(f"its process ended with status {self._process.exitcode}"))]
        self.stop()

    def stop(self) -> None:
        self._process.kill()
        self._process.join()
        self.pipe.close()


def run_forked(tasks: Iterable[Task[_T]], workers: int) -> Generator[_T]:
    """The results in order. Each task has a process of its own, so none can see what another did."""
    waiting = iter(tasks)
    started: deque[_Worker[_T]] = deque()
    try:
        while True:
            room = min(workers - sum(not each.result for each in started), _BACKLOG * workers - len(started))
            started.extend(map(_Worker, itertools.islice(waiting, room)))
            if not started:
                return
            if started[0].result:
                yield started.popleft().result[0]
                continue
            ready = wait([each.pipe for each in started if not each.result])
            for worker in started:
                if worker.pipe in ready:
                    worker.collect()
    finally:
        for worker in started:
            worker.stop()

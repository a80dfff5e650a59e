"""Cut a tree's conversion into tasks. The cuts depend on the tree alone, never on the number of workers."""

from __future__ import annotations

import functools
from collections.abc import Callable, Generator, Iterable, Iterator
from pathlib import PurePosixPath

from ..collector import collect_if_due
from ..rewriting.convert import Conversion, Converted, Rewriting
from ..workers import CAN_FORK, Task, run_forked

# Characters of source: enough to repay starting a process and warming its caches.
_BATCH = 1 << 18
# Each fork of a large index copies the pages that it touches, so there are few.
_MOST_SHARES = 8

_Paths = list[PurePosixPath]
_Task = Task[list[Converted]]


def convert_all(conversion: Conversion, workers: int) -> Generator[Converted]:
    """Like `conversion.results()`, on several cores and in bounded memory."""
    yield from conversion.refusals()
    if CAN_FORK and _size(conversion, conversion.surveys) > _BATCH:
        for results in run_forked(_tasks(conversion), workers):
            yield from results
        return
    for batch in _batches(conversion, conversion.projects()):
        collect_if_due()
        yield from conversion.convert(batch)


def _size(conversion: Conversion, paths: Iterable[PurePosixPath]) -> int:
    return sum(conversion.surveys[path].characters for path in paths)


def _batches(conversion: Conversion, projects: Iterable[_Paths]) -> Iterator[list[_Paths]]:
    batch: list[_Paths] = []
    size = 0
    for project in projects:
        batch.append(project)
        size += _size(conversion, project)
        if size >= _BATCH:
            yield batch
            batch, size = [], 0
    yield from [batch] if batch else []


def _tasks(conversion: Conversion) -> Iterator[_Task]:
    conversion.load_rules()
    small = []
    for project in conversion.projects():
        size = 0 if conversion.reaching.isdisjoint(project) else _size(conversion, project)
        if size >= 2 * _BATCH:
            collect_if_due()
            yield from _shares(conversion, project, min(1 + size // (2 * _BATCH), _MOST_SHARES))
        else:
            small.append(project)
    for batch in _batches(conversion, small):
        yield _task(functools.partial(conversion.convert, batch), [path for project in batch for path in project])


def _shares(conversion: Conversion, project: _Paths, count: int) -> Iterator[_Task]:
    """A large project is analysed here, so that nothing is inferred twice. A worker rewrites one share meanwhile."""
    shares: list[_Paths] = [[] for _ in range(count)]
    total, done = _size(conversion, project) + 1, 0
    for path in project:
        shares[done * count // total].append(path)
        done += conversion.surveys[path].characters
    with conversion.prepared(project) as analyse:
        for share in filter(None, shares):
            rewrites = list(map(analyse, share))
            yield _task(functools.partial(_run_all, rewrites), share)


def _run_all(rewrites: Iterable[Rewriting]) -> list[Converted]:
    return [rewrite() for rewrite in rewrites]


def _task(convert: Callable[[], Iterable[Converted]], paths: _Paths) -> _Task:
    return Task(lambda: list(convert()), lambda error: [Converted.failed(path, error) for path in paths])

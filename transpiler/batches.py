"""Cut a tree's conversion into tasks. The cuts depend on the tree alone, never on the number of workers."""

from __future__ import annotations

import functools
import gc
from collections.abc import Callable, Generator, Iterable, Iterator
from pathlib import PurePosixPath

from .convert import Conversion, Converted
from .workers import CAN_FORK, Task, run_forked

# Characters of source: enough to repay starting a process and warming its caches.
_BATCH = 1 << 18
# Each share of a project infers again what the others know, so there are few: (least batches of source, shares).
_SHARES = ((32, 4), (2, 2))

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
        yield from conversion.convert(batch)
        gc.collect(0)  # the command pauses the collector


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
        if count := next((count for batches, count in _SHARES if size >= batches * _BATCH), None):
            yield from _shares(conversion, project, count)
            gc.collect(0)
        else:
            small.append(project)
    for batch in _batches(conversion, small):
        yield _task(functools.partial(conversion.convert, batch), [path for project in batch for path in project])


def _shares(conversion: Conversion, project: _Paths, count: int) -> Iterator[_Task]:
    """A large project is indexed once, here. Each share is forked from that state, and rewrites neighbouring files."""
    shares: list[_Paths] = [[] for _ in range(count)]
    total, done = _size(conversion, project) + 1, 0
    for path in project:
        shares[done * count // total].append(path)
        done += conversion.surveys[path].characters
    with conversion.prepared(project) as convert_file:
        for share in filter(None, shares):
            yield _task(functools.partial(map, convert_file, share), share)


def _task(convert: Callable[[], Iterable[Converted]], paths: _Paths) -> _Task:
    return Task(lambda: list(convert()), lambda error: [Converted.failed(path, error) for path in paths])

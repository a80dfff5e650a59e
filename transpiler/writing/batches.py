"""Cut a tree's conversion into tasks. The cuts depend on the tree alone, never on the number of workers."""

from __future__ import annotations

import contextlib
import functools
import itertools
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
    forks = CAN_FORK and _size(conversion, conversion.surveys) > _BATCH
    projects = sorted(conversion.projects(), key=lambda project: not (forks and _share_count(conversion, project)))
    known = [conversion.recall(project) for project in projects]
    missing = [project for project, results in zip(projects, known, strict=True) if results is None]
    with contextlib.closing(_convert(conversion, missing, workers if forks else 0)) as fresh:
        for project, results in zip(projects, known, strict=True):
            yield from results or conversion.remembering(project, itertools.islice(fresh, len(project)))
    conversion.cache.prune()


def _convert(conversion: Conversion, projects: list[_Paths], workers: int) -> Generator[Converted]:
    if workers and projects:
        with contextlib.closing(run_forked(_tasks(conversion, projects), workers)) as finished:
            for results in finished:
                yield from results
        return
    for batch in _batches(conversion, projects):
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


def _share_count(conversion: Conversion, project: _Paths) -> int:
    """0 for a project that is converted in one piece."""
    size = 0 if conversion.reaching.isdisjoint(project) else _size(conversion, project)
    return min(1 + size // (2 * _BATCH), _MOST_SHARES) if size >= 2 * _BATCH else 0


def _tasks(conversion: Conversion, projects: list[_Paths]) -> Iterator[_Task]:
    conversion.load_rules()
    small = []
    for project in projects:
        if count := _share_count(conversion, project):
            collect_if_due()
            yield from _shares(conversion, project, count)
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

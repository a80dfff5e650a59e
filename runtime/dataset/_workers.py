"""Do a stage's work here, in threads, or in a `DataLoader`'s processes. Results keep the order of their tickets."""

from __future__ import annotations

import collections
import contextlib
import contextvars
import itertools
import multiprocessing
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
import torch
from torch.utils import data

from .._base.devices import current_device, use_in_this_thread
from . import config
from ._rows import Row

T = TypeVar("T")
Work = Callable[[Any], Row]

# Smaller arrays travel faster through the pipe than through shared memory.
_SHARED_BYTES = 1 << 16
_AHEAD_PER_WORKER = 2

_probing = contextvars.ContextVar("probing", default=False)


@contextlib.contextmanager
def without_workers() -> Iterator[None]:
    """For a pipeline that is opened to look at one row."""
    token = _probing.set(True)
    try:
        yield
    finally:
        _probing.reset(token)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def affordable(workers: int) -> int:
    return 1 if _probing.get() else min(workers, _cores())


def can_fork() -> bool:
    """Only forked workers can run closures and lambdas, and a worker cannot have workers."""
    return sys.platform == "linux" and not multiprocessing.current_process().daemon


def chunks(items: Iterable[T], size: int) -> Iterator[list[T]]:
    waiting = iter(items)
    while chunk := list(itertools.islice(waiting, size)):
        yield chunk


def in_order(work: Callable[[Any], T], tickets: Iterable[Any]) -> Iterator[T]:
    """Unlike `map`, a generator does not take a `StopIteration` from user code for the end of the data."""
    for ticket in tickets:
        yield work(ticket)


def in_threads(work: Work, tickets: Iterable[Any], workers: int) -> Iterator[Row]:
    pool = ThreadPoolExecutor(workers, "mstorch-data", _start_thread, (current_device(), torch.is_grad_enabled()))
    pending: collections.deque[Future[Row]] = collections.deque()
    try:
        for ticket in tickets:
            pending.append(pool.submit(work, ticket))
            if len(pending) > workers * _AHEAD_PER_WORKER:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _start_thread(device: torch.device, grad_mode: bool) -> None:
    """torch keeps both settings for each thread."""
    torch.set_grad_enabled(grad_mode)
    use_in_this_thread(device)


class _Chunks(data.Dataset[list[Row]]):
    """Both the dataset and the sampler of a `DataLoader`: its keys are lists of tickets."""

    def __init__(self, work: Work, tickets: Callable[[], Iterable[Any]], size: int) -> None:
        self.work, self.tickets, self.size = work, tickets, size

    def __iter__(self) -> Iterator[list[Any]]:
        # A generator, since the loader asks for an iterator that it never uses, which must not cost an epoch.
        yield from chunks(self.tickets(), self.size)

    def __getitem__(self, index: list[Any]) -> list[Row]:
        return list(in_order(self.work, index))


class Processes:
    """Workers that last for all passes of one iterator."""

    def __init__(self, work: Work, tickets: Callable[[], Iterable[Any]], workers: int, chunk: int) -> None:
        device = current_device()
        keyed = _Chunks(work, lambda: _on_device(device, tickets), chunk)
        self._loader = data.DataLoader(
            keyed,
            batch_size=None,
            sampler=keyed,
            num_workers=workers,
            collate_fn=_shared if config.get_enable_shared_mem() else list,
            worker_init_fn=_start_process,
            multiprocessing_context="fork",
            generator=torch.Generator().manual_seed(config._seed_for_run()),
            prefetch_factor=_AHEAD_PER_WORKER,
            persistent_workers=True,
        )

    def __call__(self) -> Iterator[Row]:
        # The loader draws its seed on the default device, and workers inherit that device, where CUDA cannot follow.
        for chunk in _on_device(torch.device("cpu"), self._loader.__iter__):
            for row in chunk:
                yield tuple(cell.numpy() if isinstance(cell, torch.Tensor) else cell for cell in row)


def _on_device(device: torch.device, start: Callable[[], Iterable[T]]) -> Iterator[T]:
    """Iterate with `device` as the default while each item is made, but not while it is used."""
    scope = contextlib.nullcontext() if device == current_device() else device
    with scope:
        items = iter(start())
    while True:
        with scope:
            found = list(itertools.islice(items, 1))
        if not found:
            return
        yield found[0]


def _start_process(worker_id: int) -> None:
    if "cv2" in sys.modules:
        sys.modules["cv2"].setNumThreads(0)


def _shared(rows: list[Row]) -> list[Row]:
    """The loader passes tensors through shared memory."""

    def is_large(cell: Any) -> bool:
        return isinstance(cell, np.ndarray) and cell.nbytes >= _SHARED_BYTES and cell.dtype.kind in "biuf"

    return [tuple(torch.from_numpy(np.require(x, None, ["C", "W"])) if is_large(x) else x for x in row) for row in rows]

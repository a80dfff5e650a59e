"""Run one call of a program for all its ranks in this process, on fake tensors and a fake process group."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import torch.distributed as dist

from .. import communication
from .._base import settings
from .._base.devices import current_device
from .._base.origin import warn_at_users_line
from .._base.running import running
from .fakes import NEEDS_VALUES, start_fake_group
from .graph import Graph
from .program import Invocation, Program, ranks_per_stage
from .tracing import without_effects


@contextlib.contextmanager
def pretended_ranks() -> Iterator[None]:
    """A process group of `device_num` ranks. Real ones serve if they were started, since fake tensors send nothing."""
    devices, rank = (settings.get_auto_parallel_context(key) for key in ("device_num", "global_rank"))
    started = dist.get_world_size() if dist.is_initialized() else 0
    if started == devices:
        yield
        return
    if started == 1:
        communication.release()
    if dist.is_initialized():
        raise RuntimeError(
            f"A dry run for {devices} devices needs its own process group, but one of {started} is running"
        )
    if rank >= devices:
        raise RuntimeError(f"global_rank is {rank}, but there are only {devices} devices")
    start_fake_group(rank, devices)
    try:
        yield
    finally:
        dist.destroy_process_group()
        if started:
            communication.init()


def dry_run(invocation: Invocation, watcher: Any = None, graph: Graph | None = None) -> None:
    """Modules, weights and generators are afterwards as they were."""
    outer, running.in_program = running.in_program, True
    try:
        if running.instead_of_programs and watcher is None:
            running.instead_of_programs(invocation)
        with pretended_ranks(), without_effects(current_device(), graph.called if graph else ()):
            if not settings.is_global():
                invocation.function(*invocation.args, **invocation.kwargs)
                return
            program = Program(graph or invocation.traced(ranks_per_stage()), ranks_per_stage(), is_dry=True)
            with watcher.watching(program) if watcher else contextlib.nullcontext() as observe:
                program.call(invocation, observe)
    except NEEDS_VALUES as error:
        warn_at_users_line(f"the dry run ended at {error.func}, whose result depends on values")
    finally:
        running.in_program = outer

"""Run a script until it first calls something with weights, without allocating those weights."""

from __future__ import annotations

import contextlib
import logging
import math
import os
import runpy
import sys
from collections.abc import Sequence
from typing import Any

import torch
import torch.distributed as dist
from torch.overrides import TorchFunctionMode

from ..._base import algorithm, settings
from ..._base.deferred import deferred
from ..._base.deferring import LARGEST_REAL, Deferring, is_worth_deferring
from ..._base.devices import OVERRIDE
from ..._base.formulas import filled
from ..._base.functions import HOST_READS
from ..._base.running import running
from ..._cell.module import watch_cells
from ..._fsdp.set_up import parallelize_with
from ..fakes import fake_like, faking, is_fake, read_on_host, start_fake_group
from ..program import Invocation
from .report import Report, report_on

_FACTORIES = (torch.empty, torch.full, torch.ones, torch.rand, torch.randn, torch.zeros)
_COPIERS = (torch.as_tensor, torch.tensor)


class NoStep(Exception):
    """The script ended before it used a weight."""


class _Planned(BaseException):
    """Ends the script, past its own `except Exception`."""

    def __init__(self, report: Report) -> None:
        self.report = report


class _LargeAreFake(TorchFunctionMode):
    """Small tensors stay real, since scripts compute settings with them."""

    def __torch_function__(self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func in _FACTORIES:
            sizes = kwargs.get("size", args[0] if args and isinstance(args[0], Sequence) else args)
            with faking() if math.prod(sizes) > LARGEST_REAL else contextlib.nullcontext():
                made = func(*args, **kwargs)
            # A stock layer's weight, which a real run defers when the layer fills it.
            if func is torch.empty and is_fake(made) and is_worth_deferring(made.shape, made.dtype, made.device):
                return deferred(filled(made.shape, 0, made.dtype, made.device), made.shape, made.dtype, made.device)
            return made
        if getattr(func, "__name__", "") in HOST_READS and is_fake(args[0]):
            return read_on_host(func, args, kwargs)
        result = func(*args, **kwargs)
        return fake_like(result) if func in _COPIERS and result.numel() > LARGEST_REAL else result


def plan_script(
    script: str, args: Sequence[str], devices: int, rank: int, memory: float | None, afresh: bool
) -> Report:
    """`afresh` leaves out the placements of an earlier plan."""

    def at_first_step(invocation: Invocation) -> Any:
        if afresh:
            parallelize_with(lambda model, mesh: None)
        if memory:
            algorithm.set_cost_model_context(device_memory_capacity=memory)
        with settings.changed(device_num=devices), settings.changed(global_rank=rank):
            report = report_on(invocation)
        if report is None:
            return invocation.function(*invocation.args, **invocation.kwargs)
        raise _Planned(report)

    os.environ.update({"RANK_SIZE": str(devices), "RANK_ID": str(rank), "DEVICE_ID": "0", OVERRIDE: "cpu"})
    sys.argv, sys.path[0] = [script, *args], os.path.dirname(os.path.abspath(script))
    logging.disable(logging.WARNING)  # DTensor's advice is about the stand-in for the ranks, not the real ones
    start_fake_group(rank, devices)
    running.instead_of_programs, Deferring.stand_in = at_first_step, fake_like
    watch_cells()
    try:
        with _LargeAreFake(), contextlib.redirect_stdout(sys.stderr):
            runpy.run_path(script, run_name="__main__")
    except _Planned as planned:
        return planned.report
    except SystemExit as ended:
        raise NoStep(f"{script} exited with status {ended.code} before it called a network") from None
    finally:
        running.instead_of_programs = Deferring.stand_in = None
        if dist.is_initialized():
            dist.destroy_process_group()
    raise NoStep(f"{script} ended without calling a network that has weights")

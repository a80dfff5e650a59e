"""MindSpore's graph executor, which programs use to compile a network without running it."""

from __future__ import annotations

from typing import Any

import torch

from .._base import settings
from .._base.symbolic import SymbolicTensor
from .._base.unsupported import reject
from .._compat.wrapper import AutoParallel
from .._state.tensors import leaves

__all__ = ["_cell_graph_executor", "_executor"]


class _Executor:
    def __init__(self, takes_whole_batches: bool) -> None:
        self._takes_whole_batches = takes_whole_batches

    def compile(
        self,
        obj: torch.nn.Module,
        *args: Any,
        phase: str = "predict",
        do_convert: bool = True,
        jit_config_dict: Any = None,
        auto_parallel_mode: bool = False,
        **kwargs: Any,
    ) -> tuple[str, bool]:
        """Check the strategies and go through one call for `device_num` ranks. Nothing is computed or changed."""
        from .dry_run import dry_run
        from .program import Invocation

        if any(isinstance(x, SymbolicTensor) for x in leaves([args, kwargs])):
            reject("A dry run on inputs of unknown size")
        with settings.changed(**(obj._asked if isinstance(obj, AutoParallel) else {})):
            dry_run(Invocation(obj, args, kwargs, self._takes_whole_batches and not auto_parallel_mode))
        return phase, True


_cell_graph_executor = _Executor(takes_whole_batches=False)
_executor = _Executor(takes_whole_batches=True)  # its name and its habit until MindSpore 1.4

"""`Cell.shard`, `shard` and `reshard`: strategies for whole tensors rather than for primitives."""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch

from .._base.layout import Layout
from .._base.programs import begins_program, run_program
from .._base.running import running
from .._base.shardable import check_strategy_type
from .._state.records import Record, claim, marked

__all__ = ["reshard", "shard"]

_planned: weakref.WeakKeyDictionary[Record, Any] = weakref.WeakKeyDictionary()


def planned_layout(weight: torch.Tensor) -> Any:
    record = marked(weight)
    return _planned.get(record) if record else None


def reshard(tensor: torch.Tensor, layout: Layout) -> torch.Tensor:
    if not isinstance(layout, Layout):
        raise TypeError(f"reshard takes a Layout, not {type(layout).__name__}")
    return running.guard.place_as("reshard", tensor, layout) if running.guard else tensor


class _Placing:
    def __init__(self, subject: str, in_strategy: Any, out_strategy: Any) -> None:
        check_strategy_type("in_strategy", in_strategy)
        if out_strategy is not None:
            check_strategy_type("out_strategy", out_strategy)
        self.subject, self.in_strategy, self.out_strategy = subject, in_strategy, out_strategy

    def _placed(self, values: Sequence[Any], strategy: Sequence[Any]) -> tuple[Any, ...]:
        guard = running.guard
        if guard is None:
            return tuple(values)
        tensors = [x for x in values if isinstance(x, torch.Tensor)]
        if len(strategy) not in (len(values), len(tensors)):
            raise RuntimeError(f"{self.subject} has {len(tensors)} tensors, but the strategy {strategy}")
        entries = iter(strategy)
        pairs = [
            (x, next(entries) if len(strategy) == len(values) or isinstance(x, torch.Tensor) else ()) for x in values
        ]
        return tuple(guard.place_as(self.subject, x, entry) if isinstance(x, torch.Tensor) else x for x, entry in pairs)

    def inputs(self, cell: object, args: Sequence[Any]) -> tuple[Any, ...]:
        return self._placed(args, self.in_strategy)

    def outputs(self, cell: object, args: object, output: Any) -> Any:
        if self.out_strategy is None:
            return output
        is_several = isinstance(output, tuple | list)
        placed = self._placed(output if is_several else (output,), self.out_strategy)
        return type(output)(placed) if is_several else placed[0]


def _plan_parameters(cell: Any, plan: Any) -> None:
    from .. import log
    from .cells import parameters_dict

    if not (isinstance(plan, Mapping) and isinstance(cell, torch.nn.Module)):
        raise TypeError("`parameter_plan` is a dict, and needs a cell")
    for module in cell.modules():
        claim(module)
    weights = parameters_dict(cell)
    for name, entry in plan.items():
        check_strategy_type(f"parameter_plan[{name!r}]", (entry,))
        weight = weights.get(name.removeprefix("self."))
        if weight is None:
            log.warning("The parameter plan names %s, which %s does not have", name, type(cell).__name__)
        elif isinstance(entry, tuple) and (len(entry) != weight.ndim or any(map(int.__mod__, weight.shape, entry))):
            raise ValueError(f"The parameter {name} of shape {tuple(weight.shape)} cannot be split as {entry}")
        elif record := marked(weight):
            _planned.setdefault(record, entry)


def shard_cell(
    cell: torch.nn.Module,
    in_strategy: Any,
    out_strategy: Any = None,
    parameter_plan: Any = None,
    device: str = "Ascend",
    level: int = 0,
) -> torch.nn.Module:
    """Fix how this cell's inputs, outputs and parameters are split."""
    placing = _Placing(type(cell).__name__, in_strategy, out_strategy)
    if parameter_plan is not None:
        _plan_parameters(cell, parameter_plan)
    cell.register_forward_pre_hook(placing.inputs)
    cell.register_forward_hook(placing.outputs)
    return cell


def shard(
    fn: Callable[..., Any],
    in_strategy: Any,
    out_strategy: Any = None,
    parameter_plan: Any = None,
    device: str = "Ascend",
    level: int = 0,
) -> Callable[..., Any]:
    placing = _Placing(getattr(fn, "__name__", type(fn).__name__), in_strategy, out_strategy)
    if parameter_plan is not None:
        _plan_parameters(fn, parameter_plan)

    @functools.wraps(fn, updated=())
    def sharded(*args: Any) -> Any:
        if begins_program():
            return run_program(fn, in_strategy, sharded, args, {})
        return placing.outputs(fn, args, fn(*placing.inputs(fn, args)))

    return sharded

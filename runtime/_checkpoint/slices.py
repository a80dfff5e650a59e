"""A rank's own file, which holds only its slice of each weight, and the strategy file that says which."""

from __future__ import annotations

import math
from collections.abc import Iterable
from pathlib import Path

import torch

from .._base import settings
from .._base.deferred import deferred, part_of_values
from .._base.formulas import Formula, Region, shape_of, within
from .._state.parameters import name_of
from .._state.records import current
from .._state.shards import is_distributed
from .._state.slicing import Slicing, own_rank, slicing_of
from .stored import CheckpointError, Stored
from .strategy_file import write_strategy


def strategy_path() -> str:
    return str(settings.get_auto_parallel_context("strategy_ckpt_save_file"))


def listed_slicing(x: object) -> Slicing | None:
    """What the strategy file says of `x`."""
    if not (isinstance(x, torch.Tensor) and strategy_path()):
        return None
    lists_all = not settings.get_auto_parallel_context("strategy_ckpt_config")["only_trainable_params"]
    return slicing_of(x) if lists_all or x.requires_grad else None


def save_strategy(params: Iterable[torch.Tensor], ranks_per_stage: int) -> None:
    """As in MindSpore, a rank lists the weights of its own stage."""
    found = {name_of(x): slicing for x in params if (slicing := listed_slicing(x)) and slicing.is_held_by(own_rank())}
    if found:
        Path(strategy_path()).parent.mkdir(parents=True, exist_ok=True)
        write_strategy(strategy_path(), found, own_rank() // ranks_per_stage)


def own_slice(x: torch.Tensor, slicing: Slicing, whole_shape: tuple[int, ...]) -> Stored:
    """The ranks of a stage read this together."""
    region = slicing.region(x.shape, own_rank())
    shape = shape_of(region) if len(whole_shape) == x.ndim else (*shape_of(region)[:2], 1, *shape_of(region)[2:])

    def read() -> torch.Tensor:
        now = current(x).detach()
        return (now.full_tensor()[region] if is_distributed(now) else part_of_values(now, region)).cpu().reshape(shape)

    return Stored(x.dtype, shape, read)


def placed_in_whole(value: torch.Tensor, param: torch.Tensor) -> torch.Tensor:
    """If `value` is this rank's slice of `param`: a tensor of the whole shape, of which only that slice can be read."""
    slicing = slicing_of(param)
    if slicing is None or value.numel() == param.numel():
        return value
    own, name = slicing.region(param.shape, own_rank()), name_of(param)
    if tuple(value.shape) != shape_of(own):
        return value

    def part(region: Region) -> torch.Tensor:
        pairs = list(zip(region, own, strict=True))
        if math.prod(shape_of(region)) and any(
            each.start < held.start or each.stop > held.stop for each, held in pairs
        ):
            raise CheckpointError(
                f"{name} was loaded from one rank's slice, but more of it is needed here. Load all ranks' files with "
                "load_distributed_checkpoint"
            )
        return part_of_values(value, within(region, own))

    everything = tuple(slice(0, size) for size in param.shape)
    formula = Formula(lambda: part(everything), part, f"each rank's own slice of {name}")
    return deferred(formula, param.shape, value.dtype, value.device)
